// A window sorts its rows, and numbers each run of peers: rows that tie in all its keys. An
// aggregate is computed for each run, and then accumulated along its partition.

#include "exec/query/windows.h"

#include <algorithm>
#include <numeric>

#include "eval/transfer.h"
#include "exec/query/groups.h"
#include "exec/query/row_order.h"

namespace orrery::internal {
namespace {

// Rows are numbered in the order of the pieces.
struct Arrangement {
  enum class Step : std::uint8_t { kNone, kToOtherPeers, kToOtherPartition };

  std::vector<std::uint32_t> order;
  std::vector<Step> steps;  // What changes at each position of `order`, from the one before.
};

bool SameKeys(const Window& a, const Window& b) {
  const auto same = [&](const SortKey& x, const SortKey& y) {
    return x.descending == y.descending && x.nulls_first == y.nulls_first &&
           SameNode(*a.keys[x.value], *b.keys[y.value]);
  };
  return a.partition_keys == b.partition_keys &&
         std::equal(a.order.begin(), a.order.end(), b.order.begin(), b.order.end(), same);
}

class Windows {
 public:
  Windows(const std::vector<Piece>& pieces, Evaluator& evaluator)
      : pieces_(pieces), evaluator_(evaluator) {
    const State& state = evaluator.environment().state;
    std::size_t rows = 0;
    for (const Piece& piece : pieces) rows += piece.count();
    memory_.Add(rows * (3 * sizeof(std::uint32_t) + 1));
    places_.reserve(rows);
    ForEachRow([&](const Slice& slice, std::size_t /*first*/) {
      const std::uint32_t* indices =
          slice.archetype.has_value() ? state[*slice.archetype].IndicesIn(slice.page) : nullptr;
      for (std::size_t i = 0; i < slice.count; ++i)
        places_.push_back(indices == nullptr ? slice.Row(i) : indices[slice.Row(i)]);
    });
  }

  WindowResult Compute(const Window& window) {
    if (last_ == nullptr || !SameKeys(*last_, window)) Arrange(window);
    last_ = &window;
    WindowResult result;
    const std::size_t places =
        places_.empty() ? 0 : *std::max_element(places_.begin(), places_.end()) + 1;
    result.memory.Add(places * sizeof(std::uint32_t) + places_.size() * sizeof(std::int64_t));
    result.rows.resize(places);
    result.values = window.aggregate.has_value() ? Totals(*window.aggregate, result.rows)
                    : window.shifted != nullptr  ? Shifted(window, result.rows)
                                                 : Ranks(window.function, result.rows);
    result.memory.RaiseTo(BytesOf(result.values));
    return result;
  }

 private:
  using Step = Arrangement::Step;

  // `visit` also gets the number of the slice's first row.
  void ForEachRow(absl::FunctionRef<void(const Slice&, std::size_t)> visit) const {
    std::size_t first = 0;
    for (const Piece& piece : pieces_) {
      ForEachSlice(piece, evaluator_,
                   [&](const Slice& slice, std::size_t offset) { visit(slice, first + offset); });
      first += piece.count();
    }
  }

  void Arrange(const Window& window) {
    arranged_.steps.assign(places_.size(), Step::kNone);
    if (!places_.empty()) arranged_.steps[0] = Step::kToOtherPartition;
    if (window.keys.empty()) {
      arranged_.order.resize(places_.size());
      return std::iota(arranged_.order.begin(), arranged_.order.end(), 0);
    }
    Block keys = Block::For(window.keys);
    ForEachRow([&](const Slice& slice, std::size_t /*first*/) {
      for (std::size_t k = 0; k < window.keys.size(); ++k) {
        const Vec values = evaluator_.Evaluate(*window.keys[k], slice);
        if (IsText(window.keys[k]->lane)) keys.memory.Add(TextBytes(values, slice.count));
        AppendSlice(values, slice.count, keys.columns[k]);
      }
      keys.Account();
    });
    const std::vector<std::uint32_t>& order = arranged_.order =
        RowOrder(window.order, window.keys).Sort(keys);
    const RowOrder partitions(std::span(window.order).first(window.partition_keys), window.keys);
    const RowOrder peers(std::span(window.order).subspan(window.partition_keys), window.keys);
    for (std::size_t i = 1; i < order.size(); ++i) {
      arranged_.steps[i] =
          partitions.Compare(keys, order[i - 1], keys, order[i]) != 0 ? Step::kToOtherPartition
          : peers.Compare(keys, order[i - 1], keys, order[i]) != 0    ? Step::kToOtherPeers
                                                                      : Step::kNone;
    }
  }

