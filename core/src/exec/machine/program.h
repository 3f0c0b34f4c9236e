// Code that works on one row at a time: a flat list of instructions over registers.
//
// An instruction's step does its work and then tail-calls the next step, which compilers turn into
// a jump. A step that branches returns its target to Machine::Run instead. So does one instruction
// in every few dozen, so the stack stays shallow even without that optimisation.

#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bind/variables.h"
#include "eval/register.h"
#include "plan/search_plan.h"
#include "syntax/ast.h"

namespace orrery::internal::vm {

class Machine;
struct Instruction;
struct Workspace;

using Address = const Instruction*;
using Step = Address (*)(Address at, Register* registers, Machine& machine);
using Reg = std::uint32_t;  // The number of a register.

// The register that is always null, and zero.
inline constexpr Reg kNothing = 0;

// steps.h says what each step takes.
struct Instruction {
  Step step;
  Reg to = kNothing;
  Reg a = kNothing;
  Reg b = kNothing;
  std::int32_t c = 0;  // How far a jump goes, or a third operand.
  const void* detail = nullptr;

  template <class T>
  const T& Detail() const {
    return *static_cast<const T*>(detail);
  }
};

// A bit for each component. Several components may share a bit.
using ComponentMask = std::uint64_t;
inline constexpr ComponentMask kAllComponents = -1;
constexpr ComponentMask MaskOf(ComponentId id) {
  return ComponentMask{1} << static_cast<std::uint32_t>(id) % 64;
}

// A procedure, or the statement that the program is for.
struct Unit {
  std::string name;  // Empty unless it is a procedure.
  Source source;
  std::shared_ptr<const ast::Script> body = {};  // Keeps a procedure's source alive.
  std::uint32_t number = 0;
  std::uint32_t entry = 0;
  Reg key = kNothing;  // Holds its random key.
  std::vector<Reg> arguments = {};
  std::vector<Reg> locals = {};  // The registers that a recursive call must save.
};

// The statement that an instruction belongs to.
struct Site {
  const Unit* unit;
  Span span;
  Reg key;
  Reg agent = kNothing;  // The variable of the innermost FOR EACH.
  std::string agent_name = {};
};

struct SearchCode {
  struct Bound {
    Reg limit;
    Reg centre;
  };

  // A bound on an integer. The upper end is centre + limit, and the lower is centre + sign * limit.
  struct WholeBound {
    std::uint32_t dimension;
    Reg limit;
    Reg centre;
    bool upper;
    std::int8_t sign;  // 0 if there is no lower bound.
    bool strict;
  };

  const BoundSelect* select;
  SearchPlan plan;
  std::uint32_t site;
  bool in_order = true;                   // The rows must come in scan order.
  ComponentMask reads = 0;                // The components that its index depends on.
  std::vector<ComponentId> columns = {};  // The same, if their page versions reveal every change.

  // The values of the plan's outer nodes.
  Reg handle = kNothing;
  Reg other_than = kNothing;
  std::vector<std::vector<Bound>> bounds = {};
  std::vector<Reg> periods = {};
  std::vector<Reg> settings = {};
  std::vector<WholeBound> whole_bounds = {};  // For the dimensions that need no conversion.
  std::vector<std::uint32_t> other_dimensions = {};
  std::vector<Reg> left_out = {};  // For a count: the inner values of `other_than`. May be empty.

  // The code at `entry` takes an entity in `row`, and sets `passed` and `inner`.
  std::uint32_t entry = 0;
  Reg row = kNothing;
  Reg passed = kNothing;
  std::vector<NodePtr> inner_nodes = {};  // One for each dimension, then any inner reach or weight.
  std::vector<Reg> inner = {};
};

// A program is immutable except for its spare workspace, and so safe to use from many threads.
struct Program {
  // A variable of the script.
  struct Shared {
    std::string name;
    Variable variable;
    bool declared;  // This statement declares it. Otherwise it has a value already.
  };

  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  std::vector<Instruction> code;
  std::vector<std::uint32_t> site_of;  // By instruction.
  std::vector<Site> sites;
  std::deque<Unit> units;

  std::vector<Lane> lanes;               // By register.
  std::vector<Register> initial;         // Initial registers, with the constants set.
  std::vector<std::vector<Reg>> inputs;  // By slot: the registers that hold it, one for each lane.
  std::vector<Shared> shared;

  std::deque<SearchCode> searches;
  std::vector<ComponentId> paged;    // The components that have a place in a PageCache.
  std::vector<ComponentMask> memos;  // The components that each memoized subquery depends on.
  std::uint32_t totals = 0;
  std::uint32_t statistics = 0;
  std::uint32_t scratches = 0;
  std::vector<std::shared_ptr<const void>> details;  // What instructions point to.

  mutable std::atomic<Workspace*> spare = nullptr;
};

}  // namespace orrery::internal::vm
