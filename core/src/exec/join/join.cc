#include "exec/join/join.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "eval/random.h"
#include "eval/transfer.h"
#include "exec/join/answers.h"
#include "exec/join/finder.h"
#include "exec/join/huge_pages.h"
#include "exec/select.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;
using Use = BoundSubquery::Use;

// Unlike AppendKey, it tells 0 from -0.
void AppendExactly(Lane lane, const Vec& values, std::size_t row, std::string& key) {
  if (IsText(lane) || values.IsNull(row)) return AppendKey(lane, values, row, key);
  WithLane(lane, [&]<class T>() {
    (key += '\1').append(reinterpret_cast<const char*>(values.as<T>() + row), sizeof(T));
  });
}

class Join final : public Correlation {
 public:
  Join(const BoundSubquery& subquery, const Environment& environment)
      : plan_(PlanJoin(subquery.select.cover)),
        query_{subquery.select, subquery.use, subquery.span} {
    Evaluator evaluator(environment);
    query_.offset = RowCount(query_.select.offset, "OFFSET", evaluator).value_or(0);
    query_.limit = RowCount(query_.select.limit, "LIMIT", evaluator).value_or(-1);
    BoundSelect& select = query_.select;
    in_order_ = NeedsOrder();
    std::vector<Piece> pieces = FindPieces(select.cover, evaluator);
    std::size_t count = 0;
    for (Piece& piece : pieces) {
      for (const NodePtr& term : plan_.inner_terms) Narrow(piece, term, evaluator);
      count += piece.count();
    }
    memory_.Add(count * sizeof(std::uint32_t));
    all_.resize(count);
    std::iota(all_.begin(), all_.end(), 0);
    TryRows([&] {
      if (plan_.kind == JoinPlan::Kind::kHash) finder_ = MakeHashFinder(plan_, pieces, evaluator);
      if (plan_.kind == JoinPlan::Kind::kGrid) finder_ = MakeGridFinder(plan_, pieces, evaluator);
    });

    std::vector<NodePtr> leaves = {
        std::make_shared<const Node>(Node{.op = select.cover.entities ? Op::kId : Op::kConstant,
                                          .lane = Lane::kEntity,
                                          .scalar = ScalarType::kEntity,
                                          .uniform = false})};
    Lower(select.cover.where, leaves);
    unsettled_ = plan_.unsettled.value_or(std::vector<NodePtr>());
    for (NodePtr& term : unsettled_) Lower(term, leaves);
    for (NodePtr& node : select.grouped ? select.keys : select.values) Lower(node, leaves);
    for (Aggregate& aggregate : select.aggregates) Lower(aggregate.argument, leaves);
    for (const NodePtr& leaf : leaves) inner_.push_back(Take(*leaf, pieces, evaluator));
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
        owners.salts.push_back(Derive(entities.as<Entity>()[i].bits(), slice.Index(i)));
    }

    // Each of its columns is a node, and they ask the same one after the other.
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
    std::string question;  // That `answers` are for.
    // Where many owners ask the same, as those of one team do, its answer is worked out once.
    absl::flat_hash_map<std::string, std::uint32_t> known;
    MemoryCharge memory;
    PairBatch batch;
    bool all_within = true;  // Of the batch, as the finder says.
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

  // Puts a kInner in place of each part that reads only the subquery's row. One that can fail is
  // left to be worked out for the pairs that need it.
  static void Lower(NodePtr& node, std::vector<NodePtr>& leaves) {
    constexpr std::size_t kMostCompared = 64;
    if (node == nullptr || !node->of_row) return;
    Node lowered = *node;
    if (node->of_outer || node->fallible) {
      for (NodePtr& arg : lowered.args) Lower(arg, leaves);
    } else {
      const auto end = leaves.begin() + std::min(leaves.size(), kMostCompared);
      auto same = std::find_if(leaves.begin(), end,
                               [&](const NodePtr& leaf) { return SameNode(*leaf, *node); });
      if (same == end) same = leaves.insert(leaves.end(), node);
      lowered.op = Op::kInner;
      lowered.kernel = nullptr;
      lowered.args.clear();
      lowered.number = same - leaves.begin();
    }
    node = std::make_shared<const Node>(std::move(lowered));
  }

