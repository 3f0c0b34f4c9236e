#include "exec/join/join.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "eval/random.h"
#include "eval/transfer.h"
#include "exec/join/answers.h"
#include "exec/join/inner_rows.h"
#include "exec/join/lottery.h"
#include "exec/join/prober.h"
#include "exec/query/select.h"
#include "exec/space/tally.h"

namespace orrery::internal {
namespace {

using Use = BoundSubquery::Use;

// Unlike AppendKey, this distinguishes 0 from -0.
void AppendExactly(Lane lane, const Vec& values, std::size_t row, std::string& key) {
  if (IsText(lane) || values.IsNull(row)) return AppendKey(lane, values, row, key);
  WithLane(lane, [&]<class T>() {
    (key += '\1').append(reinterpret_cast<const char*>(values.as<T>() + row), sizeof(T));
  });
}

class Join final : public Correlation {
 public:
  // If `pieces` is null, the join finds its rows with a Prober.
  Join(const BoundSubquery& subquery, const std::vector<Piece>* pieces,
       const Environment& environment)
      : plan_(*subquery.join), query_{subquery.select, subquery.use, subquery.span} {
    Evaluator evaluator(environment);
    query_.offset = RowCount(query_.select.offset, "OFFSET", evaluator).value_or(0);
    query_.limit = RowCount(query_.select.limit, "LIMIT", evaluator).value_or(-1);
    in_order_ = NeedsOrder();
    if (pieces == nullptr) {
      prober_.emplace(*plan_.probing, subquery.select.cover.predicate, environment.state);
      unsettled_ = plan_.probing->remaining;
      return;
    }
    unsettled_ = plan_.unsettled.value_or(std::vector<NodePtr>());
    rows_.emplace(plan_, *pieces, query_.select, unsettled_, evaluator);
  }

  Vec Answer(const Node& node, const Slice& slice, const Flag* active,
             Evaluator& evaluator) const override {
    std::unique_ptr<Workspace>& held = evaluator.WorkspaceOf(node.number);
    if (held == nullptr) held = std::make_unique<Desk>(query_, evaluator.environment());
    Desk& desk = static_cast<Desk&>(*held);
    Owners owners{.count = slice.count};
    for (const NodePtr& arg : node.args) {
      Vec& values = owners.arguments.emplace_back(evaluator.Evaluate(*arg, slice, active));
      if (values.nulls != nullptr && std::memchr(values.nulls, 1, slice.count) == nullptr)
        values.nulls = nullptr;
    }
    owners.wanted = active == nullptr ? std::vector<Flag>(slice.count, 1)
                                      : std::vector<Flag>(active, active + slice.count);
    if (node.draws) {
      const Vec entities = slice.has_entities()
                               ? evaluator.Entities(slice)
                               : Repeat(Lane::kEntity, Value(), slice.count, evaluator.pool());
      for (std::size_t i = 0; i < slice.count; ++i)
        owners.salts.push_back(
            Derive(entities.as<Entity>()[i].bits(), evaluator.DrawIndex(slice, i)));
    }

    // Each of the subquery's columns is a node, and they ask the same question in turn, so reuse
    // the last answers.
    const bool several = query_.use == Use::kValue && query_.select.values.size() > 1;
    if (std::string question = several ? QuestionOf(node, owners) : "";
        question.empty() || question != desk.question) {
      desk.question.clear();
      Work(node, owners, desk);
      desk.question = std::move(question);
    }
    Vec values = Gather(desk.answers.column(node.column), desk.answers.rows(), slice.count,
                        evaluator.pool());
    for (std::size_t i = 0; IsText(node.lane) && i < slice.count; ++i) {
      auto& text = values.data_buffer.as<std::string_view>()[i];
      text = evaluator.Keep(std::string(text));
    }
    return values;
  }

 private:
  struct Desk final : Workspace {
    Desk(const Subquery& query, const Environment& environment)
        : evaluator(environment), answers(query, evaluator) {}

    Evaluator evaluator;
    Answers answers;
    std::string question;  // The question that `answers` belongs to.
    // Caches answers by their arguments, since many owners may ask the same, as the members of a
    // team do.
    absl::flat_hash_map<std::string, std::uint32_t> known;
    MemoryCharge memory;
    PairBatch batch;
    Prober::Lists lists;
    Series entities;         // The batch's entities, if a prober finds them.
    bool all_within = true;  // The finder said `within` for every pair in the batch.
  };

  bool NeedsOrder() const {
    const BoundSelect& select = query_.select;
    bool fallible = false;
    ForEachExpression(select, [&](const Node& node) { fallible |= node.fallible; });
    const auto commutes = [](const Aggregate& aggregate) {
      return aggregate.kind == Aggregate::Kind::kCount ||
             (aggregate.kind < Aggregate::Kind::kStddev && !IsFloat(aggregate.argument->lane));
    };
    if (fallible || !select.keys.empty()) return true;
    return select.grouped
               ? !std::all_of(select.aggregates.begin(), select.aggregates.end(), commutes)
               : query_.use != Use::kExists;
  }