  Column Ranks(Window::Function function, std::vector<std::uint32_t>& rows) const {
    std::vector<std::int64_t> ranks(places_.size());
    std::int64_t number = 0;
    std::int64_t rank = 0;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      if (arranged_.steps[i] == Step::kToOtherPartition) number = rank = 0;
      ++number;
      if (arranged_.steps[i] != Step::kNone)
        rank = function == Window::Function::kDenseRank ? rank + 1 : number;
      ranks[i] = function == Window::Function::kRowNumber ? number : rank;
      rows[places_[arranged_.order[i]]] = i;
    }
    return Column::Of<std::int64_t>("", ranks);
  }

  // Returns each row's own value, and sets `rows` to the row whose value each one reads.
  Column Shifted(const Window& window, std::vector<std::uint32_t>& rows) const {
    Block values = Block::For({&window.shifted, 1});
    ForEachRow([&](const Slice& slice, std::size_t /*first*/) {
      const Vec some = evaluator_.Evaluate(*window.shifted, slice);
      if (IsText(window.shifted->lane)) values.memory.Add(TextBytes(some, slice.count));
      AppendSlice(some, slice.count, values.columns[0]);
      values.Account();
    });
    const std::vector<std::uint32_t>& order = arranged_.order;
    for (std::int64_t begin = 0, end = 0; (begin = end) < std::ssize(order);) {
      for (++end; end < std::ssize(order) && arranged_.steps[end] != Step::kToOtherPartition;)
        ++end;
      for (std::int64_t i = begin; i < end; ++i) {
        const bool within = window.shift >= begin - i && window.shift < end - i;
        rows[places_[order[i]]] = within ? order[i + window.shift] : kNoRow;
      }
    }
    return std::move(values.columns[0]);
  }

  Column Totals(const Aggregate& aggregate, std::vector<std::uint32_t>& rows) const {
    std::vector<std::uint32_t> runs(places_.size());
    // For each run: whether it is in the same partition as the one before.
    std::vector<bool> continues;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (arranged_.steps[i] != Step::kNone)
        continues.push_back(arranged_.steps[i] == Step::kToOtherPeers);
      rows[places_[arranged_.order[i]]] = runs[arranged_.order[i]] = continues.size() - 1;
    }
    BoundSelect select;
    select.aggregates = {aggregate};
    Groups groups(select, continues.size());
    ForEachRow([&](const Slice& slice, std::size_t first) {
      groups.Add(slice, runs.data() + first, evaluator_);
    });
    for (std::size_t run = 1; run < continues.size(); ++run) {
      if (continues[run]) groups.Accrue(run - 1, run);
    }
    return std::move(std::move(groups).Finish(evaluator_.environment().source).columns[0]);
  }

  const std::vector<Piece>& pieces_;
  Evaluator& evaluator_;
  MemoryCharge memory_;
  std::vector<std::uint32_t> places_;  // For each row, its entity's index or its group's number.
  const Window* last_ = nullptr;
  Arrangement arranged_;  // For last_.
};

}  // namespace

void ComputeWindows(std::span<const Window> windows, const std::vector<Piece>& pieces,
                    Evaluator& evaluator) {
  Windows over(pieces, evaluator);
  for (const Window& window : windows) {
    CheckInterrupt();
    evaluator.environment().windows[window.number] = over.Compute(window);
  }
}

void ComputeWindows(const Cover& cover, const Environment& environment) {
  if (cover.windows.empty()) return;
  Evaluator evaluator(environment);
  std::vector<Piece> pieces = FindPieces(cover, evaluator);
  for (Piece& piece : pieces) Narrow(piece, cover.where, evaluator);
  ComputeWindows(cover.windows, pieces, evaluator);
}

}  // namespace orrery::internal
