#include "bind/expressions/routines.h"

#include "absl/cleanup/cleanup.h"

#include "bind/expressions/expression.h"
#include "bind/expressions/variable_values.h"
#include "bind/statements/select.h"
#include "eval/random.h"
#include "orrery/limits.h"
#include "syntax/parser.h"

namespace orrery::internal {
namespace {

constexpr char kFunctionHasNoRows[] = "a function reads its arguments, so pass the value in";

// The error's message without the quoted source line, which comes from another text.
std::string Unpointed(const absl::Status& status) {
  std::string message = MessageOf(status);
  if (!message.ends_with('^')) return message;
  message.erase(message.rfind('\n', message.rfind('\n') - 1));
  return message.starts_with("line ") ? message.substr(message.find(": ") + 2) : message;
}

// Binds the arguments in `caller`, and calls `bind` on the body. Inside the body, the arguments
// belong to the rows of `owner`.
void InlineRoutine(BindContext& context, const Routine& routine, const Invoked& call, Scope& caller,
                   const Scope& owner, absl::FunctionRef<void(const ast::Expr&)> bind) {
  const std::string& name = routine.info.name;
  const ast::Expr& body = ExpressionOf(*routine.body);
  const char* noun =
      context.state.catalog->queries().Find(name) == &routine ? "query " : "function ";
  for (const Inlined* outer = context.inlined; outer != nullptr; outer = outer->caller) {
    if (&outer->routine == &routine)
      context.Reject(call.span, "the ", noun, name,
                     " would call itself, which only a procedure may");
  }
  // An inlined call uses as much stack as several nested operators.
  constexpr std::uint32_t kLevels = 8;
  Inlined inlined{
      routine, context.inlined, &owner,
      (context.inlined == nullptr ? 0 : context.inlined->height) + body.height + kLevels};
  if (inlined.height > kMaxNesting) {
    context.source.Fail(call.span, Reason::kLimitExceeded,
                        "with the functions that it calls, this is nested more than ", kMaxNesting,
                        " deep");
  }
  std::vector<Operand> arguments =
      ConvertArguments(context, routine, call, BindExpressions(context, call.arguments, caller));
  for (std::size_t i = 0; i < arguments.size(); ++i)
    inlined.arguments[routine.info.arguments[i].name] = std::move(arguments[i]);

  context.typing.Spend(64, call.span);
  const absl::Status bound = CatchUnlessStopped([&] {
    const absl::Cleanup restore =
        [&context, outer = std::exchange(context.inlined, &inlined),
         source = std::exchange(context.source, routine.body->source()),
         parameters = std::exchange(context.parameters, &routine.info.parameters),
         fixed = std::exchange(context.fixed_parameters, true),
         span = context.typing.SwapCallSpan(context.typing.Placed(call.span)),
         place = context.typing.place()] {
          context.inlined = outer;
          context.source = source;
          context.parameters = parameters;
          context.fixed_parameters = fixed;
          context.typing.SwapCallSpan(span);
          context.typing.set_place(place);
        };
    context.typing.set_place(Derive(~context.typing.place(), call.number) | 1);
    bind(body);
  });
  if (bound.ok()) return;
  // In a chain of calls, name only the innermost routine.
  const std::string cause = Unpointed(bound);
  const bool placed = cause.starts_with("in function ") || cause.starts_with("in query ");
  context.source.Fail(call.span, ReasonOf(bound), placed ? "" : Cat("in ", noun, name, ", "),
                      cause);
}

}  // namespace

std::vector<Operand> ConvertArguments(BindContext& context, const Routine& routine,
                                      const Invoked& call, std::vector<Operand> given) {
  const bool for_player = context.inputs.for_player();
  context.source.At(call.span, [&] {
    InPublic([&] { ExpectArguments(routine.info, given.size()); }, for_player);
  });
  for (std::size_t i = 0; i < given.size(); ++i) {
    const RoutineInfo::Argument& argument = routine.info.arguments[i];
    absl::StatusOr<Operand> value = CatchUnlessStopped([&] {
      return ConvertToVariable(context, given[i], VariableTypeOf(context, ParseArgument(argument)),
                               "$" + argument.name, call.arguments[i]->span);
    });
    if (!value.ok() && for_player) Throw(MadePublic(value.status(), Unpointed(value.status())));
    given[i] = OrThrow(std::move(value));
  }
  return given;
}

void CheckRoutineBody(BindContext& context, const Routine& routine) {
  Scope scope{.no_rows = kFunctionHasNoRows};
  Inlined inlined{routine, nullptr, &scope};
  for (const RoutineInfo::Argument& argument : routine.info.arguments) {
    const VariableType type = VariableTypeOf(context, ParseArgument(argument));
    Operand& value = inlined.arguments[argument.name];
    value.parts = type.parts;
    for (const ScalarType scalar : type.scalars)
      value.nodes.push_back(context.typing.Variable(0, scalar, {}));
  }
  context.inlined = &inlined;
  const absl::Cleanup restore = [&] { context.inlined = nullptr; };
  const ast::Expr& body = ExpressionOf(*routine.body);
  Scope inner{.enclosing = &scope};
  context.state.catalog->queries().Find(routine.info.name) == &routine
      ? void(BindSelect(context, *body.select, inner))
      : void(BindExpression(context, body, scope));
}

Operand BindFunctionCall(BindContext& context, const ast::Expr& call, const Routine& function,
                         Scope& scope) {
  if (call.distinct || call.filtered || call.over != nullptr)
    context.Reject(call.span, function.info.name, "() takes neither DISTINCT, FILTER nor OVER");
  Scope inner{.no_rows = kFunctionHasNoRows};
  Operand result;
  InlineRoutine(context, function, {call.span, call.args, call.call}, scope, inner,
                [&](const ast::Expr& body) { result = BindExpression(context, body, inner); });
  result.name.clear();
  return result;
}

BoundSelect BindQueryCall(BindContext& context, const ast::Name& name, const Invoked& call,
                          Scope& inner) {
  const Routine& query =
      *context.source.At(name.span, [&] { return &context.state.catalog->Callable(name.text); });
  if (query.is_procedure())
    context.source.Fail(name.span, Reason::kReadOnly, name.text,
                        " is a procedure, which may write, so it can't stand for a SELECT");
  BoundSelect select;
  InlineRoutine(context, query, call, *inner.enclosing, *inner.enclosing,
                [&](const ast::Expr& body) { select = BindSelect(context, *body.select, inner); });
  return select;
}

BoundSelect BindBody(BindContext& context, const ast::Call& call) {
  Scope caller{.no_rows = "an argument is computed once; use a subquery"};
  Scope inner{.enclosing = &caller};
  BoundSelect select =
      BindQueryCall(context, call.routine, {call.routine.span, call.arguments}, inner);
  if (!inner.arguments.empty())
    context.Reject(inner.arguments[0]->span,
                   "an argument is computed once, so it can't be random; use LET");
  return select;
}

}  // namespace orrery::internal
