#include "orrery/internal/players.h"

#include "orrery/internal/text.h"
#include "syntax/parser.h"
#include "world/engine.h"

namespace orrery::internal {
namespace {

// `room` is how many more bytes parameters may expand to, since a parameter can be used many times.
Value ArgumentOf(const ast::Expr& expr, const Parameters& parameters, bool in_array,
                 std::size_t& room) {
  using enum ast::Expr::Kind;
  if (expr.kind == kLiteral) return expr.value;
  if (expr.kind == kParameter) {
    const auto given = parameters.find(expr.name.text);
    if (given == parameters.end())
      FailInPublic(Reason::kInvalidStatement, "no value was given for $", Excerpt(expr.name.text));
    const std::size_t bytes = given->second.ToString().size();
    if (bytes > room)
      FailInPublic(Reason::kLimitExceeded, "the arguments are larger than a player's may be");
    room -= bytes;
    return given->second;
  }
  if (expr.kind != kArray || in_array) FailInPublic(Reason::kPermissionDenied, kWhatPlayersMay);
  Value::Array elements;
  for (const ast::ExprPtr& element : expr.args)
    elements.push_back(ArgumentOf(*element, parameters, true, room));
  return elements;
}

}  // namespace

Invocation ParseInvocation(std::string_view text, const Parameters& parameters,
                           std::size_t most_bytes) {
  const std::shared_ptr<const ast::Script> script =
      InPublic([&] { return ParseScript(std::string(text)); });
  const ast::Block& statements = script->statements;
  if (statements.size() != 1 || !statements[0].Is<ast::Call>() || statements[0].explained)
    FailInPublic(Reason::kPermissionDenied, kWhatPlayersMay);
  const auto& call = std::get<ast::Call>(statements[0].body);
  Invocation invocation{call.routine.text, {}};
  for (const ast::ExprPtr& argument : call.arguments)
    invocation.arguments.push_back(ArgumentOf(*argument, parameters, false, most_bytes));
  return invocation;
}

std::uint64_t ExpectGranted(const Reader& world, std::string_view routine) {
  const Catalog& catalog = *Engine::Of(world).state().catalog;
  const Routine* found = catalog.procedures().Find(routine);
  if (found == nullptr) found = catalog.queries().Find(routine);
  if (found != nullptr && found->info.granted) return found->granted_at;
  FailInPublic(Reason::kPermissionDenied,
               "permission denied: the world grants players nothing named ", Excerpt(routine));
}

std::vector<std::string> ProceduresOn(RoutineInfo::Trigger trigger, const Reader& world) {
  std::vector<std::string> names;
  for (const auto& [key, procedure] : Engine::Of(world).state().catalog->procedures().all()) {
    if (procedure->info.trigger == trigger) names.push_back(procedure->info.name);
  }
  return names;
}

}  // namespace orrery::internal
