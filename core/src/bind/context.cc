#include "bind/context.h"

namespace orrery::internal {

void CheckArguments(const BindContext& context, const ast::Expr& call, std::size_t least,
                    std::size_t most) {
  const std::size_t given = call.args.size();
  if (given >= least && given <= most) return;
  context.Reject(
      call.span, call.name.text, "() takes ", least, most > least ? Cat(" to ", most) : "",
      most == 1 ? " argument" : " arguments", ", not ", given,
      call.name.text == "min" || call.name.text == "max" ? "; least() and greatest() compare values"
                                                         : "");
}

void NoteEventsRead(const BindContext& context, const ComponentType& type, Span span,
                    Scope& scope) {
  if (scope.no_rows != nullptr || context.in_initializer) {
    context.Reject(span, "there is no event to read here; use a subquery, or FOR EACH $e IN ",
                   type.name());
  }
  if (scope.event != nullptr && scope.event != &type) {
    context.Reject(span, "this covers the events ", scope.event->name(), ", so it can read ",
                   type.name(), " only in a subquery");
  }
  scope.event = &type;
  scope.event_span = span;
}

void NoteRowsRead(const BindContext& context, Scope& scope, Span span) {
  if (scope.no_rows != nullptr)
    context.Reject(span, "there is no entity to read here: ", scope.no_rows);
  scope.reads_rows = true;
}

void NoteEntitiesRead(const BindContext& context, Scope& scope, Span span) {
  NoteRowsRead(context, scope, span);
  scope.reads_entity = true;
}

std::optional<std::size_t> FindNode(BindContext& context, const std::vector<NodePtr>& nodes,
                                    std::size_t count, const Node& node) {
  for (std::size_t i = 0; i < count; ++i) {
    context.typing.Spend(nodes[i]->size == node.size ? node.size : 1, node.span);
    if (SameNode(*nodes[i], node)) return i;
  }
  return std::nullopt;
}

}  // namespace orrery::internal
