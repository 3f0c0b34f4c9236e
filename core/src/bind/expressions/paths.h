// Names in expressions: components, their fields and elements, resources, events and the built-in
// values.

#pragma once

#include "bind/context.h"

namespace orrery::internal {

Operand BindEventPath(BindContext& context, const ast::Expr& path, const ComponentType& type,
                      Scope& scope);

// An alias, or id, name, tick, dt or index. Empty for any other name.
std::optional<Operand> BindBuiltIn(BindContext& context, const ast::Expr& path, Scope& scope,
                                   const NodePtr& through);

Operand BindPath(BindContext& context, const ast::Expr& path, Scope& scope);

// The named field, or the fields of the named nested struct, or all fields if the name is empty.
Operand FieldsOf(BindContext& context, const ComponentType& type, const ast::Name& field,
                 Node prototype);

// The result is a constant that is in range, or else a node that checks the range. With `pins`, a
// parameter counts as a constant.
NodePtr BindIndex(BindContext& context, const ast::Expr& expr, const Operand& array,
                  Span array_span, Scope& scope, bool pins = true);

Operand BindElement(BindContext& context, const ast::Expr& expr, Scope& scope);

}  // namespace orrery::internal
