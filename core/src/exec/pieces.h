// A statement's rows are split into pieces of at most a page. Pieces are processed in any order and
// on any thread, but their results are combined in order. Since the split doesn't depend on the
// number of threads, no result does: not even a float sum, or which of two errors is reported.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"

#include "bind/bound.h"
#include "eval/evaluator.h"

namespace orrery::internal {

struct Piece {
  Slice whole;  // Its `count` may be up to a page, and its `rows` is unset.
  std::vector<std::uint16_t> rows = {};  // Which rows, in order. Empty means the first `count`.
  bool passed = false;  // The rows are known to pass the WHERE, from how they were found.

  std::size_t count() const { return whole.count; }

  // At most `most` rows, from `offset` on.
  Slice SliceAt(std::size_t offset, std::size_t most = kSliceRows) const;
};

// The rows that a statement covers, in the order of a scan, before its WHERE.
std::vector<Piece> FindPieces(const Cover& cover, Evaluator& evaluator);

// Pieces for `count` rows that are not entities.
std::vector<Piece> CutIntoPieces(std::size_t count, const std::vector<Column>* groups);

// Calls `fn(slice, offset)` for each slice.
template <class F>
void ForEachSlice(const Piece& piece, Evaluator& evaluator, F&& fn) {
  for (std::size_t offset = 0; offset < piece.count(); offset += kSliceRows) {
    evaluator.ForgetText();
    fn(piece.SliceAt(offset), offset);
  }
}

// Keeps only the rows where the condition is true. A null `condition` keeps all.
void Narrow(Piece& piece, const NodePtr& condition, Evaluator& evaluator);

// Counts the rows that Narrow would keep.
std::size_t CountRows(const Piece& piece, const NodePtr& condition, Evaluator& evaluator);

// The threads of one statement.
class WorkerGroup {
 public:
  explicit WorkerGroup(const Environment& environment) : evaluator_(environment) {}

  // This thread's evaluator, for use outside Run and inside its `take`.
  Evaluator& evaluator() { return evaluator_; }

  // Chooses how many threads the next Run uses, given the nodes to evaluate for each row. A small
  // job gets one thread.
  void Expect(const std::vector<Piece>& pieces, std::size_t nodes);

  // After this, no evaluator allocates for the node.
  void ReserveFor(const Node& node);

  // Calls `work` for each index below `count`, at most `ahead` indices before `take`. Calls `take`
  // in order on this thread, until it returns false. If `work` fails for an index, its error is
  // raised in place of that index's `take`.
  void Run(std::size_t count, std::size_t ahead,
           absl::FunctionRef<void(std::size_t, Evaluator&)> work,
           absl::FunctionRef<bool(std::size_t)> take);
  void Run(std::size_t count, absl::FunctionRef<void(std::size_t, Evaluator&)> work);

  unsigned threads() const { return static_cast<unsigned>(others_.size() + 1); }

 private:
  Evaluator evaluator_;
  std::vector<std::unique_ptr<Evaluator>> others_;
};

}  // namespace orrery::internal
