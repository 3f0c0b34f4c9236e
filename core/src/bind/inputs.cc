#include "bind/inputs.h"

#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"

namespace orrery::internal {
namespace {

const Value* ParameterFor(const Input& input, const Parameters& parameters) {
  const auto found = parameters.find(input.name);
  if (found == parameters.end()) return nullptr;
  const Value* value = &found->second;
  if (input.length > 0) {
    const auto* elements = value->If<Value::Array>();
    if (elements == nullptr || elements->size() != input.length) return nullptr;
    value = &(*elements)[input.element];
  }
  const auto* text = value->If<std::string>();
  return text == nullptr || (text->size() <= kMaxTextBytes && IsUtf8(*text)) ? value : nullptr;
}

Stamp SinceOf(const Input& input, Environment& environment) {
  std::optional<std::uint64_t> revision;
  if (input.revision != nullptr) {
    const Value given = Evaluator(environment).EvaluateOnce(*input.revision);
    revision = ConvertValue({ScalarType::kU64}, given, "a revision").As<std::uint64_t>();
  }
  return SinceFor(environment.state.progress, input.name, revision);
}

// Returns null if the input has no value.
Value ValueFor(const Input& input, Environment& environment) {
  const Progress& progress = environment.state.progress;
  switch (input.kind) {
    case Input::Kind::kEntityName:
      return environment.state.names.Find(input.name);
    case Input::Kind::kTick:
      return progress.tick;
    case Input::Kind::kDt:
      return progress.dt.has_value() ? Value(*progress.dt) : Value();
    case Input::Kind::kCaller:
      return environment.caller != nullptr ? Value(*environment.caller) : Value();
    case Input::Kind::kNow:
      return environment.clock != nullptr ? Value(environment.clock->Read(progress)) : Value();
    default:
      return CatchUnlessStopped([&] { return Value(SinceOf(input, environment)); })
          .value_or(Value());
  }
}

}  // namespace

bool Inputs::Load(const Parameters& parameters, Environment& environment) const {
  environment.inputs.clear();
  for (const Input& input : slots) {
    if (input.kind == Input::Kind::kParameter) {
      const Value* value = ParameterFor(input, parameters);
      if (value == nullptr) return false;
      environment.inputs.push_back(*value);
    } else if (of_program) {
      environment.inputs.emplace_back();
      continue;
    } else {
      environment.inputs.push_back(ValueFor(input, environment));
    }
    if (input.kind != Input::Kind::kCaller && TypeIndexOf(environment.inputs.back()) != input.type)
      return false;
  }
  if (guards.empty()) return true;
  Evaluator evaluator(environment);
  const auto holds = [&](const Guard& guard) {
    return SameValue(evaluator.EvaluateOnce(*guard.node), guard.value);
  };
  return CatchUnlessStopped([&] { return std::all_of(guards.begin(), guards.end(), holds); })
      .value_or(false);
}

Value Inputs::Fetch(std::uint32_t slot, Environment& environment) const {
  const Input& input = slots[slot];
  if (input.kind == Input::Kind::kSince) return SinceOf(input, environment);
  Value value = ValueFor(input, environment);
  if (!value.is_null() || input.kind == Input::Kind::kCaller) return value;
  if (input.kind == Input::Kind::kNow) Fail(Reason::kInvalidStatement, kNowIsRefused);
  if (input.kind == Input::Kind::kDt)
    Fail(Reason::kInvalidStatement, "dt has no value until the world's first tick");
  Fail(Reason::kEntityNotFound, "no entity named ", Excerpt(input.name));
}

Value InputCollector::Current(Input::Kind kind) const { return ValueFor({kind}, environment_); }

std::vector<InputCollector::Use> InputCollector::TakeUses() {
  std::vector<Use> uses;
  for (const auto& [slot, span] : std::exchange(uses_, {})) uses.push_back({slot, span});
  return uses;
}

std::uint32_t InputCollector::Add(Input input, const Value& value, Span span) {
  const auto used = [&, late = of_program() &&
                               input.kind != Input::Kind::kParameter](std::uint32_t slot) {
    if (late) uses_.emplace(slot, span);
    return slot;
  };
  const auto key = std::tuple(input.kind, input.name, input.element);
  for (auto [known, end] = slots_.equal_range(key); known != end; ++known) {
    const NodePtr& revision = inputs_.slots[known->second].revision;
    if (revision == nullptr || input.revision == nullptr ? revision == input.revision
                                                         : SameNode(*revision, *input.revision))
      return used(known->second);
  }
  const auto slot = static_cast<std::uint32_t>(inputs_.slots.size());
  input.type = TypeIndexOf(value);
  inputs_.slots.push_back(std::move(input));
  environment_.inputs.push_back(value);
  slots_.emplace(key, slot);
  return used(slot);
}

Value InputCollector::Pin(const NodePtr& node) {
  inputs_.guards.push_back({node, Evaluate(*node)});
  return inputs_.guards.back().value;
}

}  // namespace orrery::internal
