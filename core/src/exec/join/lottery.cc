#include "exec/join/lottery.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"

#include "eval/kernels.h"
#include "eval/weights.h"
#include "exec/join/pair_batch.h"
#include "exec/pieces.h"
#include "plan/join_terms.h"

namespace orrery::internal {
namespace {

struct LotteryTerms {
  std::vector<NodePtr> own;
  std::vector<JoinPlan::Key> keys;
  NodePtr other_than;
};

std::optional<LotteryTerms> SortTerms(const BoundSelect& select) {
  const Terms terms(select.cover.where);
  LotteryTerms sorted;
  for (const NodePtr& term : terms.list) {
    const std::optional<JoinPlan::Key> sides =
        term->kernel == kernels::Equal ? Sides(*term) : std::nullopt;
    if (!term->of_outer) {
      sorted.own.push_back(term);
    } else if (sides.has_value() && sides->inner->lane == sides->outer->lane && !term->fallible) {
      sorted.keys.push_back(*sides);
    } else if (sorted.other_than == nullptr && OtherThan(*term) != nullptr) {
      sorted.other_than = OtherThan(*term);
    } else {
      return std::nullopt;
    }
  }
  return terms.whole && !select.values.back()->of_outer ? std::optional(sorted) : std::nullopt;
}

// Concatenates a row's key. Returns false if a part is null or NaN, which equal nothing.
bool JoinKey(const std::vector<JoinPlan::Key>& keys, const std::vector<Vec>& values,
             std::size_t row, std::string& key) {
  key.clear();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Lane lane = keys[i].inner->lane;
    const auto is_nan = [&]<class T>() -> bool { return std::isnan(values[i].as<T>()[row]); };
    if (values[i].IsNull(row) || (IsFloat(lane) && WithFloat(lane, is_nan))) return false;
    AppendKey(lane, values[i], row, key);
  }
  return true;
}

class PickSampler final : public Correlation {
 public:
  PickSampler(const BoundSelect& select, const Environment& environment)
      : state_(environment.state), terms_(*SortTerms(select)), weighted_(select.values.size() > 1) {
    Evaluator evaluator(environment);
    if (terms_.own.empty() && terms_.keys.empty() && !weighted_ &&
        !select.cover.predicate.by_row()) {
      for (const ArchetypeId id : *(archetypes_ = state_.Match(select.cover.predicate))) {
        firsts_.emplace(id, ends_.empty() ? 0 : ends_.back());
        ends_.push_back(firsts_[id] + state_[id].size);
      }
      return;
    }
    for (Piece& piece : FindPieces(select.cover, evaluator)) {
      for (const NodePtr& term : terms_.own) Narrow(piece, term, evaluator);
      ForEachSlice(piece, evaluator,
                   [&](const Slice& slice, std::size_t) { Enter(select, slice, evaluator); });
    }
    for (auto& entry : lists_) AddUp(entry.second);
  }

  Vec Answer(const Node& node, const Slice& slice, const Flag* active,
             Evaluator& evaluator) const override {
    std::vector<Vec> arguments;
    for (const NodePtr& arg : node.args)
      arguments.push_back(evaluator.Evaluate(*arg, slice, active));
    const Pairs themselves{arguments, Counting()};
    const Slice owners{.count = slice.count, .pairs = &themselves};
    std::vector<Vec> keys;
    for (const JoinPlan::Key& key : terms_.keys)
      keys.push_back(evaluator.Evaluate(*key.outer, owners));
    const Vec others =
        terms_.other_than == nullptr ? Vec() : evaluator.Evaluate(*terms_.other_than, owners);

    Vec values;
    auto* picked = values.Allocate<Entity>(evaluator.pool());
    Flag* nulls = values.AllocateNulls(evaluator.pool());
    std::string key;
    Spend(64 * slice.count);
    for (std::size_t i = 0; i < slice.count; ++i) {
      const std::uint64_t bits = arguments.back().as<std::uint64_t>()[i];
      const Entity other = others.data == nullptr ? Entity() : others.as<Entity>()[i];
      picked[i] = Entity();
      if ((active == nullptr || active[i] != 0) && !others.IsNull(i) &&
          JoinKey(terms_.keys, keys, i, key))
        picked[i] = archetypes_ != nullptr ? DrawRow(bits, other) : DrawListed(key, bits, other);
      nulls[i] = !picked[i];
    }
    return values;
  }

 private:
  struct List {
    std::vector<Entity> entities;
    std::vector<double> weights;
    std::vector<Wide> totals;  // Running totals of the weights, inclusive.
  };

