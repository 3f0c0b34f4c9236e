#include "storage/names.h"

#include "orrery/internal/encoding.h"

namespace orrery::internal {

std::string_view Names::Of(std::uint32_t index) const {
  const auto& shard = (*shards_)[ShardOf(index)];
  if (!shard.has_value()) return {};
  const auto found = (*shard)->by_index.find(index);
  return found == (*shard)->by_index.end() ? std::string_view() : found->second;
}

Entity Names::Find(std::string_view name) const {
  const auto& shard = (*shards_)[ShardOf(name)];
  if (!shard.has_value()) return {};
  const auto found = (*shard)->by_name.find(name);
  return found == (*shard)->by_name.end() ? Entity() : found->second;
}

std::size_t Names::BytesApart(const Names& other) const {
  constexpr std::size_t kBytesOfEntry = 96;
  std::size_t entries = 0;
  for (std::size_t i = 0; i < kShards && !Shares(other); ++i) {
    const auto& ours = (*shards_)[i];
    const auto& theirs = (*other.shards_)[i];
    if (!ours.has_value() || (theirs.has_value() && &**ours == &**theirs)) continue;
    entries += (*ours)->by_name.size() + (*ours)->by_index.size();
  }
  return entries * kBytesOfEntry;
}

void Names::Give(Entity entity, std::string_view name) {
  ByName& by_name = Writable(ShardOf(name)).by_name;
  ByIndex& by_index = Writable(ShardOf(entity.index())).by_index;
  const auto added = by_name.emplace(name, entity).first;
  try {
    by_index.emplace(entity.index(), name);
  } catch (...) {
    by_name.erase(added);
    throw;
  }
  ++count_;
  digest_ += Checksum(name, entity.index());
}

Names::Taken Names::Take(std::uint32_t index) {
  ByIndex& by_index = Writable(ShardOf(index)).by_index;
  const std::string& name = by_index.at(index);
  ByName& by_name = Writable(ShardOf(name)).by_name;
  --count_;
  digest_ -= Checksum(name, index);
  return {by_name.extract(name), by_index.extract(index)};
}

void Names::PutBack(Taken taken) {
  digest_ += Checksum(taken.by_index.mapped(), taken.by_index.key());
  Writable(ShardOf(taken.by_name.key())).by_name.insert(std::move(taken.by_name));
  Writable(ShardOf(taken.by_index.key())).by_index.insert(std::move(taken.by_index));
  ++count_;
}

Names::Shard& Names::Writable(std::size_t shard) {
  auto& slot = shards_.Mutable()[shard];
  if (!slot.has_value()) slot.emplace();
  return slot->Mutable();
}

}  // namespace orrery::internal
