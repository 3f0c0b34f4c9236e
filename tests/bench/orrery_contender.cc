#include "contender.h"

namespace orrery::bench {

ORRERY_COMPONENT(TableForce, x, y, z);
ORRERY_COMPONENT(SparseForce, x, y, z);
ORRERY_COMPONENT(IndexedForce, x, y, z);
ORRERY_COMPONENT(Frozen);
ORRERY_OPTIONS(SparseForce, .storage = Storage::kSparse);
ORRERY_OPTIONS(IndexedForce, .storage = Storage::kIndexed);

namespace {

class Orrery final : public Contender {
 public:
  void SpawnEach(const Arrays& arrays) override {
    entities_.resize(arrays.size());
    for (std::size_t i = 0; i < arrays.size(); ++i)
      entities_[i] = OrThrow(world_.Spawn(arrays.positions[i], arrays.velocities[i]));
  }

  void SpawnMany(const Arrays& arrays) override {
    entities_ = OrThrow(world_.SpawnMany(arrays.positions, arrays.velocities));
  }

  void MoveAll() override {
    OrThrow(world_.Each([](Position& p, const Velocity& v) { Move(p, v); }));
  }

  void PrepareReads(std::span<const std::uint32_t> order) override {
    for (const Entity e : entities_) {
      const Position p = OrThrow(world_.Get<Position>(e));
      OrThrow(world_.Add(e, IndexedForce{p.x, p.y, p.z}));
    }
    for (const std::uint32_t i : order) shuffled_.push_back(entities_[i]);
  }

  std::uint32_t FindEach() const override {
    return Sum([&](Entity e) { return world_.Find<Position>(e); });
  }
  std::uint32_t FindEachIndexed() const override {
    return Sum([&](Entity e) { return world_.Find<IndexedForce>(e); });
  }
  std::uint32_t AccessEach() const override {
    return Sum([all = world_.Access<Position>()](Entity e) { return all.Find(e); });
  }
  std::uint32_t AccessEachIndexed() const override {
    return Sum([all = world_.Access<IndexedForce>()](Entity e) { return all.Find(e); });
  }

  void SetEach() override {
    float n = 0;
    for (const Entity e : shuffled_) OrThrow(world_.Set(e, Position{n++, 0, 1}));
  }
  void SetEachByAccessor() override {
    const ComponentAccessor<Position> positions = world_.Access<Position>();
    float n = 0;
    for (const Entity e : shuffled_) OrThrow(positions.Set(e, Position{n++, 0, 1}));
  }

  std::uint32_t GetMany(std::size_t at_a_time) const override {
    std::uint32_t sum = 0;
    for (std::span<const Entity> rest = shuffled_; !rest.empty();) {
      const auto some = rest.first(std::min(at_a_time, rest.size()));
      for (const Position& p : OrThrow(world_.GetMany<Position>(some))) sum += Checksum(p);
      rest = rest.subspan(some.size());
    }
    return sum;
  }

  std::size_t ToggleTable() override { return Toggle<TableForce>(); }
  std::size_t ToggleSparse() override { return Toggle<SparseForce>(); }

  std::size_t ToggleTagOnAll() override {
    if (!world_.Describe("Frozen").ok()) OrThrow(world_.Register<Frozen>());
    OrThrow(world_.Execute("ADD Frozen WITH Position, Velocity"));
    return OrThrow(world_.Execute("REMOVE Frozen WITH Position, Velocity"))[0].touched;
  }

  void DestroyEach() override {
    for (const Entity e : entities_) OrThrow(world_.Destroy(e));
  }

  void ForgetHandles() override { entities_ = std::vector<Entity>(); }

  std::size_t Count() const override { return OrThrow(world_.Count(With<Position, Velocity>())); }

  std::uint32_t ChecksumOfPositions() const override {
    std::uint32_t sum = 0;
    OrThrow(world_.Each([&](const Position& p) { sum += Checksum(p); }));
    return sum;
  }

 private:
  template <class F>
  std::uint32_t Sum(F find) const {
    std::uint32_t sum = 0;
    for (const Entity e : shuffled_) {
      if (const auto* value = find(e)) sum += Checksum(*value);
    }
    return sum;
  }

  template <class T>
  std::size_t Toggle() {
    for (const Entity e : entities_) OrThrow(world_.Add(e, T{1, 2, 3}));
    // Remove would fail for one that lacked it.
    for (const Entity e : entities_) OrThrow(world_.Remove<T>(e));
    return entities_.size();
  }

  World world_{{.threads = 1}};
  std::vector<Entity> entities_;
  std::vector<Entity> shuffled_;
};

}  // namespace

std::unique_ptr<Contender> MakeOrrery() { return std::make_unique<Orrery>(); }

}  // namespace orrery::bench
