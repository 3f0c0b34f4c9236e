#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "exec/space/neighbourhood.h"

namespace orrery::internal {

// Answers a subquery that only counts, sums or averages the rows near the enclosing row, without
// making pairs. It is safe to use from many threads.
class Tally {
 public:
  // Returns null if the subquery is not of that form, or its rows don't allow it. The pieces hold
  // those rows, which have passed the plan's inner terms. They must outlive the tally.
  static std::unique_ptr<const Tally> Make(const BoundSubquery& subquery,
                                           const std::vector<Piece>& pieces, Evaluator& evaluator);

  // As Correlation::Answer. Returns nullopt for a slice that it can't serve.
  std::optional<Vec> Answer(const Node& node, const Slice& slice, const Flag* active,
                            Evaluator& evaluator) const;

 private:
  // One of the subquery's columns.
  struct Total {
    Aggregate::Kind kind;
    Lane lane;
    std::unique_ptr<double[]> values = {};  // By row. Null for a count.
  };

  struct PageStart {
    const Piece* piece;
    std::uint32_t first_row;
  };

  explicit Tally(const JoinPlan& plan) : plan_(plan) {}

  bool Prepare(const BoundSelect& select, const std::vector<Piece>& pieces, Evaluator& evaluator);
  // Returns false if a value is null, or so large that a sum might not be exact.
  bool TakeValues(const Node& argument, const std::vector<Piece>& pieces, Evaluator& evaluator,
                  Total& total);

  // Whether each row of the slice is one of the subquery's, and the centre is its own place.
  bool FindOwnRows(const Node& node, const Slice& slice, std::uint32_t* rows) const;
  bool TallyAroundArguments(const Node& node, const Slice& slice, const Flag* active,
                            Evaluator& evaluator, std::int64_t* counts, double* sums) const;
  std::uint32_t RowOf(Entity entity, const State& state) const;

  const JoinPlan& plan_;
  MemoryCharge memory_;
  std::vector<Total> totals_;
  absl::flat_hash_map<std::pair<ArchetypeId, std::uint32_t>, PageStart> pages_;
  std::unique_ptr<Neighbourhoods> neighbourhoods_;
};

}  // namespace orrery::internal
