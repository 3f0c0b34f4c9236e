#include "exec/query/select.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "eval/transfer.h"
#include "exec/join/join.h"
#include "exec/pieces.h"
#include "exec/query/groups.h"
#include "exec/query/sorter.h"
#include "exec/query/windows.h"

namespace orrery::internal {
namespace {

constexpr std::uint64_t kAll = std::numeric_limits<std::uint64_t>::max();

std::size_t SizeOf(const NodePtr& node) { return node == nullptr ? 0 : node->size; }

std::size_t SizeOf(const std::vector<NodePtr>& nodes) {
  std::size_t size = 0;
  for (const NodePtr& node : nodes) size += node->size;
  return size;
}

// One run of a SELECT: find rows, sample, group, project, deduplicate, sort, and apply OFFSET and
// LIMIT.
class Selection {
 public:
  Selection(const BoundSelect& select, const Environment& environment,
            absl::FunctionRef<void(Block)> emit)
      : select_(select), environment_(environment), emit_(emit), workers_(environment) {}

  void Run(std::uint64_t most) {
    skip_ = RowCount(select_.offset, "OFFSET").value_or(0);
    left_ = std::min(most, RowCount(select_.limit, "LIMIT").value_or(kAll));
    if (left_ == 0) return;
    wanted_ = left_ + std::min(skip_, kAll - left_);
    if (!select_.order.empty()) sorter_.emplace(select_, wanted_);

    std::vector<Piece> pieces = FindPieces(select_.cover, workers_.evaluator());
    NodePtr condition = select_.cover.where;
    if (const std::optional<std::uint64_t> size = RowCount(select_.sample, "SAMPLE")) {
      Sample(pieces, *size);
      condition = nullptr;
    }
    Block grouped;
    if (select_.grouped) {
      Groups groups = Group(pieces, condition);
      pieces = CutIntoPieces(groups.size(), &grouped.columns);
      grouped = std::move(groups).Finish(environment_.source);
      condition = select_.having;
    }
    if (!select_.cover.windows.empty()) {
      for (Piece& piece : pieces) Narrow(piece, condition, workers_.evaluator());
      ComputeWindows(select_.cover.windows, pieces, workers_.evaluator());
      condition = nullptr;
    }
    Project(pieces, condition);
    if (sorter_.has_value()) sorter_->Finish([&](Block block) { return Cut(std::move(block)); });
  }

 private:
  std::optional<std::uint64_t> RowCount(const NodePtr& node, const char* clause) {
    return internal::RowCount(node, clause, workers_.evaluator());
  }

  // Keeps the rows with the smallest random keys, in their original order.
  void Sample(std::vector<Piece>& pieces, std::uint64_t size) {
    Evaluator& evaluator = workers_.evaluator();
    std::vector<std::tuple<double, std::uint32_t, std::uint16_t>> heap;
    MemoryCharge memory;
    for (std::uint32_t p = 0; p < pieces.size() && size > 0; ++p) {
      Narrow(pieces[p], select_.cover.where, evaluator);
      ForEachSlice(pieces[p], evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
        const Vec keys = evaluator.Evaluate(*select_.sample_key, slice);
        for (std::size_t i = 0; i < slice.count; ++i) {
          if (heap.size() == size) {
            if (keys.as<double>()[i] >= std::get<0>(heap.front())) continue;
            std::pop_heap(heap.begin(), heap.end());
            heap.pop_back();
          }
          heap.emplace_back(keys.as<double>()[i], p, slice.Row(i) - pieces[p].whole.first);
          std::push_heap(heap.begin(), heap.end());
        }
      });
      memory.RaiseTo(heap.capacity() * sizeof(heap[0]));
    }
    for (Piece& piece : pieces) piece.rows.clear();
    for (const auto& [key, piece, row] : heap) pieces[piece].rows.push_back(row);
    for (Piece& piece : pieces) {
      std::sort(piece.rows.begin(), piece.rows.end());
      piece.whole.count = piece.rows.size();
    }
  }

