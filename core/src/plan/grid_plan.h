// Finds the terms of a WHERE that bound a row's distance from a point.

#pragma once

#include "plan/join_terms.h"

namespace orrery::internal {

// What the centre may be: a value of the enclosing row, one that is the same for all rows, or
// either.
enum class Centre { kOuter, kUniform, kAny };

// Each fills in the plan's axes, metric and used terms, or returns false.
bool PlanBall(const Terms& terms, Centre centre, JoinPlan& plan);
bool PlanBox(const Terms& terms, Centre centre, JoinPlan& plan);
// `abs(dx) + abs(dy) <= r`
bool PlanSumOfGaps(const Terms& terms, Centre centre, JoinPlan& plan);

// The plan's axes must be filled in.
std::optional<JoinPlan::Geometric> GeometricOf(const Terms& terms, const JoinPlan& plan);

}  // namespace orrery::internal
