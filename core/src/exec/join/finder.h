// Finders tell which of a subquery's rows may go with each enclosing row. Rows are numbered in the
// order of a scan.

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
  // Takes an enclosing row and its candidates, which last only for the call. With `within`, they
  // are all so far inside the plan's ball that no rounding can matter.
  using Visitor = absl::FunctionRef<void(std::uint32_t owner, std::span<const std::uint32_t> rows,
                                         bool within)>;

  struct Request {
    const Slice& owners;  // For the plan's outer nodes.
    const Flag* wanted;
    bool in_order;                                            // Whether the candidates must be.
    absl::FunctionRef<std::span<const std::uint32_t>()> all;  // Gives every row.
    // If the first few rows that pass may settle an answer. An enclosing row that has very many
    // candidates may then get them in portions, in order, for as long as this returns true.
    std::optional<absl::FunctionRef<bool(std::uint32_t owner)>> wants_more = {};
  };

  virtual ~Finder() = default;

  // Visits the wanted rows in order. Returns false, before it visits any, if a key can't be worked
  // out; a loop then tells whether any row needs it.
  virtual bool Find(const Request& request, Evaluator& evaluator, Visitor visit) const = 0;
};

// Fails if a key can't be worked out. The plan must outlive it.
std::unique_ptr<Finder> MakeHashFinder(const JoinPlan& plan, const std::vector<Piece>& pieces,
                                       Evaluator& evaluator);

// Runs `work`, and says whether it went without an error that comes of a row's values. Any other
// passes through.
bool TryRows(absl::FunctionRef<void()> work);

}  // namespace orrery::internal