  static std::string QuestionOf(const Node& node, const Owners& owners) {
    std::string question(owners.wanted.begin(), owners.wanted.end());
    question.append(reinterpret_cast<const char*>(owners.salts.data()),
                    owners.salts.size() * sizeof(std::uint64_t));
    for (std::size_t owner = 0; owner < owners.count; ++owner) {
      if (owners.wanted[owner] != 0) question += KeyOf(node, owners, owner);
      ExpectRoomForText(question.size());
    }
    return question;
  }

  static std::string KeyOf(const Node& node, const Owners& owners, std::size_t owner) {
    std::string key;
    for (std::size_t i = 0; i < node.args.size(); ++i)
      AppendExactly(node.args[i]->lane, owners.arguments[i], owner, key);
    return key;
  }

  void Work(const Node& node, Owners& owners, Desk& desk) const {
    constexpr std::size_t kWorthRemembering = 64;
    const std::vector<Flag> open = PassOuterTerms(owners, desk.evaluator);
    desk.answers.Begin(owners, desk.known.empty());
    desk.batch.count = 0;
    absl::flat_hash_map<std::string, std::uint32_t> askers;  // The first owner with each key.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> repeaters;
    // Whether the answer is known, or will be once an earlier owner has its own.
    const auto recall = [&](std::uint32_t owner) {
      if (node.draws) return false;
      std::string key = KeyOf(node, owners, owner);
      if (const auto known = desk.known.find(key); known != desk.known.end()) {
        desk.answers.Give(owner, known->second);
        return true;
      }
      const std::uint32_t first = askers.try_emplace(std::move(key), owner).first->second;
      if (first == owner) return false;
      repeaters.emplace_back(owner, first);
      desk.answers.Give(owner, kNoRow);
      return true;
    };
    const auto wants_more = [&](std::uint32_t owner) {
      Flush(owners, desk);
      return !desk.answers.HasEnough(owner) && !recall(owner);
    };
    const auto visit = [&](std::uint32_t owner, std::span<const std::uint32_t> rows, bool within) {
      if (rows.size() >= kWorthRemembering && recall(owner)) return;
      for (PairBatch& batch = desk.batch; !rows.empty() && !desk.answers.HasEnough(owner);) {
        const std::size_t count = std::min(rows.size(), kSliceRows - batch.count);
        prober_.has_value()
            ? AddEntities(rows.first(count), desk)
            : (void)std::copy_n(rows.begin(), count, batch.rows.begin() + batch.count);
        std::fill_n(batch.owners.begin() + batch.count, count, owner);
        rows = rows.subspan(count);
        desk.all_within &= within;
        if ((batch.count += count) == kSliceRows) Flush(owners, desk);
      }
    };
    const Pairs themselves{owners.arguments, Counting()};
    const Slice slice{.count = owners.count, .pairs = &themselves};
    const auto all = [&] { return rows_->all(); };
    Finder::Request request{slice, open.data(), in_order_, all};
    if (desk.answers.may_stop_early()) request.wants_more.emplace(wants_more);
    if (prober_.has_value()) {
      prober_->Find(request, desk.evaluator, desk.lists, visit);
    } else if (rows_->finder() == nullptr ||
               !rows_->finder()->Find(request, desk.evaluator, visit)) {
      for (std::uint32_t owner = 0; owner < owners.count; ++owner) {
        if (open[owner] != 0) visit(owner, all(), false);
      }
    }
    Flush(owners, desk);
    desk.answers.Finish();
    for (const auto& [owner, first] : repeaters)
      desk.answers.Give(owner, desk.answers.rows()[first]);
    constexpr std::size_t kMostKnown = 1 << 18;
    for (const auto& [key, owner] : askers) {
      if (desk.known.size() == kMostKnown) break;
      desk.memory.Add(key.size() + 64);
      desk.known.emplace(key, desk.answers.rows()[owner]);
    }
  }

  static void AddEntities(std::span<const std::uint32_t> indices, Desk& desk) {
    desk.entities.data.resize(kSliceRows * sizeof(Entity));
    auto* entities = reinterpret_cast<Entity*>(desk.entities.data.data());
    std::uint32_t at = desk.batch.count;
    for (const std::uint32_t index : indices) {
      entities[at] = desk.evaluator.environment().state.entities.At(index);
      desk.batch.rows[at] = at;
      ++at;
    }
  }

  // The wanted owners that pass the plan's outer terms. No row can match the others.
  std::vector<Flag> PassOuterTerms(const Owners& owners, Evaluator& evaluator) const {
    std::vector<Flag> open = owners.wanted;
    const Pairs themselves{owners.arguments, Counting()};
    for (const NodePtr& term : plan_.outer_terms) {
      const Vec passed = evaluator.Test(*term, {.count = owners.count, .pairs = &themselves});
      for (std::size_t i = 0; i < open.size(); ++i) open[i] &= passed.as<Flag>()[i];
    }
    return open;
  }

