#pragma once

#include <string>
#include <vector>

#include "orrery/value.h"

namespace orrery::internal {

// One call of a procedure or a query, whose arguments are values.
struct Invocation {
  // The equivalent CALL statement, and its parameters.
  std::string Statement() const;
  orrery::Parameters Parameters() const;

  std::string routine;
  std::vector<Value> arguments;
};

}  // namespace orrery::internal
