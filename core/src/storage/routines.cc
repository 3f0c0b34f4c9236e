#include "storage/routines.h"

#include <vector>

#include "orrery/internal/failure.h"
#include "orrery/internal/literals.h"
#include "orrery/internal/text.h"

namespace orrery::internal {

void ExpectArguments(const RoutineInfo& routine, std::size_t given) {
  const std::size_t count = routine.arguments.size();
  if (given == count) return;
  Fail(Reason::kInvalidStatement, Excerpt(SignatureOf(routine), 200), " takes ", count,
       count == 1 ? " argument" : " arguments", ", not ", given);
}

const Routine& Routines::Named(std::string_view name, std::string_view noun) const {
  if (const Routine* routine = Find(name)) return *routine;
  std::vector<std::string_view> names;
  for (const auto& entry : by_name_) names.push_back(entry.second->info.name);
  Fail(Reason::kInvalidStatement, "no ", noun, " named ", Excerpt(name), Suggest(name, names));
}

}  // namespace orrery::internal