  Groups Group(std::vector<Piece>& pieces, const NodePtr& condition) {
    Groups all(select_);
    std::size_t nodes = SizeOf(condition) + 16 * SizeOf(select_.keys);
    for (const Aggregate& aggregate : select_.aggregates) nodes += 4 * SizeOf(aggregate.argument);
    workers_.Expect(pieces, nodes);
    if (Groups::OnlyCounts(select_)) {
      std::atomic<std::size_t> rows = 0;
      workers_.Run(pieces.size(), [&](std::size_t i, Evaluator& evaluator) {
        rows += CountRows(pieces[i], condition, evaluator);
      });
      all.AddCount(rows);
      return all;
    }
    const auto add = [&](Piece& piece, Groups& groups, Evaluator& evaluator) {
      Narrow(piece, condition, evaluator);
      ForEachSlice(piece, evaluator,
                   [&](const Slice& slice, std::size_t) { groups.Add(slice, evaluator); });
    };
    if (!Groups::Mergeable(select_)) {
      for (Piece& piece : pieces) add(piece, all, workers_.evaluator());
      return all;
    }
    std::vector<std::optional<Groups>> parts(
        std::min<std::size_t>(pieces.size(), 32 * workers_.threads()));
    workers_.Run(
        pieces.size(), parts.size(),
        [&](std::size_t i, Evaluator& evaluator) {
          add(pieces[i], parts[i % parts.size()].emplace(select_), evaluator);
        },
        [&](std::size_t i) {
          all.Merge(*parts[i % parts.size()]);
          return true;
        });
    return all;
  }

  void Project(std::vector<Piece>& pieces, const NodePtr& condition) {
    const bool stops_early = !sorter_.has_value() && !select_.distinct && wanted_ != kAll;
    workers_.Expect(pieces, stops_early && condition == nullptr
                                ? 0
                                : SizeOf(condition) + SizeOf(select_.values));
    std::vector<Block> blocks(std::min<std::size_t>(pieces.size(), 8 * workers_.threads()));
    workers_.Run(
        pieces.size(), blocks.size(),
        [&](std::size_t i, Evaluator& evaluator) {
          Narrow(pieces[i], condition, evaluator);
          if (stops_early && pieces[i].count() > wanted_) pieces[i].whole.count = wanted_;
          blocks[i % blocks.size()] = Compute(pieces[i], 0, evaluator);
        },
        [&](std::size_t i) {
          Block block = std::move(blocks[i % blocks.size()]);
          for (std::size_t done = 0;; block = Compute(pieces[i], done, workers_.evaluator())) {
            done += block.rows();
            if (!Pass(std::move(block))) return false;
            if (done == pieces[i].count()) return true;
          }
        });
  }

  // Projects the rows of a piece from `offset` on: all of them, unless they are very wide.
  Block Compute(const Piece& piece, std::size_t offset, Evaluator& evaluator) const {
    constexpr std::size_t kMostBytes = 1 << 20;
    const std::vector<NodePtr>& values = select_.values;
    const bool text =
        std::any_of(values.begin(), values.end(), [](auto& n) { return IsText(n->lane); });
    const std::size_t step = text || values.size() > 128 ? 32 : kSliceRows;
    Block block = Block::For(values);
    for (Column& column : block.columns) {
      if (!text)
        column.data.reserve(std::min(piece.count(), 4 * step) *
                            internal::SizeOf(column.type.scalar));
    }
    for (; offset < piece.count() && block.bytes() < kMostBytes; offset += step) {
      const Slice slice = piece.SliceAt(offset, step);
      for (std::size_t i = 0; i < values.size(); ++i) {
        evaluator.ForgetText();
        const Vec computed = evaluator.Evaluate(*values[i], slice);
        if (IsText(values[i]->lane)) {
          const std::size_t bytes = TextBytes(computed, slice.count);
          block.memory.Add(bytes);
          block.columns[i].data.reserve(block.columns[i].data.size() + bytes);
        }
        AppendSlice(computed, slice.count, block.columns[i]);
      }
    }
    return block;
  }

