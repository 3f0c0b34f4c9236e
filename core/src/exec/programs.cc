#include "exec/programs.h"

#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "plan/prepared_script.h"

namespace orrery::internal {
namespace {

void PassArgument(const vm::Program::Shared& argument, const Value& value, vm::Machine& machine) {
  const VariableType& type = argument.variable.type;
  const auto* elements = type.parts.empty() ? nullptr : value.If<Value::Array>();
  if (!type.parts.empty() && !value.is_null() &&
      (elements == nullptr || elements->size() != type.scalars.size())) {
    Fail(Reason::kInvalidValue, "$", argument.name, " takes an array of ", type.scalars.size(),
         " values, not ", Excerpt(value.ToString()));
  }
  for (std::uint32_t i = 0; i < type.scalars.size(); ++i) {
    const Value& one = elements == nullptr ? value : (*elements)[i];
    const ScalarType scalar = type.scalars[i];
    const bool as_it_is = one.is_null() ||
                          (scalar == ScalarType::kEntity && one.If<Entity>() != nullptr) ||
                          (scalar == ScalarType::kI64 && one.If<std::int64_t>() != nullptr);
    const vm::Reg to = argument.variable.first_register + i;
    as_it_is ? machine.Set(to, one)
             : machine.Set(to, ConvertValue({scalar}, one, "$" + argument.name));
  }
}

}  // namespace

bool FitsVariables(const vm::Program& program, const vm::ScriptVariables& variables) {
  return std::ranges::all_of(program.shared, [&](const vm::Program::Shared& shared) {
    return shared.declared || variables.at(shared.name).type == shared.variable.type;
  });
}

void DeclareVariables(const vm::Program& program, vm::ScriptVariables& variables) {
  for (const vm::Program::Shared& shared : program.shared) {
    if (shared.declared) variables[shared.name] = {shared.variable.type};
  }
}

void RunProgram(const Plan& plan, vm::ScriptVariables& variables, Environment& environment,
                vm::Effects& effects) {
  const vm::Program& program = *plan.program;
  DeclareVariables(program, variables);
  vm::Machine machine(program, plan.inputs, environment, effects);
  for (const vm::Program::Shared& shared : program.shared) {
    vm::Reg to = shared.variable.first_register;
    for (const Value& value : variables.at(shared.name).values) machine.Set(to++, value);
  }
  machine.Run();
  for (const vm::Program::Shared& shared : program.shared) {
    std::vector<Value>& values = variables.at(shared.name).values;
    values.resize(shared.variable.type.scalars.size());
    for (std::uint32_t i = 0; i < values.size(); ++i) {
      values[i] = machine.ValueOf(shared.variable.first_register + i);
      ExpectRoomForText(TextBytes(values[i]));
    }
  }
}

void RunProcedure(const Routine& procedure, std::span<const Value> arguments,
                  Environment& environment, vm::Effects& effects) {
  InPublic([&] { ExpectArguments(procedure.info, arguments.size()); }, environment.for_player());
  const std::shared_ptr<const Plan> plan = procedure.prepared->PlanFor(
      0, {}, environment, [](const Plan&) { return true; },
      [&](const Binder::Options&) { return vm::CompileCall(procedure, environment); });
  vm::Machine machine(*plan->program, plan->inputs, environment, effects);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    InPublic([&] { PassArgument(plan->program->shared[i], arguments[i], machine); },
             environment.for_player());
  machine.Run();
}

}  // namespace orrery::internal
