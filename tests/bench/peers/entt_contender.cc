// EnTT at its quickest: each storage is looked up once and kept, so no call goes through the
// registry's map of types, and bulk work uses the bulk calls. Its handles are 32 bits unless there
// are too many entities for that.

#include "contender.h"

#ifndef ORRERY_HAS_ENTT

std::unique_ptr<orrery::bench::Contender> orrery::bench::MakeEntt(std::size_t /*entities*/) {
  return nullptr;
}

#else

#include <entt/entity/registry.hpp>

namespace orrery::bench {
namespace {

template <class Handle>
class Entt final : public Contender {
 public:
  void SpawnEach(const Arrays& arrays) override {
    entities_.resize(arrays.size());
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const Handle e = entities_[i] = registry_.create();
      positions_.emplace(e, arrays.positions[i]);
      velocities_.emplace(e, arrays.velocities[i]);
    }
  }

  void SpawnMany(const Arrays& arrays) override {
    entities_.resize(arrays.size());
    registry_.template storage<Handle>().reserve(arrays.size());
    positions_.reserve(arrays.size());
    velocities_.reserve(arrays.size());
    registry_.create(entities_.begin(), entities_.end());
    positions_.insert(entities_.begin(), entities_.end(), arrays.positions.begin());
    velocities_.insert(entities_.begin(), entities_.end(), arrays.velocities.begin());
  }

  // An owning group keeps both storages in one order.
  void MoveAll() override {
    registry_.template group<Position, Velocity>().each(
        [](Position& p, const Velocity& v) { Move(p, v); });
  }

  void PrepareReads(std::span<const std::uint32_t> order) override {
    for (const std::uint32_t i : order) shuffled_.push_back(entities_[i]);
  }

  std::uint32_t FindEach() const override {
    std::uint32_t sum = 0;
    for (const Handle e : shuffled_) {
      if (positions_.contains(e)) sum += Checksum(positions_.get(e));
    }
    return sum;
  }
  std::uint32_t FindEachIndexed() const override { return FindEach(); }
  std::uint32_t AccessEach() const override { return FindEach(); }
  std::uint32_t AccessEachIndexed() const override { return FindEach(); }

  // As registry.replace does, but for looking the storage up. Like ours, it checks the handle.
  void SetEach() override {
    float n = 0;
    for (const Handle e : shuffled_) {
      if (positions_.contains(e)) positions_.patch(e, [&](Position& p) { p = {n++, 0, 1}; });
    }
  }
  void SetEachByAccessor() override { SetEach(); }

  std::uint32_t GetMany(std::size_t at_a_time) const override {
    std::uint32_t sum = 0;
    for (std::span<const Handle> rest = shuffled_; !rest.empty();) {
      const auto some = rest.first(std::min(at_a_time, rest.size()));
      std::vector<Position> values;
      values.reserve(some.size());
      for (const Handle e : some) {
        if (positions_.contains(e)) values.push_back(positions_.get(e));
      }
      for (const Position& p : values) sum += Checksum(p);
      rest = rest.subspan(some.size());
    }
    return sum;
  }

  std::size_t ToggleTable() override { return ToggleSparse(); }

  std::size_t ToggleSparse() override {
    auto& forces = registry_.template storage<SparseForce>();
    for (const Handle e : entities_) forces.emplace(e, SparseForce{1, 2, 3});
    const std::size_t holders = forces.size();
    for (const Handle e : entities_) forces.erase(e);
    return holders;
  }

  std::size_t ToggleTagOnAll() override {
    auto& frozen = registry_.template storage<Frozen>();
    const auto matches = registry_.template view<Position, Velocity>();
    frozen.insert(matches.begin(), matches.end());
    const std::size_t holders = frozen.size();
    frozen.clear();
    return holders;
  }

  void DestroyEach() override {
    for (const Handle e : entities_) registry_.destroy(e);
  }

  void ForgetHandles() override { entities_ = std::vector<Handle>(); }

  std::size_t Count() const override { return std::min(positions_.size(), velocities_.size()); }

  std::uint32_t ChecksumOfPositions() const override {
    std::uint32_t sum = 0;
    for (const Position& p : positions_) sum += Checksum(p);
    return sum;
  }

 private:
  template <class T>
  using Pool = typename entt::basic_registry<Handle>::template storage_for_type<T>;

  entt::basic_registry<Handle> registry_;
  Pool<Position>& positions_ = registry_.template storage<Position>();
  Pool<Velocity>& velocities_ = registry_.template storage<Velocity>();
  std::vector<Handle> entities_;
  std::vector<Handle> shuffled_;
};

enum class WideHandle : std::uint64_t {};

}  // namespace

std::unique_ptr<Contender> MakeEntt(std::size_t entities) {
  if (entities < entt::entt_traits<entt::entity>::entity_mask)
    return std::make_unique<Entt<entt::entity> >();
  return std::make_unique<Entt<WideHandle> >();
}

}  // namespace orrery::bench

#endif
