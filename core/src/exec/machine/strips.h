// Sums of floats over the few dozen rows that a search finds, such as a bird's neighbours.
//
// For so few rows, both a step for each operator and row and the vectorized executor's start-up
// cost too much. So the rows' fields are gathered into short arrays, called strips, and each
// operator is one loop.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "exec/machine/program.h"
#include "exec/search/cell_table.h"

namespace orrery::internal::vm {

// An f32 is held as the double that equals it, and a bool as 0 or 1.
struct alignas(32) Strip : std::array<double, 64> {};

struct StripProgram {
  using Loop = void (*)(std::size_t rows, Strip& to, const Strip& a, const Strip& b);

  // Each of these sets the strip `to`.
  struct Fill {
    std::uint32_t to;
    Reg from;
    bool single;          // It is an f32.
    bool period = false;  // The value must be a valid period.
  };
  struct Field {
    std::uint32_t to;
    std::uint32_t offset;
    bool single;
  };
  struct Gather {
    std::uint32_t place;  // In the PageCache.
    std::vector<Field> fields = {};
  };
  struct Operation {
    std::uint32_t to;
    Loop loop;
    std::uint32_t a;
    std::uint32_t b;
  };

  struct Sum {
    std::uint32_t totals;
    std::optional<std::uint32_t> values;  // None for a count.
    std::optional<std::uint32_t> condition;
  };

  std::uint32_t strips = 0;
  std::vector<Fill> fills;
  std::vector<Gather> gathers;
  std::vector<Operation> operations;
  std::vector<Sum> sums;
};

// The loop for a kKernel on floats, or null if it has none; and the loop for AND.
StripProgram::Loop StripLoopOf(const Node& node);
StripProgram::Loop StripLoopOfAnd();

// Adds the rows to the machine's Totals, in order. Does nothing, and returns false, if there are
// very few rows, if a row is not `sure`, or if a register is null or an invalid period.
bool AddUp(const StripProgram& program, std::span<const CellTable::Found> rows, Machine& machine);

}  // namespace orrery::internal::vm
