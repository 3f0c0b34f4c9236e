// Statements whose rows are events, and EMIT.

#include "bind/binder.h"

namespace orrery::internal {

const ComponentType* Binder::EventNamed(const ast::Name& name) const {
  const ComponentType* type = state_.catalog->Find(name.text);
  return type != nullptr && type->event && name.isotope == nullptr ? type : nullptr;
}

void Binder::ReadEvents(const ComponentType& type, Span span, Scope& scope) const {
  if (scope.no_rows != nullptr || in_initializer_) {
    Reject(span, "there is no event to read here; use a subquery, or FOR EACH $e IN ", type.name());
  }
  if (scope.event != nullptr && scope.event != &type) {
    Reject(span, "this covers the events ", scope.event->name(), ", so it can read ", type.name(),
           " only in a subquery");
  }
  scope.event = &type;
  scope.event_span = span;
}

Operand Binder::EventPath(const ast::Expr& path, const ComponentType& type, Scope& scope) {
  if (!path.args.empty() || path.optional)
    Reject(path.span, type.name(), " is an event, which no entity has");
  ReadEvents(type, path.span, scope);
  if (type.schema().fields.empty() && path.field.text.empty())
    return {.nodes = {typing_.Constant(true, path.span, false)}, .name = type.name()};
  return Fields(type, path.field,
                {.op = Node::Op::kEvent,
                 .span = path.span,
                 .component = type.id,
                 .uniform = false,
                 .nullable = path.outer > 0});
}

void Binder::CoverEvents(const ast::Coverage& coverage, Scope& scope, Cover& cover) {
  bool filters_entities = coverage.filter.size() > 1;
  for (const ast::FilterWord& word : coverage.filter) {
    const ComponentType* type = EventNamed(word.component);
    type != nullptr ? ReadEvents(*type, word.component.span, scope) : void(filters_entities = true);
  }
  if (scope.event == nullptr) return;
  const std::string& name = scope.event->name();
  if (scope.reads_entity || filters_entities) {
    Reject(
        scope.event_span, name,
        " is an event, and this also covers entities; reach those from the event with ->, or the "
        "events with a subquery, as in WHERE id IN (SELECT ",
        name, ".field)");
  }
  cover.entities = true;
  cover.event = scope.event->id;
  inputs_.NoteEvents(cover.event);
}

BoundEmit Binder::Body(const ast::Emit& emit) {
  Scope scope{.no_rows = emit.for_each.has_value() ? nullptr
                         : variables_ != nullptr
                             ? "name one, as in $a->Position, or end the EMIT with FOR EACH"
                             : "add FOR EACH to emit one for each",
              .has_windows = true};
  BoundEmit bound;
  bound.events = Initializers({&emit.event, 1}, scope, TypeRole::kEvent);
  if (emit.for_each.has_value()) {
    scope.reads_rows = true;
    bound.cover = Covering(*emit.for_each, scope);
  }
  return bound;
}

BoundStatement Binder::Events(const ast::Select& select, VariableType& type) {
  const ast::Name& name = select.items[0].value->name;
  const ComponentType& event = TypeNamed(name, TypeRole::kEvent);
  BoundSelect bound = Select(select);
  if (bound.grouped) Reject(name.span, "FOR EACH visits events, and not groups of them");
  type = event.schema().fields.empty() ? VariableType{{}, {ScalarType::kBool}}
                                       : TypeOf(ast::Declaration{.name = name, .component = name});
  return {std::move(bound), std::exchange(subqueries_, {})};
}

}  // namespace orrery::internal