  // Forwards a block to DISTINCT, the sorter or the output. Returns false once no more rows are
  // wanted.
  bool Pass(Block block) {
    if (select_.distinct) block = Unseen(block);
    if (!sorter_.has_value()) return Cut(std::move(block));
    sorter_->Add(block);
    return true;
  }

  Block Unseen(const Block& block) {
    constexpr std::size_t kEntryBytes = 48;
    Block fresh = block.Empty();
    std::string key;
    std::size_t bytes = 0;
    for (std::size_t row = 0; row < block.rows(); ++row) {
      key.clear();
      for (const Column& column : block.columns) AppendKey(column, row, key);
      if (!seen_.insert(key).second) continue;
      bytes += kEntryBytes + key.size();
      fresh.Append(block, row, 1);
    }
    seen_memory_.Add(bytes);
    return fresh;
  }

  bool Cut(Block block) {
    const std::size_t first = std::min<std::uint64_t>(skip_, block.rows());
    const std::size_t count = std::min<std::uint64_t>(left_, block.rows() - first);
    skip_ -= first;
    left_ -= count;
    if (count < block.rows()) {
      Block part = block.Empty();
      part.Append(block, first, count);
      block = std::move(part);
    }
    emit_(std::move(block));
    return left_ > 0;
  }

  const BoundSelect& select_;
  const Environment& environment_;
  absl::FunctionRef<void(Block)> emit_;
  WorkerGroup workers_;
  std::uint64_t skip_ = 0;
  std::uint64_t left_ = 0;
  std::uint64_t wanted_ = 0;  // Includes the rows that OFFSET skips.
  std::optional<Sorter> sorter_;
  absl::flat_hash_set<std::string> seen_;
  MemoryCharge seen_memory_;
};

}  // namespace

std::optional<std::uint64_t> RowCount(const NodePtr& node, const char* clause,
                                      Evaluator& evaluator) {
  const Value value = node == nullptr ? Value() : evaluator.EvaluateOnce(*node);
  if (value.is_null()) return std::nullopt;
  if (value.As<double>() < 0)
    evaluator.environment().source.Fail(node->span, Reason::kInvalidValue, clause,
                                        " can't be negative");
  return value.As<std::uint64_t>();
}

void RunSelect(const BoundSelect& select, const Environment& environment,
               absl::FunctionRef<void(Block)> emit, std::uint64_t most) {
  Selection(select, environment, emit).Run(most);
}

void RunSubquery(const BoundStatement& statement, std::size_t number, Environment& environment) {
  using Use = BoundSubquery::Use;
  const BoundSubquery& subquery = statement.subqueries[number];
  CheckInterrupt();
  Block rows = Block::For(subquery.select.values);
  SubqueryResult result;
  result.error = CatchUnlessStopped([&] {
    if (subquery.correlated) {
      result.correlation = MakeJoin(statement, subquery, environment);
      return;
    }
    RunSelect(
        subquery.select, environment,
        [&](Block block) {
          rows.Append(block, 0, block.rows());
          rows.Account();
        },
        BoundSubquery::RowsNeeded(subquery.use));
  });
  result.memory = std::move(rows.memory);
  if (subquery.use == Use::kSet) {
    result.memory.Add(rows.bytes() + 48 * rows.rows());
    result.set.emplace(std::move(rows.columns.front()));
  } else {
    result.columns = std::move(rows.columns);
  }
  environment.subqueries[number] = std::move(result);
}

void RunSubqueries(const BoundStatement& statement, Environment& environment) {
  environment.subqueries.resize(statement.subqueries.size());
  for (std::size_t i = 0; i < statement.subqueries.size(); ++i)
    RunSubquery(statement, i, environment);
}

}  // namespace orrery::internal
