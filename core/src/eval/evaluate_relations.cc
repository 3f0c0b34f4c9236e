// The nodes that follow refs to any depth.

#include "eval/evaluator.h"
#include "storage/query/relations.h"

namespace orrery::internal {
namespace {

// Caches walks, since many rows often start from the same entity, as the members of a team do.
class RecentWalks final : public Correlation::Workspace {
 public:
  RecentWalks(const State& state, const Relation& relation) : state_(state), relation_(relation) {}

  const Reached& From(Entity start, std::uint64_t hops, std::size_t most_links) {
    const Key key(start.bits(), hops);
    if (last_ != nullptr && key == last_key_ && last_->whole()) return *last_;
    const auto known = long_ones_.find(key);
    last_key_ = key;
    if (known != long_ones_.end() && known->second != nullptr) return *(last_ = known->second);
    last_ = nullptr;
    last_ = std::make_shared<const Reached>(state_, relation_, start, hops, most_links);
    if (last_->entities().size() < kWorthKeeping || !last_->whole()) return *last_;
    const bool again = known != long_ones_.end();
    const std::size_t size = again ? last_->entities().size() : 1;
    if ((kept_entities_ += size) > 2 * state_.entities.alive()) {
      long_ones_.clear();
      kept_entities_ = size;
    }
    long_ones_[key] = again ? last_ : nullptr;
    return *last_;
  }

 private:
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  static constexpr std::size_t kWorthKeeping = 32;

  const State& state_;
  const Relation& relation_;
  Key last_key_;
  std::shared_ptr<const Reached> last_;
  // A long walk is cached only on its second request. Until then its entry is null.
  absl::flat_hash_map<Key, std::shared_ptr<const Reached>> long_ones_;
  std::size_t kept_entities_ = 0;
};

struct KnownDepths final : Correlation::Workspace {
  KnownDepths(const State& state, const Relation& relation) : depths(state, relation.to) {}

  Depths depths;
};

}  // namespace

const Reached& Evaluator::ReachedBy(const Node& related, const Slice& slice, const Vec& starts,
                                    const Vec& hops, std::size_t row, std::size_t most_links) {
  const Entity start = starts.IsNull(row) ? Entity() : starts.as<Entity>()[row];
  std::uint64_t most = Reached::kAnyHops;
  if (related.args.size() > 2 && !hops.IsNull(row)) {
    most = hops.as<std::uint64_t>()[row];
    if (related.args[2]->lane == Lane::kInt && hops.as<std::int64_t>()[row] < 0)
      Fail(*related.args[2], slice, row, Reason::kInvalidValue, "the hops can't be negative");
  }
  std::unique_ptr<Correlation::Workspace>& held = walks_[related.relation.get()];
  if (held == nullptr) held = std::make_unique<RecentWalks>(environment_.state, *related.relation);
  return static_cast<RecentWalks&>(*held).From(start, most, most_links);
}

const Reached& Evaluator::ReachedBy(const Node& related) {
  const Slice once;
  return ReachedBy(related, once, Evaluate(*related.args[1], once),
                   related.args.size() > 2 ? Evaluate(*related.args[2], once) : Vec(), 0);
}

Vec Evaluator::Related(const Node& node, const Slice& slice, const Flag* active) {
  const Vec sought = Evaluate(*node.args[0], slice, active);
  const Vec starts = Evaluate(*node.args[1], slice, active);
  const Vec hops = node.args.size() > 2 ? Evaluate(*node.args[2], slice, active) : Vec();
  const bool one_walk = node.args[1]->uniform && node.args.back()->uniform;
  Vec values;
  Flag* found = values.Allocate<Flag>(pool_);
  Flag* nulls = values.AllocateNulls(pool_);
  const Reached* reached = nullptr;
  for (std::size_t i = 0; i < slice.count; ++i) {
    found[i] = nulls[i] = 0;
    if (active != nullptr && active[i] == 0) continue;
    if (reached == nullptr || !one_walk) reached = &ReachedBy(node, slice, starts, hops, i);
    found[i] = !sought.IsNull(i) && reached->Contains(sought.as<Entity>()[i]);
    nulls[i] = sought.IsNull(i) && !reached->entities().empty();
  }
  return values;
}

Vec Evaluator::Depth(const Node& node, const Slice& slice, const Flag* active) {
  const State& state = environment_.state;
  const Vec entities = Evaluate(*node.args[0], slice, active);
  std::unique_ptr<Correlation::Workspace>& held = walks_[node.relation.get()];
  if (held == nullptr) held = std::make_unique<KnownDepths>(state, *node.relation);
  Depths& depths = static_cast<KnownDepths&>(*held).depths;
  Vec values;
  auto* out = values.Allocate<std::int64_t>(pool_);
  Flag* nulls = values.AllocateNulls(pool_);
  for (std::size_t i = 0; i < slice.count; ++i) {
    const Entity entity = entities.as<Entity>()[i];
    out[i] = 0;
    nulls[i] =
        (active != nullptr && active[i] == 0) || entities.IsNull(i) || !state.entities.Find(entity);
    if (nulls[i] != 0) continue;
    const std::optional<std::uint32_t> depth = depths.Of(entity);
    if (!depth.has_value()) {
      Fail(node, slice, i, Reason::kInvalidValue,
           "there is no depth, since the refs form the cycle " + depths.DescribeCycle());
    }
    out[i] = *depth;
  }
  if (!node.nullable) values.nulls = nullptr;
  return values;
}

}  // namespace orrery::internal
