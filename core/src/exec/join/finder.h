// A finder proposes which of a subquery's rows may match each enclosing row. Rows are numbered in
// scan order.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"

#include "exec/pieces.h"
#include "plan/join_plan.h"

namespace orrery::internal {

// It is safe to use from many threads.
class Finder {
 public:
  // Takes an enclosing row and its candidates, which are valid only during the call. If `within` is
  // set, they are all so far inside the plan's ball that rounding can't matter.
  using Visitor = absl::FunctionRef<void(std::uint32_t owner, std::span<const std::uint32_t> rows,
                                         bool within)>;

  struct Request {
    const Slice& owners;  // The plan's outer nodes are evaluated on this.
    const Flag* wanted;
    bool in_order;  // The candidates must be in scan order.
    absl::FunctionRef<std::span<const std::uint32_t>()> all;  // Returns every row.
    // Set if the first few passing rows may decide an answer. An enclosing row that has very many
    // candidates may then get them in portions, in order, for as long as this returns true.
    std::optional<absl::FunctionRef<bool(std::uint32_t owner)>> wants_more = {};
  };

  virtual ~Finder() = default;

  // Visits the wanted enclosing rows in order. Returns false, before visiting any, if computing a
  // key fails. The caller then uses a nested loop, which fails only if some row needs that key.
  virtual bool Find(const Request& request, Evaluator& evaluator, Visitor visit) const = 0;
};

// Fails if computing a key fails. The plan must outlive the finder.
std::unique_ptr<Finder> MakeHashFinder(const JoinPlan& plan, const std::vector<Piece>& pieces,
                                       Evaluator& evaluator);

// Runs `work`, and returns false if it fails because of a row's values. Any other error propagates.
bool TryRows(absl::FunctionRef<void()> work);

}  // namespace orrery::internal
