#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "exec/join/pair_batch.h"
#include "exec/query/groups.h"
#include "exec/query/row_order.h"

namespace orrery::internal {

struct Subquery {
  BoundSelect select;  // For pairs.
  BoundSubquery::Use use;
  Span span;
  std::uint64_t offset = 0;
  std::uint64_t limit = 0;
};

// Does all of a subquery that comes after its WHERE, for a slice of owners at once: it groups,
// projects, drops repeats, sorts and cuts each owner's rows, and makes one answer of them.
class Answers {
 public:
  Answers(const Subquery& query, Evaluator& evaluator);

  // The owners must last until Finish. Unless it may `forget`, earlier answers keep their rows.
  void Begin(const Owners& owners, bool forget);

  void Add(PairBatch& batch);
  // Whether more of its pairs would change nothing.
  bool HasEnough(std::uint32_t owner) const { return counts_[owner] >= enough_; }
  // Whether an owner can have enough before its last pair.
  bool may_stop_early() const { return !select_.grouped && enough_ != ~std::uint64_t{0}; }
  // Its answer is this one, and it gets no pairs.
  void Give(std::uint32_t owner, std::uint32_t row);

  void Finish();

  // For each owner, its row in the columns, or kNoRow.
  const std::uint32_t* rows() const { return rows_.data(); }
  const Column& column(std::size_t number) const { return answers_.columns[number]; }

 private:
  void Project(PairBatch& batch);
  void ProjectGroups();
  // Answers the owners before `end`, whose rows are all in projected_.
  void Settle(std::uint32_t end);
  // Of an owner's rows there, which are left after DISTINCT, ORDER BY, OFFSET and LIMIT.
  void Choose(std::uint32_t first, std::uint32_t count, std::vector<std::uint32_t>& chosen) const;
  // Leaves the row that the owner's bits draw, if any.
  void Draw(std::uint32_t owner, std::vector<std::uint32_t>& chosen) const;
  // Or else true, false and null.
  bool gives_rows() const {
    return query_.use == BoundSubquery::Use::kValue || query_.use == BoundSubquery::Use::kPick;
  }
  std::uint32_t Membership(std::uint32_t owner, const std::vector<std::uint32_t>& chosen) const;

  const Subquery& query_;
  const BoundSelect& select_;
  Evaluator& evaluator_;
  const RowOrder order_;
  const std::uint64_t wanted_;  // After the offset.
  const bool projects_;         // Whether the values matter.
  std::uint64_t enough_ = -1;   // Of the rows that are projected.

  const Owners* owners_ = nullptr;
  std::vector<Flag> open_;  // Wanted, and not given.
  std::optional<Groups> groups_;
  Block projected_;
  std::vector<std::uint32_t> counts_;  // Of each owner's projected rows.
  std::uint32_t settled_ = 0;

  Block answers_;  // For EXISTS and IN: false, true.
  std::vector<std::uint32_t> rows_;
};

}  // namespace orrery::internal
