// Resolves the names of components and isotopes, and binds the functions that test for a component.

#pragma once

#include "bind/context.h"

namespace orrery::internal {

// An isotope that was never written gets a stand-in, which has the id of its family.
const ComponentType& ResolveType(BindContext& context, const ast::Name& name, TypeRole role);

// In a program, the discriminant of an isotope that can be resolved only at run time, because the
// discriminant varies or the isotope doesn't exist yet. Otherwise null.
NodePtr LateDiscriminant(BindContext& context, const ast::Name& name);

// Whether the row has the component. The discriminant is null for a type that is not an isotope.
NodePtr HasComponent(BindContext& context, const ComponentType& type, const NodePtr& discriminant,
                     Span span);

// Fails unless the name is that of an ISOTOPE component.
const ComponentType& ResolveFamily(const BindContext& context, const ast::Name& name);

Target TargetFor(const ComponentType& type);

// Makes `node` read the component of a path, whose discriminant may differ by row.
const ComponentType& ResolvePathComponent(BindContext& context, const ast::Expr& path,
                                          const NodePtr& through, Scope& scope, Node& node);

// has(), added(), changed() and removed().
NodePtr BindComponentTest(BindContext& context, const ast::Expr& call, FilterOp op, Scope& scope);

// Null unless the name is an event's.
const ComponentType* FindEvent(const BindContext& context, const ast::Name& name);

inline const ComponentType* UnlessStandIn(const ComponentType& type) {
  return type.id == type.family ? nullptr : &type;
}

}  // namespace orrery::internal
