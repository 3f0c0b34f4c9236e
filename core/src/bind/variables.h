#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bind/operand.h"

namespace orrery::internal {

// What a variable or an argument holds: a scalar, an array or fields.
struct VariableType {
  std::vector<Operand::Part> parts;  // As in Operand.
  std::vector<ScalarType> scalars;   // One for each element.

  friend bool operator==(const VariableType&, const VariableType&) = default;
};

struct Variable {
  VariableType type;
  std::uint32_t first_register = 0;  // The elements have consecutive registers.
  bool fixed = false;                // It is the variable of a FOR EACH, and read-only.
};

// What a binder needs of the program that it binds for.
class Variables {
 public:
  // The parser guarantees that the variable exists.
  virtual const Variable& Find(const std::string& name) = 0;
  virtual std::uint32_t NewRegister(Lane lane) = 0;

 protected:
  ~Variables() = default;
};

}  // namespace orrery::internal
