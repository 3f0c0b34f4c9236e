#include "syntax/ast.h"

#include <algorithm>

namespace orrery::internal::ast {
namespace {

bool AnyNested(const Statement& statement, bool (Statement::*test)() const) {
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

bool Statement::writes() const {
  if (explained || Is<Select, Require, Jump>()) return false;
  if (const auto* let = std::get_if<Let>(&body)) return let->spawn != nullptr;
  if (const auto* update = std::get_if<Update>(&body)) {
    return std::ranges::any_of(update->assignments, [](const Update::Assignment& assignment) {
      return RootOf(*assignment.target).kind != Expr::Kind::kVariable;
    });
  }
  return !Is<If, Repeat, ForEach>() || AnyNested(*this, &Statement::writes);
}

bool Statement::gives_rows() const {
  return explained || Is<Select, Call>() || AnyNested(*this, &Statement::gives_rows);
}

}  // namespace orrery::internal::ast