  Series Take(const Node& leaf, const std::vector<Piece>& pieces, Evaluator& evaluator) {
    const std::size_t size = WithLane(leaf.lane, []<class T>() { return sizeof(T); });
    memory_.Add(all_.size() * (size + 1));
    Series series;
    series.data.reserve(all_.size() * size);
    PreferHugePages(series.data.data(), series.data.capacity());
    for (const Piece& piece : pieces) {
      ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
        const Vec values = evaluator.Evaluate(leaf, slice);
        if (values.nulls != nullptr && std::memchr(values.nulls, 1, slice.count) != nullptr) {
          series.nulls.resize(all_.size());
          std::memcpy(series.nulls.data() + series.data.size() / size, values.nulls, slice.count);
        }
        series.data.insert(series.data.end(), values.as<std::byte>(),
                           values.as<std::byte>() + slice.count * size);
      });
    }
    return series;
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
    absl::flat_hash_map<std::string, std::uint32_t> askers;  // The first with each key.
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
        for (std::size_t i = 0; i < count; ++i) batch.rows[batch.count + i] = rows[i];
        std::fill_n(batch.owners.begin() + batch.count, count, owner);
        rows = rows.subspan(count);
        desk.all_within &= within;
        if ((batch.count += count) == kSliceRows) Flush(owners, desk);
      }
    };
    const Pairs themselves{owners.arguments, Counting()};
    const Slice slice{.count = owners.count, .pairs = &themselves};
    Finder::Request request{slice, open.data(), in_order_, all_};
    if (desk.answers.may_stop_early()) request.wants_more.emplace(wants_more);
    if (finder_ == nullptr || !finder_->Find(request, desk.evaluator, visit)) {
      for (std::uint32_t owner = 0; owner < owners.count; ++owner) {
        if (open[owner] != 0) visit(owner, all_, false);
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

  // 0, 1, 2 and so on, for a slice.
  static const std::uint32_t* Counting() {
    static const auto kNumbers = [] {
      std::array<std::uint32_t, kSliceRows> numbers;
      std::iota(numbers.begin(), numbers.end(), 0);
      return numbers;
    }();
    return kNumbers.data();
  }

  // The wanted owners for which a row may pass at all.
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
    desk.batch.inner = inner_;
    const auto narrow = [&, all_within = std::exchange(desk.all_within, true)] {
      if (!all_within || !plan_.unsettled.has_value())
        return desk.batch.Narrow(query_.select.cover.where, owners, desk.evaluator);
      for (const NodePtr& term : unsettled_) desk.batch.Narrow(term, owners, desk.evaluator);
    };
    if (!desk.answers.may_stop_early()) {
      narrow();
    } else if (!CatchUnlessStopped(narrow).ok()) {
      return FlushOneByOne(owners, desk);
    }
    desk.answers.Add(desk.batch);
    desk.batch.count = 0;
  }

  // A pair fails only if its owner's answer was still open. Otherwise an error would depend on
  // where a batch ends, and so on which thread has remembered what.
  void FlushOneByOne(const Owners& owners, Desk& desk) const {
    PairBatch& batch = desk.batch;
    for (std::size_t i = 0, count = batch.count; i < count; ++i) {
      if (desk.answers.HasEnough(batch.owners[i])) continue;
      batch.rows[0] = batch.rows[i];
      batch.owners[0] = batch.owners[i];
      batch.count = 1;
      batch.Narrow(query_.select.cover.where, owners, desk.evaluator);
      desk.answers.Add(batch);
    }
    batch.count = 0;
  }

  const JoinPlan plan_;
  Subquery query_;
  bool in_order_ = true;
  MemoryCharge memory_;
  std::vector<std::uint32_t> all_;
  std::vector<Series> inner_;
  std::vector<NodePtr> unsettled_;  // The plan's, for pairs.
  std::unique_ptr<Finder> finder_;  // Null for a loop.
};

}  // namespace

std::unique_ptr<const Correlation> MakeJoin(const BoundSubquery& subquery,
                                            const Environment& environment) {
  return std::make_unique<const Join>(subquery, environment);
}

}  // namespace orrery::internal
