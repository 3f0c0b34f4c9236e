// Calls of a world's routines. The body of a function or a query is bound in place of each call, so
// it costs what it would if it were written out.

#include "absl/cleanup/cleanup.h"

#include "bind/binder.h"
#include "eval/random.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "syntax/parser.h"

namespace orrery::internal {
namespace {

constexpr char kFunctionHasNoRows[] = "a function reads its arguments, so pass the value in";

// Without the line that it points at, which is of another text.
std::string Unpointed(const absl::Status& status) {
  std::string message = MessageOf(status);
  if (!message.ends_with('^')) return message;
  message.erase(message.rfind('\n', message.rfind('\n') - 1));
  return message.starts_with("line ") ? message.substr(message.find(": ") + 2) : message;
}

}  // namespace

std::vector<Operand> Binder::Pass(const Routine& routine, const Invoked& call,
                                  std::vector<Operand> given) {
  const bool for_player = inputs_.for_player();
  source_.At(call.span,
             [&] { InPublic([&] { ExpectArguments(routine.info, given.size()); }, for_player); });
  for (std::size_t i = 0; i < given.size(); ++i) {
    const RoutineInfo::Argument& argument = routine.info.arguments[i];
    absl::StatusOr<Operand> value = CatchUnlessStopped([&] {
      return Conform(given[i], TypeOf(ParseArgument(argument)), "$" + argument.name,
                     call.arguments[i]->span);
    });
    if (!value.ok() && for_player) Throw(MadePublic(value.status(), Unpointed(value.status())));
    given[i] = OrThrow(std::move(value));
  }
  return given;
}

Binder::Values Binder::Arguments(const ast::Call& call, const Routine& procedure) {
  return Expressions(call.arguments, [&](std::vector<Operand> given) {
    Operand all;
    for (const Operand& value :
         Pass(procedure, {call.routine.span, call.arguments}, std::move(given)))
      all.nodes.insert(all.nodes.end(), value.nodes.begin(), value.nodes.end());
    return all;
  });
}

void Binder::Inline(const Routine& routine, const Invoked& call, Scope& caller, const Scope& owner,
                    absl::FunctionRef<void(const ast::Expr&)> bind) {
  const std::string& name = routine.info.name;
  const ast::Expr& body = ExpressionOf(*routine.body);
  const char* noun = state_.catalog->queries().Find(name) == &routine ? "query " : "function ";
  for (const Inlined* outer = inlined_; outer != nullptr; outer = outer->caller) {
    if (&outer->routine == &routine)
      Reject(call.span, "the ", noun, name, " would call itself, which only a procedure may");
  }
  // A call takes the stack of several levels of operators.
  constexpr std::uint32_t kLevels = 8;
  Inlined inlined{routine, inlined_, &owner,
                  (inlined_ == nullptr ? 0 : inlined_->height) + body.height + kLevels};
  if (inlined.height > kMaxNesting) {
    source_.Fail(call.span, Reason::kLimitExceeded,
                 "with the functions that it calls, this is nested more than ", kMaxNesting,
                 " deep");
  }
  std::vector<Operand> arguments = Pass(routine, call, BindAll(call.arguments, caller));
  for (std::size_t i = 0; i < arguments.size(); ++i)
    inlined.arguments[routine.info.arguments[i].name] = std::move(arguments[i]);

  typing_.Spend(64, call.span);
  const absl::Status bound = CatchUnlessStopped([&] {
    const absl::Cleanup restore =
        [this, outer = std::exchange(inlined_, &inlined),
         source = std::exchange(source_, routine.body->source()),
         parameters = std::exchange(parameters_, &routine.info.parameters),
         fixed = std::exchange(fixed_parameters_, true),
         span = typing_.SwapCallSpan(typing_.Placed(call.span)), place = typing_.place()] {
          inlined_ = outer;
          source_ = source;
          parameters_ = parameters;
          fixed_parameters_ = fixed;
          typing_.SwapCallSpan(span);
          typing_.set_place(place);
        };
    typing_.set_place(Derive(~typing_.place(), call.number) | 1);
    bind(body);
  });
  if (bound.ok()) return;
  // Of a chain of calls, it names only the innermost.
  const std::string cause = Unpointed(bound);
  const bool placed = cause.starts_with("in function ") || cause.starts_with("in query ");
  source_.Fail(call.span, ReasonOf(bound), placed ? "" : Cat("in ", noun, name, ", "), cause);
}

void Binder::TryInlined(const Routine& routine) {
  Scope scope{.no_rows = kFunctionHasNoRows};
  Inlined inlined{routine, nullptr, &scope};
  for (const RoutineInfo::Argument& argument : routine.info.arguments) {
    const VariableType type = TypeOf(ParseArgument(argument));
    Operand& value = inlined.arguments[argument.name];
    value.parts = type.parts;
    for (const ScalarType scalar : type.scalars)
      value.nodes.push_back(typing_.Variable(0, scalar, {}));
  }
  inlined_ = &inlined;
  const absl::Cleanup restore = [this] { inlined_ = nullptr; };
  const ast::Expr& body = ExpressionOf(*routine.body);
  Scope inner{.enclosing = &scope};
  state_.catalog->queries().Find(routine.info.name) == &routine ? void(Select(*body.select, inner))
                                                                : void(Bind(body, scope));
}

Operand Binder::FunctionCall(const ast::Expr& call, const Routine& function, Scope& scope) {
  if (call.distinct || call.filtered || call.over != nullptr)
    Reject(call.span, function.info.name, "() takes neither DISTINCT, FILTER nor OVER");
  Scope inner{.no_rows = kFunctionHasNoRows};
  Operand result;
  Inline(function, {call.span, call.args, call.call}, scope, inner,
         [&](const ast::Expr& body) { result = Bind(body, inner); });
  result.name.clear();
  return result;
}

BoundSelect Binder::QueryCall(const ast::Name& name, const Invoked& call, Scope& inner) {
  const Routine& query =
      *source_.At(name.span, [&] { return &state_.catalog->Callable(name.text); });
  if (query.is_procedure())
    source_.Fail(name.span, Reason::kReadOnly, name.text,
                 " is a procedure, which may write, so it can't stand for a SELECT");
  BoundSelect select;
  Inline(query, call, *inner.enclosing, *inner.enclosing,
         [&](const ast::Expr& body) { select = Select(*body.select, inner); });
  return select;
}

BoundSelect Binder::SelectOf(const ast::Expr& subquery, Scope& inner) {
  if (subquery.query == nullptr) return Select(*subquery.select, inner);
  const ast::Expr& call = *subquery.query;
  return QueryCall(call.name, {call.span, call.args, call.call}, inner);
}

BoundSelect Binder::Body(const ast::Call& call) {
  Scope caller{.no_rows = "an argument is worked out once; use a subquery"};
  Scope inner{.enclosing = &caller};
  BoundSelect select = QueryCall(call.routine, {call.routine.span, call.arguments}, inner);
  if (!inner.arguments.empty())
    Reject(inner.arguments[0]->span,
           "an argument is worked out once, so it can't be random; use LET");
  return select;
}

}  // namespace orrery::internal
