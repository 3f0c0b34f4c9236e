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
  std::uint32_t element = 0;  // Of a parameter that is an array...
  std::uint32_t length = 0;   // ...of so many. 0 if it is no array.
  NodePtr revision = {};      // For kSince. Null for the running system's last run.
  std::size_t type = 0;       // The value's index in Value::Variant.
};

inline constexpr char kNowIsRefused[] =
    "now() has a value only in a script or a procedure that is called from outside; a system, a "
    "watch, a default, "
    "an initializer or a CHECK must give the same whenever it runs, so use tick, or a time that a "
    "procedure has stored";

// What a bound statement needs of a run.
struct Inputs {
  // A value that binding had to know, such as which isotope is meant.
  struct Guard {
    NodePtr node;
    Value value;
  };

  // Fills in the environment's inputs. False if one is missing or has another type, or a guard has
  // another value: then the statement must be bound again, which also finds the right error.
  bool Load(const Parameters& parameters, Environment& environment) const;

  // In a program, for a slot that is no parameter: its value now. Fails if it has none.
  Value Fetch(std::uint32_t slot, Environment& environment) const;

  bool of_program = false;  // Then Load leaves all but the parameters null.
  std::vector<Input> slots;
  std::vector<Guard> guards;
  std::set<ComponentId> events;  // The types that it covers.
  bool reusable = true;          // False if binding looked at more than the schema and the guards.
};

// Collects the Inputs of a statement as it is bound, and their values for this run.
class InputCollector {
 public:
  // A slot that is no parameter, and a place that reads it.
  struct Use {
    std::uint32_t slot;
    Span span;
  };

  InputCollector(Environment& environment, bool of_program) : environment_(environment) {
    environment.inputs.clear();
    inputs_.of_program = of_program;
  }

  bool of_program() const { return inputs_.of_program; }

  // What an input that is no parameter holds in this run, or null if it has no value.
  Value Current(Input::Kind kind) const;

  // Gives its slot, which equal inputs share.
  std::uint32_t Add(Input input, const Value& value, Span span);

  // In a program: those since the last call, each slot once.
  std::vector<Use> TakeUses();

  // The value of a node that needs no row. After Pin, the plan holds only for that value.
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
