// A statement's rows are cut into pieces of at most a page. Pieces are worked on in any order and
// on any thread, and what comes of them is taken in their own order. Since the cuts don't depend on
// the number of threads, no result does: not even a float sum, or which of two errors is reported.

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
  std::vector<std::uint16_t> rows = {};  // Which rows, in order. Empty if it is the first `count`.
  bool passed = false;  // The way that they were found proves the statement's WHERE for them.

  std::size_t count() const { return whole.count; }

  // At most `most` rows, from `offset` on.
  Slice SliceAt(std::size_t offset, std::size_t most = kSliceRows) const;
};

// The rows that a statement covers, in the order of a scan, before its WHERE.
std::vector<Piece> FindPieces(const Cover& cover, Evaluator& evaluator);

// So many rows that are not entities.
std::vector<Piece> CutIntoPieces(std::size_t count, const std::vector<Column>* groups);

// Calls `fn(slice, offset)` for each slice.
template <class F>
void ForEachSlice(const Piece& piece, Evaluator& evaluator, F&& fn) {
  for (std::size_t offset = 0; offset < piece.count(); offset += kSliceRows) {
    evaluator.ForgetText();
    fn(piece.SliceAt(offset), offset);
  }
}

// Leaves only the rows where a condition, which may be null, is true.
void Narrow(Piece& piece, const NodePtr& condition, Evaluator& evaluator);

// The same rows, only counted.
std::size_t CountRows(const Piece& piece, const NodePtr& condition, Evaluator& evaluator);

// The threads of one statement.
class WorkerGroup {
 public:
  explicit WorkerGroup(const Environment& environment) : evaluator_(environment) {}

  // This thread's evaluator, for use outside Run and inside its `take`.
  Evaluator& evaluator() { return evaluator_; }

  // Says how much work the next Run is, as nodes for each row. Little work is left to one thread.
  void Expect(const std::vector<Piece>& pieces, std::size_t nodes);

  // After this, no evaluator allocates for the node.
  void ReserveFor(const Node& node);

  // Calls `work` for each index below `count`, at most `ahead` of `take`, which is called in order
  // on this thread until it returns false. An error of `work` is raised in place of its `take`.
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