  void Flush(const Owners& owners, Desk& desk) const {
    desk.evaluator.ForgetText();
    Spend(desk.batch.count);
    desk.batch.inner = rows_.has_value() ? rows_->values() : std::span(&desk.entities, 1);
    const auto narrow = [&, all_within = std::exchange(desk.all_within, true)] {
      if (!all_within || (rows_.has_value() && !plan_.unsettled.has_value()))
        return desk.batch.Narrow(query_.select.cover.where, owners, desk.evaluator);
      for (const NodePtr& term : unsettled_) desk.batch.Narrow(term, owners, desk.evaluator);
    };
    if (!desk.answers.may_stop_early()) {
      narrow();
    } else if (!CatchUnlessStopped(narrow).ok()) {
      return FlushOneByOne(desk, narrow);
    }
    desk.answers.Add(desk.batch);
    desk.batch.count = 0;
  }

  // Retries a failed batch pair by pair, and skips the owners that already have their answer.
  // Otherwise an error would depend on where a batch ends, and so on what each thread has cached.
  static void FlushOneByOne(Desk& desk, absl::FunctionRef<void()> narrow) {
    PairBatch& batch = desk.batch;
    for (std::size_t i = 0, count = batch.count; i < count; ++i) {
      if (desk.answers.HasEnough(batch.owners[i])) continue;
      batch.rows[0] = batch.rows[i];
      batch.owners[0] = batch.owners[i];
      batch.count = 1;
      narrow();
      desk.answers.Add(batch);
    }
    batch.count = 0;
  }

  const JoinPlan& plan_;
  Subquery query_;
  bool in_order_ = true;
  std::optional<InnerRows> rows_;
  std::optional<Prober> prober_;    // Instead of rows_.
  std::vector<NodePtr> unsettled_;  // The terms left to test on rows that are `within`.
};

// A tally, with a join as the fallback for the slices that it can't serve. The join is built on
// first use.
class TallyOrJoin final : public Correlation {
 public:
  TallyOrJoin(const BoundSubquery& subquery, std::vector<Piece> pieces,
              std::unique_ptr<const Tally> tally)
      : subquery_(subquery), pieces_(std::move(pieces)), tally_(std::move(tally)) {}

  Vec Answer(const Node& node, const Slice& slice, const Flag* active,
             Evaluator& evaluator) const override {
    if (std::optional<Vec> totals = tally_->Answer(node, slice, active, evaluator))
      return *std::move(totals);
    std::unique_lock lock(mutex_);
    if (!join_.has_value()) join_.emplace(subquery_, &pieces_, evaluator.environment());
    lock.unlock();
    return join_->Answer(node, slice, active, evaluator);
  }

 private:
  const BoundSubquery& subquery_;
  const std::vector<Piece> pieces_;
  const std::unique_ptr<const Tally> tally_;
  mutable std::mutex mutex_;  // Guards the construction of join_.
  mutable std::optional<Join> join_;
};

}  // namespace

bool UsesProber(const BoundStatement& statement, const BoundSubquery& subquery,
                const State& state) {
  const std::optional<JoinPlan::Probing>& probing = subquery.join->probing;
  if (!probing.has_value()) return false;
  if (probing->by == JoinPlan::Probing::By::kIndex || probing->by == JoinPlan::Probing::By::kWalk)
    return true;
  // Following a ref back costs about as much as putting this many rows into a hash table.
  constexpr std::uint64_t kRowsForOne = 8;
  const auto few_owners = [&](const auto& body) {
    if constexpr (requires { body.cover; }) {
      return body.cover.access.kind != Access::Kind::kScan ||
             state.Count(body.cover.predicate) * kRowsForOne <
                 state.Count(subquery.select.cover.predicate);
    }
    return false;
  };
  return std::visit(few_owners, statement.body);
}

std::unique_ptr<const Correlation> MakeJoin(const BoundStatement& statement,
                                            const BoundSubquery& subquery,
                                            const Environment& environment) {
  if (IsLottery(subquery)) return MakeLottery(subquery, environment);
  if (UsesProber(statement, subquery, environment.state))
    return std::make_unique<const Join>(subquery, nullptr, environment);
  Evaluator evaluator(environment);
  std::vector<Piece> pieces = InnerPieces(subquery, evaluator);
  if (std::unique_ptr<const Tally> tally = Tally::Make(subquery, pieces, evaluator))
    return std::make_unique<const TallyOrJoin>(subquery, std::move(pieces), std::move(tally));
  return std::make_unique<const Join>(subquery, &pieces, environment);
}

}  // namespace orrery::internal
