// Reads of a program's variables, and the variables' types.

#pragma once

#include "bind/context.h"

namespace orrery::internal {

Operand BindVariable(BindContext& context, const ast::Expr& expr, Scope& scope);
Operand BindMember(BindContext& context, const ast::Expr& expr, Scope& scope);
VariableType VariableTypeOf(BindContext& context, const ast::Declaration& declaration);
VariableType VariableTypeOf(BindContext& context, Operand& value, const ast::Name& variable);
Operand ConvertToVariable(BindContext& context, const Operand& value, const VariableType& type,
                          const std::string& target, Span span);

}  // namespace orrery::internal
