#include "exec/schema/value_checks.h"

#include <algorithm>
#include <array>

#include "bind/binder.h"
#include "orrery/internal/text.h"
#include "storage/write/constraints.h"
#include "syntax/parser.h"

namespace orrery::internal {
namespace {

// Anything else that a CHECK read could change without a write to the component.
void ExpectOnlyOwnFields(const ast::Expr& expr, const ComponentType& type, const Source& source) {
  using enum ast::Expr::Kind;
  constexpr std::array<std::string_view, 6> kBeyond = {"alive",   "has",     "added",
                                                       "changed", "removed", "depth"};
  const bool foreign =
      expr.kind == kPath
          ? expr.name.text != type.name() || !expr.args.empty() || expr.name.isotope != nullptr
      : expr.kind == kCall ? std::ranges::count(kBeyond, expr.name.text) > 0 || expr.over != nullptr
                           : expr.kind == kEntityName || expr.value.If<Entity>() != nullptr ||
                                 expr.kind == kInCall || expr.select != nullptr;
  if (foreign) {
    const bool bare_field =
        expr.kind == kPath && expr.field.text.empty() && type.layout->FindField(expr.name.text);
    source.Fail(expr.span, Reason::kInvalidStatement,
                "a CHECK reads only the fields of its own component, ", type.name(),
                bare_field ? Cat("; did you mean ", type.name(), ".", expr.name.text, "?") : "");
  }
  for (const ast::ExprPtr& arg : expr.args) {
    if (arg != nullptr) ExpectOnlyOwnFields(*arg, type, source);
  }
}

void CollectFields(const Node& node, const ComponentType& type, std::vector<std::string>& fields) {
  constexpr std::size_t kMostShown = 8;
  if (node.op == Node::Op::kField && fields.size() < kMostShown) {
    std::string field = node.label.substr(type.name().size() + 1);
    if (std::ranges::count(fields, field) == 0) fields.push_back(std::move(field));
  }
  for (const NodePtr& arg : node.args) CollectFields(*arg, type, fields);
}

class BoundChecks final : public ValueChecks {
 public:
  BoundChecks(const State& state, const ComponentType& type) {
    for (const CheckDeclaration& declared : type.schema().checks) {
      const absl::Status status =
          CatchUnlessStopped([&] { checks_.push_back(Bind(state, type, declared)); });
      if (!status.ok())
        Throw(Reword(status, Cat("in the constraint ", declared.name, ", ", status.message())));
    }
  }

  void Verify(const State& state, const ComponentType& type,
              std::span<const Entity> entities) const override {
    std::array<const std::byte*, kSliceRows> values;
    for (const Check& check : checks_) {
      const Environment environment{state, Source(check.declared.condition), 1, 0};
      Evaluator evaluator(environment);
      for (std::size_t first = 0; first < entities.size(); first += kSliceRows) {
        const std::size_t count = std::min(kSliceRows, entities.size() - first);
        for (std::size_t i = 0; i < count; ++i)
          values[i] = state.ValueAt(state.Locate(entities[first + i]), type.id);
        if (Test(check, values.data(), count, evaluator).value_or(false)) continue;
        for (std::size_t i = 0; i < count; ++i) {
          const absl::StatusOr<bool> holds = Test(check, &values[i], 1, evaluator);
          if (holds.value_or(false)) continue;
          Fail(Reason::kConstraintViolated, "the constraint ", check.declared.name, " is CHECK (",
               Excerpt(check.declared.condition, 200), "), but entity ",
               state.Describe(entities[first + i]), " would have ",
               check.fields.empty() ? type.name() : DescribeFields(type, values[i], check.fields),
               holds.ok() ? "" : ": " + MessageOf(holds.status()));
        }
      }
    }
  }

 private:
  struct Check {
    CheckDeclaration declared;
    NodePtr condition;
    std::vector<std::string> fields = {};  // The first few fields that it reads, for the error.
  };

  static Check Bind(const State& state, const ComponentType& type,
                    const CheckDeclaration& declared) {
    const std::shared_ptr<const ast::Script> script = ParseExpression(declared.condition);
    const ast::Expr& condition = ExpressionOf(*script);
    ExpectOnlyOwnFields(condition, type, script->source());
    Environment environment{state, script->source(), 1, 0};
    const Parameters none;
    InputCollector inputs(environment, false);
    Warnings warnings;
    Check check{declared,
                Binder(state, script->source(), {none}, inputs, warnings).Check(condition, type)};
    if (check.condition->draws)
      script->source().Fail(condition.span, Reason::kInvalidStatement,
                            "a CHECK reads only the fields of its own component, ", type.name(),
                            ", and draws no random numbers");
    CollectFields(*check.condition, type, check.fields);
    return check;
  }

  // Whether the condition is false for none of the values. As in SQL, null passes.
  static absl::StatusOr<bool> Test(const Check& check, const std::byte* const* values,
                                   std::size_t count, Evaluator& evaluator) {
    return CatchUnlessStopped([&] {
      evaluator.ForgetText();
      const Vec results = evaluator.Evaluate(*check.condition, {.count = count, .values = values});
      for (std::size_t i = 0; i < count; ++i) {
        if (results.as<Flag>()[i] == 0 && !results.IsNull(i)) return false;
      }
      return true;
    });
  }

  std::vector<Check> checks_;
};

}  // namespace

void CompileChecks(const State& state, ComponentType& type) {
  type.checks =
      type.schema().checks.empty() ? nullptr : std::make_shared<const BoundChecks>(state, type);
}

}  // namespace orrery::internal
