// Code that works on one row at a time: a flat list of instructions over registers.
//
// An instruction's step does its work and then calls the next one's, which compilers make a jump. A
// step that goes anywhere else returns that place to Machine::Run. So does one in every few dozen,
// and the stack stays shallow even without that optimisation.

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

// It is always null, and zero.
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

// A bit for each component, which others share.
using ComponentMask = std::uint64_t;
inline constexpr ComponentMask kAllComponents = -1;
constexpr ComponentMask MaskOf(ComponentId id) {
  return ComponentMask{1} << static_cast<std::uint32_t>(id) % 64;
}

// A procedure, or the statement that the program is for.
struct Unit {
  std::string name;  // Of a procedure.
  Source source;
  std::shared_ptr<const ast::Script> body = {};  // Keeps a procedure's source.
  std::uint32_t number = 0;
  std::uint32_t entry = 0;
  Reg key = kNothing;  // Of its random numbers.
  std::vector<Reg> arguments = {};
  std::vector<Reg> locals = {};  // All that a call must set aside while another is under way.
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

  // A bound on a whole number: centre + limit, or below, centre + sign * limit.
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
  bool in_order = true;                   // Its rows must come as a scan's do.
  ComponentMask reads = 0;                // What an index of it follows from.
  std::vector<ComponentId> columns = {};  // The same, if their pages tell whether it has changed.

  // The values of the plan's outer nodes.
  Reg handle = kNothing;
  Reg other_than = kNothing;
  std::vector<std::vector<Bound>> bounds = {};
  std::vector<Reg> periods = {};
  std::vector<Reg> settings = {};
  std::vector<WholeBound> whole_bounds = {};  // Of the dimensions that need no conversion.
  std::vector<std::uint32_t> other_dimensions = {};
  std::vector<Reg> left_out = {};  // For a count, the inner values of `other_than`, or none.

  // Code that takes an entity in `row`, and ends with `passed` and the inner values.
  std::uint32_t entry = 0;
  Reg row = kNothing;
  Reg passed = kNothing;
  std::vector<NodePtr> inner_nodes = {};  // The dimensions', then any inner reach or weight.
  std::vector<Reg> inner = {};
};

// It is immutable but for its spare workspace, and so safe to use from many threads.
struct Program {
  // A variable of the script.
  struct Shared {
    std::string name;
    Variable variable;
    bool declared;  // By this statement. Otherwise it has a value already.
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
  std::vector<Register> initial;         // The constants are set.
  std::vector<std::vector<Reg>> inputs;  // By slot: the registers that have it, each in its lane.
  std::vector<Shared> shared;

  std::deque<SearchCode> searches;
  std::vector<ComponentId> paged;    // The components that have a place in a PageCache.
  std::vector<ComponentMask> memos;  // What each kept result of a subquery follows from.
  std::uint32_t totals = 0;
  std::uint32_t statistics = 0;
  std::uint32_t scratches = 0;
  std::vector<std::shared_ptr<const void>> details;  // What instructions point to.

  mutable std::atomic<Workspace*> spare = nullptr;
};

}  // namespace orrery::internal::vm
