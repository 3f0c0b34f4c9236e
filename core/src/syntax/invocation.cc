#include "orrery/internal/invocation.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::internal {

std::string Invocation::Statement() const {
  std::string text = Cat("CALL ", QuoteName(routine), "(");
  for (std::size_t i = 0; i < arguments.size(); ++i) text += Cat(i == 0 ? "$a" : ", $a", i + 1);
  return text + ")";
}

Parameters Invocation::Parameters() const {
  orrery::Parameters parameters;
  for (std::size_t i = 0; i < arguments.size(); ++i) parameters[Cat("a", i + 1)] = arguments[i];
  return parameters;
}

}  // namespace orrery::internal