  void Enter(const BoundSelect& select, const Slice& slice, Evaluator& evaluator) {
    constexpr std::size_t kBytesOfRow = 64;
    const Vec entities = evaluator.Entities(slice);
    const Vec weights = weighted_ ? evaluator.Evaluate(*select.values[1], slice) : Vec();
    std::vector<Vec> keys;
    for (const JoinPlan::Key& key : terms_.keys)
      keys.push_back(evaluator.Evaluate(*key.inner, slice));
    std::string key;
    Spend(32 * slice.count);
    for (std::size_t i = 0; i < slice.count; ++i) {
      if (!JoinKey(terms_.keys, keys, i, key)) continue;
      List& list = lists_[key];
      memory_.Gather(kBytesOfRow + (list.entities.empty() ? sizeof(List) + key.size() : 0));
      const Entity entity = entities.as<Entity>()[i];
      if (terms_.other_than != nullptr) places_.emplace(entity.index(), list.entities.size());
      list.entities.push_back(entity);
      if (weighted_) list.weights.push_back(weights.as<double>()[i]);
    }
  }

  static void AddUp(List& list) {
    if (list.weights.empty()) return;
    const WeightScale scale(std::ranges::max(list.weights));
    Spend(16 * list.weights.size());
    Wide total = 0;
    for (const double weight : list.weights) list.totals.push_back(total += scale.Of(weight));
  }

  Entity DrawRow(std::uint64_t bits, Entity other) const {
    std::optional<std::uint64_t> left_out;
    if (const Location location = state_.entities.Find(other)) {
      const RowAddress at = state_.AddressOf(location);
      if (const auto first = firsts_.find(at.archetype); first != firsts_.end())
        left_out = first->second + at.row;
    }
    const std::uint64_t count = (ends_.empty() ? 0 : ends_.back()) - (left_out ? 1 : 0);
    if (count == 0) return {};
    auto row = static_cast<std::uint64_t>(ToBelow(bits, count));
    row += row >= left_out.value_or(count) ? 1 : 0;
    const ArchetypeId id = (*archetypes_)[std::ranges::upper_bound(ends_, row) - ends_.begin()];
    return state_.entities.At(state_[id].IndexAt(row - firsts_.at(id)));
  }

  Entity DrawListed(const std::string& key, std::uint64_t bits, Entity other) const {
    const auto found = lists_.find(key);
    if (found == lists_.end()) return {};
    const List& list = found->second;
    const std::size_t count = list.entities.size();
    const auto place = places_.find(other.index());
    const std::size_t left_out =
        place != places_.end() && place->second < count && list.entities[place->second] == other
            ? place->second
            : count;
    const auto before = [&](std::size_t row) {
      return !weighted_ ? Wide{row} : row == 0 ? 0 : list.totals[row - 1];
    };
    const Wide gap = left_out == count ? 0 : before(left_out + 1) - before(left_out);
    const Wide total = before(count) - gap;
    if (weighted_ && gap > 0 && total < WeightScale::kLeastTotal) {
      Spend(32 * count);
      const std::optional<std::size_t> row = DrawWeighted(
          bits, count, [&](std::size_t i) { return i == left_out ? 0 : list.weights[i]; });
      return row.has_value() ? list.entities[*row] : Entity();
    }
    if (total == 0) return {};
    Wide drawn = ToBelow(bits, total);
    drawn += drawn >= before(left_out) ? gap : 0;
    return list
        .entities[weighted_ ? std::ranges::upper_bound(list.totals, drawn) - list.totals.begin()
                            : static_cast<std::ptrdiff_t>(drawn)];
  }

  const State& state_;
  const LotteryTerms terms_;
  const bool weighted_;

  // If the pick is among all rows of some archetypes, it draws from these, and needs no list.
  ArchetypeList archetypes_;
  std::vector<std::uint64_t> ends_;
  absl::flat_hash_map<ArchetypeId, std::uint64_t> firsts_;

  absl::flat_hash_map<std::string, List> lists_;
  // By an entity's index: its position in its list.
  absl::flat_hash_map<std::uint32_t, std::uint32_t> places_;
  MemoryCharge memory_;
};

}  // namespace

bool IsLottery(const BoundSubquery& subquery) {
  return subquery.use == BoundSubquery::Use::kPick && SortTerms(subquery.select).has_value();
}

std::unique_ptr<const Correlation> MakeLottery(const BoundSubquery& subquery,
                                               const Environment& environment) {
  return std::make_unique<const PickSampler>(subquery.select, environment);
}

}  // namespace orrery::internal
