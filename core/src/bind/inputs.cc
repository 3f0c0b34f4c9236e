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

std::optional<Value> ValueFor(const Input& input, Environment& environment) {
  const Progress& progress = environment.state.progress;
  switch (input.kind) {
    case Input::Kind::kEntityName:
      return environment.state.names.Find(input.name);
    case Input::Kind::kTick:
      return progress.tick;
    case Input::Kind::kDt:
      return progress.dt;
    default:
      break;
  }
  const auto stamp = CatchUnlessStopped([&] {
    std::optional<std::uint64_t> revision;
    if (input.revision != nullptr)
      revision = Evaluator(environment).EvaluateOnce(*input.revision).As<std::uint64_t>();
    return SinceFor(progress, "", revision);
  });
  return stamp.ok() ? std::optional<Value>(*stamp) : std::nullopt;
}

}  // namespace

bool Inputs::Load(const Parameters& parameters, Environment& environment) const {
  environment.inputs.clear();
  for (const Input& input : slots) {
    if (input.kind == Input::Kind::kParameter) {
      const Value* value = ParameterFor(input, parameters);
      if (value == nullptr) return false;
      environment.inputs.push_back(*value);
    } else {
      std::optional<Value> value = ValueFor(input, environment);
      if (!value.has_value()) return false;
      environment.inputs.push_back(*std::move(value));
    }
    if (environment.inputs.back().variant().index() != input.type) return false;
  }
  if (guards.empty()) return true;
  Evaluator evaluator(environment);
  const auto holds = [&](const Guard& guard) {
    return SameValue(evaluator.EvaluateOnce(*guard.node), guard.value);
  };
  return CatchUnlessStopped([&] { return std::all_of(guards.begin(), guards.end(), holds); })
      .value_or(false);
}

std::uint32_t InputCollector::Add(Input input, const Value& value) {
  const auto key = std::tuple(input.kind, input.name, input.element);
  for (auto [known, end] = slots_.equal_range(key); known != end; ++known) {
    const NodePtr& revision = inputs_.slots[known->second].revision;
    if (revision == nullptr || input.revision == nullptr ? revision == input.revision
                                                         : SameNode(*revision, *input.revision))
      return known->second;
  }
  const auto slot = static_cast<std::uint32_t>(inputs_.slots.size());
  input.type = value.variant().index();
  inputs_.slots.push_back(std::move(input));
  environment_.inputs.push_back(value);
  slots_.emplace(key, slot);
  return slot;
}

Value InputCollector::Pin(const NodePtr& node) {
  inputs_.guards.push_back({node, Evaluate(*node)});
  return inputs_.guards.back().value;
}

}  // namespace orrery::internal
