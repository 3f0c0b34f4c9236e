#include "syntax/ast.h"

#include <algorithm>
#include <functional>

namespace orrery::internal::ast {
namespace {

bool AnyNested(const Statement& statement, absl::FunctionRef<bool(const Statement&)> test) {
  const auto any = [&](const Block& block) { return std::ranges::any_of(block, test); };
  if (const auto* repeat = std::get_if<Repeat>(&statement.body)) return any(repeat->body);
  if (const auto* each = std::get_if<ForEach>(&statement.body)) return any(each->body);
  const auto* choice = std::get_if<If>(&statement.body);
  return choice != nullptr && std::ranges::any_of(choice->branches, any, &If::Branch::body);
}

}  // namespace

const Expr& RootOf(const Expr& target) {
  const bool part = target.kind == Expr::Kind::kElement || target.kind == Expr::Kind::kMember;
  return part ? RootOf(*target.args[0]) : target;
}

bool Statement::writes(NameTest is_procedure) const {
  if (explained || Is<Select, Require, Jump>()) return false;
  if (const auto* call = std::get_if<Call>(&body)) return is_procedure(call->routine.text);
  if (const auto* let = std::get_if<Let>(&body)) return let->spawn != nullptr;
  if (const auto* update = std::get_if<Update>(&body)) {
    return std::ranges::any_of(update->assignments, [](const Update::Assignment& assignment) {
      return RootOf(*assignment.target).kind != Expr::Kind::kVariable;
    });
  }
  return !Is<If, Repeat, ForEach>() ||
         AnyNested(*this, [&](const Statement& nested) { return nested.writes(is_procedure); });
}

bool Statement::gives_rows() const {
  return explained || Is<Select, Call>() || AnyNested(*this, std::mem_fn(&Statement::gives_rows));
}

}  // namespace orrery::internal::ast
