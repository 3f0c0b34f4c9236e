#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "eval/evaluator.h"

namespace orrery::internal {

// Where the value of one of a plan's slots comes from.
struct Input {
  enum class Kind : std::uint8_t { kParameter, kEntityName, kTick, kDt, kSince, kCaller, kNow };

  Kind kind;
  std::string name = {};
  std::uint32_t element = 0;  // For a parameter that is an array: which element.
  std::uint32_t length = 0;   // The array's length, or 0 for a scalar.
  NodePtr revision = {};      // For kSince. Null for the running system's last run.
  std::size_t type = 0;       // The value's index in Value::Variant.
};

inline constexpr char kNowIsRefused[] =
    "now() has a value only in a script or a procedure that is called from outside; a system, a "
    "watch, a default, "
    "an initializer or a CHECK must give the same whenever it runs, so use tick, or a time that a "
    "procedure has stored";

// The inputs that a bound statement needs for each run.
struct Inputs {
  // A value that the plan depends on, such as which isotope is meant.
  struct Guard {
    NodePtr node;
    Value value;
  };

  // Fills in the environment's inputs. Returns false if an input is missing or has another type, or
  // if a guard's value has changed. The statement must then be bound again, which also reports the
  // right error.
  bool Load(const Parameters& parameters, Environment& environment) const;

  // In a program: the current value of a slot that is not a parameter. Fails if it has none.
  Value Fetch(std::uint32_t slot, Environment& environment) const;

  bool of_program = false;  // If so, Load leaves all slots but the parameters null.
  std::vector<Input> slots;
  std::vector<Guard> guards;
  std::set<ComponentId> events;  // The event types that the statement covers.
  bool reusable = true;          // False if binding looked at more than the schema and the guards.
};

// Collects the Inputs of a statement as it is bound, and their values for this run.
class InputCollector {
 public:
  // A slot that is not a parameter, and a span that reads it.
  struct Use {
    std::uint32_t slot;
    Span span;
  };

  InputCollector(Environment& environment, bool of_program) : environment_(environment) {
    environment.inputs.clear();
    inputs_.of_program = of_program;
  }

  bool of_program() const { return inputs_.of_program; }

  // The value in this run of an input that is not a parameter, or null if it has none.
  Value Current(Input::Kind kind) const;

  // Returns the input's slot. Equal inputs share a slot.
  std::uint32_t Add(Input input, const Value& value, Span span);

  // In a program: the uses since the last call, each slot once.
  std::vector<Use> TakeUses();

  // The value of a node that needs no row. Pin also adds a guard, so the plan is valid only for
  // that value.
  Value Evaluate(const Node& node) const { return Evaluator(environment_).EvaluateOnce(node); }
  bool for_player() const { return environment_.for_player(); }
  Value Pin(const NodePtr& node);

  void NoteEvents(ComponentId type) { inputs_.events.insert(type); }
  void ForbidReuse() { inputs_.reusable = false; }

  Inputs Finish() && { return std::move(inputs_); }

 private:
  Environment& environment_;
  Inputs inputs_;
  std::map<std::uint32_t, Span> uses_;
  std::multimap<std::tuple<Input::Kind, std::string, std::uint32_t>, std::uint32_t> slots_;
};

}  // namespace orrery::internal
