#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "orrery/entity.h"
#include "storage/memory/cow.h"

namespace orrery::internal {

// Maps entities to their unique names, and back. The maps are in shards, so that a write after a
// view copies a small part of them.
class Names {
  struct TextHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view text) const {
      return std::hash<std::string_view>()(text);
    }
  };
  using ByName = std::unordered_map<std::string, Entity, TextHash, std::equal_to<>>;
  using ByIndex = std::unordered_map<std::uint32_t, std::string>;

 public:
  // A name that was taken away, and can be put back without allocating.
  struct Taken {
    ByName::node_type by_name;
    ByIndex::node_type by_index;
  };

  bool empty() const { return count_ == 0; }
  std::size_t size() const { return count_; }

  // A digest of which entity has which name, independent of the order of naming.
  std::uint64_t digest() const { return digest_; }
  // True only if no name differs.
  bool Shares(const Names& other) const { return &*shards_ == &*other.shards_; }
  std::size_t BytesApart(const Names& other) const;

  // Empty if the entity has no name.
  std::string_view Of(std::uint32_t index) const;

  // Null if no entity has the name.
  Entity Find(std::string_view name) const;

  // The entity must have no name, and the name must be free. Changes nothing if it throws.
  void Give(Entity entity, std::string_view name);

  // The entity must have a name. Changes nothing if it throws, which it can't just after a Give.
  Taken Take(std::uint32_t index);

  // Undoes the last Take.
  void PutBack(Taken taken);

 private:
  static constexpr std::size_t kShards = 256;

  struct Shard {
    ByName by_name;
    ByIndex by_index;
  };
  using Shards = std::array<std::optional<Cow<Shard>>, kShards>;

  static std::size_t ShardOf(std::string_view name) { return TextHash()(name) % kShards; }
  static std::size_t ShardOf(std::uint32_t index) { return index % kShards; }
  Shard& Writable(std::size_t shard);

  Cow<Shards> shards_;
  std::size_t count_ = 0;
  std::uint64_t digest_ = 0;
};

}  // namespace orrery::internal
