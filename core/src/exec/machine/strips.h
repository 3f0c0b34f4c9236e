// Sums of floats over the few dozen rows that a search finds, such as a bird's neighbours.
//
// A step for each operator and row costs too much there, and so does starting loops over pages. So
// the rows' fields are gathered into short arrays, called strips, and each operator is one loop.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "exec/machine/program.h"
#include "exec/search/cell_table.h"

namespace orrery::internal::vm {

// An f32 is held as the double that equals it, and a truth as 0 or 1.
struct alignas(32) Strip : std::array<double, 64> {};

struct StripProgram {
  using Loop = void (*)(std::size_t rows, Strip& to, const Strip& a, const Strip& b);

  // Each of these sets the strip `to`.
  struct Fill {
    std::uint32_t to;
    Reg from;
    bool single;          // It is an f32.
    bool period = false;  // It must be one.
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

// For a kKernel on floats, or AND or OR. Null if there is none.
StripProgram::Loop StripLoopOf(const Node& node);
StripProgram::Loop StripLoopOfAnd();

// Adds the rows to the machine's Totals, in order. It does nothing, and gives false, if they are
// very few, if the index is unsure of one, or if a register is null or not the period that it
// should be.
bool AddUp(const StripProgram& program, std::span<const CellTable::Found> rows, Machine& machine);

}  // namespace orrery::internal::vm
