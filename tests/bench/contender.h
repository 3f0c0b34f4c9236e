// The work on single entities that Orrery and EnTT both do. A call covers all the entities, so its
// being virtual costs nothing.

#pragma once

#include <bit>
#include <memory>

#include "bench.h"

namespace orrery::bench {

// Also the size of the other two.
template <Storage kStorage>
struct Force {
  float x, y, z;
};
using TableForce = Force<Storage::kTable>;
using SparseForce = Force<Storage::kSparse>;
using IndexedForce = Force<Storage::kIndexed>;
struct Frozen {};

// Summed over rows, to check them. A sum of floats would wait for each addition.
template <class T>
std::uint32_t Checksum(const T& value) {
  return std::bit_cast<std::uint32_t>(value.x) ^ std::bit_cast<std::uint32_t>(value.z);
}

class Contender {
 public:
  virtual ~Contender() = default;

  // One of these comes first. Each entity gets a Position and a Velocity.
  virtual void SpawnEach(const Arrays& arrays) = 0;
  virtual void SpawnMany(const Arrays& arrays) = 0;

  virtual void MoveAll() = 0;

  // Gives each entity its position as an indexed Force too, and lists the handles in this order.
  virtual void PrepareReads(std::span<const std::uint32_t> order) = 0;
  // Each gives the checksum of the positions.
  virtual std::uint32_t FindEach() const = 0;
  virtual std::uint32_t FindEachIndexed() const = 0;
  // The same with the type looked up once, as EnTT's side always has it.
  virtual std::uint32_t AccessEach() const = 0;
  virtual std::uint32_t AccessEachIndexed() const = 0;
  virtual std::uint32_t GetMany(std::size_t at_a_time) const = 0;

  // Gives the n-th listed entity the position {n, 0, 1}.
  virtual void SetEach() = 0;
  virtual void SetEachByAccessor() = 0;

  // Adds to all entities in the order of their spawning, then removes from all. Each gives how many
  // had it in between.
  virtual std::size_t ToggleTable() = 0;
  virtual std::size_t ToggleSparse() = 0;
  virtual std::size_t ToggleTagOnAll() = 0;

  virtual void DestroyEach() = 0;

  // Frees the list of handles, which is not the world's memory.
  virtual void ForgetHandles() = 0;

  // Of the entities that have both components.
  virtual std::size_t Count() const = 0;
  virtual std::uint32_t ChecksumOfPositions() const = 0;
};

std::unique_ptr<Contender> MakeOrrery();
// Null if it was not found when this was built.
std::unique_ptr<Contender> MakeEntt(std::size_t entities);

}  // namespace orrery::bench
