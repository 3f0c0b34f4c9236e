#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "orrery/table.h"
#include "storage/state.h"
#include "syntax/source.h"

namespace orrery::internal {

// Each is listed in docs/language.md.
namespace warning {
inline constexpr const char* kWriteCoversAll = "WRITE_COVERS_ALL";
inline constexpr const char* kDrawForEachRow = "DRAW_FOR_EACH_ROW";
inline constexpr const char* kOneDrawForAll = "ONE_DRAW_FOR_ALL";
inline constexpr const char* kRoundsAfterWrap = "ROUNDS_AFTER_WRAP";
inline constexpr const char* kPowerGrouping = "POWER_GROUPING";
inline constexpr const char* kNoEntityHasAll = "NO_ENTITY_HAS_ALL";
inline constexpr const char* kExistsOtherwise = "EXISTS_OTHERWISE";
}  // namespace warning

// A warning as a plan keeps it.
struct PlanWarning {
  StatementWarning warning;
  // If not empty, warn only while each of these components has entities, but no entity has them
  // all.
  std::vector<ComponentId> apart = {};

  friend bool operator==(const PlanWarning&, const PlanWarning&) = default;
};

// Whether the warning applies to this state.
bool Applies(const PlanWarning& plan_warning, const State& state);

// The warnings of one statement: each once, and only the first few.
class Warnings {
 public:
  void Add(const char* code, const std::string& message, const Source& source, Span span,
           std::vector<ComponentId> apart = {});
  void Add(PlanWarning plan_warning);

  const std::vector<PlanWarning>& list() const { return list_; }

 private:
  bool HasRoom(const std::vector<ComponentId>& apart) const;

  std::vector<PlanWarning> list_;
};

}  // namespace orrery::internal
