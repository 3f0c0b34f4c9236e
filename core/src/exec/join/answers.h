#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "exec/join/pair_batch.h"
#include "exec/query/groups.h"
#include "exec/query/row_order.h"

namespace orrery::internal {

struct Subquery {
  BoundSelect select;  // Rewritten to read pairs.
  BoundSubquery::Use use;
  Span span;
  std::uint64_t offset = 0;
  std::uint64_t limit = 0;
};

// Does all of a subquery that comes after its WHERE, for a slice of owners at once. It groups,
// projects, deduplicates, sorts and limits each owner's rows, and reduces them to one answer.
class Answers {
 public:
  Answers(const Subquery& query, Evaluator& evaluator);

  // The owners must live until Finish. Unless `forget` is set, the rows of earlier answers stay
  // valid.
  void Begin(const Owners& owners, bool forget);

  void Add(PairBatch& batch);
  // Whether more pairs would not change the owner's answer.
  bool HasEnough(std::uint32_t owner) const { return counts_[owner] >= enough_; }
  // Whether an owner can have enough before its last pair.
  bool may_stop_early() const { return !select_.grouped && enough_ != ~std::uint64_t{0}; }
  // Sets the owner's answer to an existing row. The owner must get no pairs.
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
  // Chooses which of an owner's rows in projected_ remain after DISTINCT, ORDER BY, OFFSET and
  // LIMIT.
  void Choose(std::uint32_t first, std::uint32_t count, std::vector<std::uint32_t>& chosen) const;
  // Keeps only the row that the owner's random bits draw, if any.
  void Draw(std::uint32_t owner, std::vector<std::uint32_t>& chosen) const;
  // If not, each answer is true, false or null.
  bool gives_rows() const {
    return query_.use == BoundSubquery::Use::kValue || query_.use == BoundSubquery::Use::kPick;
  }
  std::uint32_t Membership(std::uint32_t owner, const std::vector<std::uint32_t>& chosen) const;

  const Subquery& query_;
  const BoundSelect& select_;
  Evaluator& evaluator_;
  const RowOrder order_;
  const std::uint64_t wanted_;  // How many rows are needed, after the offset.
  const bool projects_;         // Whether the values matter.
  std::uint64_t enough_ = -1;   // How many projected rows decide an answer.

  const Owners* owners_ = nullptr;
  std::vector<Flag> open_;  // By owner: it is wanted, and Give hasn't answered it.
  std::optional<Groups> groups_;
  Block projected_;
  std::vector<std::uint32_t> counts_;  // How many projected rows each owner has.
  std::uint32_t settled_ = 0;

  Block answers_;  // For EXISTS and IN: false, true.
  std::vector<std::uint32_t> rows_;
};

}  // namespace orrery::internal
