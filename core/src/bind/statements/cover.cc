#include "bind/statements/cover.h"

#include <algorithm>

#include "bind/expressions/components.h"
#include "bind/expressions/expression.h"
#include "eval/kernels.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

// If the statement covers events, says so in the cover.
void CoverEvents(BindContext& context, const ast::Coverage& coverage, Scope& scope, Cover& cover) {
  bool filters_entities = coverage.filter.size() > 1;
  for (const ast::FilterWord& word : coverage.filter) {
    const ComponentType* type = FindEvent(context, word.component);
    type != nullptr ? NoteEventsRead(context, *type, word.component.span, scope)
                    : void(filters_entities = true);
  }
  if (scope.event == nullptr) return;
  const std::string& name = scope.event->name();
  if (scope.reads_entity || filters_entities) {
    context.Reject(
        scope.event_span, name,
        " is an event, and this also covers entities; reach those from the event with ->, or the "
        "events with a subquery, as in WHERE id IN (SELECT ",
        name, ".field)");
  }
  cover.entities = true;
  cover.event = scope.event->id;
  context.inputs.NoteEvents(cover.event);
}

void WarnOfDrawsForEachRow(BindContext& context, const Node& condition) {
  if (condition.op == Op::kAnd) {
    for (const NodePtr& term : condition.args) WarnOfDrawsForEachRow(context, *term);
  }
  for (std::size_t i = 0; condition.kernel == kernels::Equal && context.inlined == nullptr && i < 2;
       ++i) {
    const Node& drawn = *condition.args[i];
    if (drawn.op != Op::kCorrelated ||
        context.subqueries[drawn.number].use != BoundSubquery::Use::kPick ||
        condition.args[1 - i]->op != Op::kId)
      continue;
    context.warnings.Add(
        warning::kDrawForEachRow,
        "this pick is drawn anew for each row, so none, one or several will match; draw "
        "once, as in LET $e = pick(...), and compare with $e",
        context.source, drawn.span);
  }
}

}  // namespace

Predicate BindFilter(BindContext& context, const ast::Coverage& coverage) {
  Predicate predicate;
  for (const ast::FilterWord& word : coverage.filter) {
    word.op == FilterOp::kHas ? predicate.Require(UnlessStandIn(
                                    ResolveType(context, word.component, TypeRole::kComponent)))
                              : predicate.Push(word.op);
  }
  return predicate;
}

NodePtr BindLateFilter(BindContext& context, const ast::Coverage& coverage) {
  const auto is_late = [&](const ast::FilterWord& word) {
    return LateDiscriminant(context, word.component) != nullptr;
  };
  if (std::ranges::none_of(coverage.filter, is_late)) return nullptr;
  std::vector<NodePtr> stack;
  for (const auto& [op, name] : coverage.filter) {
    if (op == FilterOp::kHas) {
      const NodePtr late = LateDiscriminant(context, name);
      stack.push_back(HasComponent(context,
                                   late != nullptr
                                       ? ResolveFamily(context, name)
                                       : ResolveType(context, name, TypeRole::kComponent),
                                   late, name.span));
      continue;
    }
    const NodePtr right = stack.back();
    if (op != FilterOp::kNot) stack.pop_back();
    NodePtr& left = stack.back();
    left = op == FilterOp::kNot ? context.typing.Not(right, right->span)
           : op == FilterOp::kXor
               ? context.typing.Compare("!=", left, right, right->span)
               : context.typing.Junction(op == FilterOp::kAnd ? Op::kAnd : Op::kOr, {left, right},
                                         right->span);
  }
  return context.typing.Junction(Op::kAnd, stack, stack.front()->span);
}

Cover BindCover(BindContext& context, const ast::Coverage& coverage, Scope& scope) {
  scope.aggregates = nullptr;
  scope.aliases = nullptr;
  scope.has_index = false;
  scope.has_windows = false;
  Cover cover;
  cover.windows = std::move(scope.windows);
  const NodePtr where =
      coverage.where == nullptr ? nullptr : BindCondition(context, *coverage.where, scope);
  CoverEvents(context, coverage, scope, cover);
  if (cover.of_events()) {
    cover.where = where;
    return cover;
  }
  std::vector<NodePtr> terms;
  if (coverage.entity != nullptr) {
    const Span span = coverage.entity->span;
    const NodePtr named =
        context.typing.Variable(context.named_entity.value(), ScalarType::kEntity, span);
    terms.push_back(context.typing.Compare("=", context.typing.Id(span), named, span));
  }
  if (const NodePtr late = BindLateFilter(context, coverage)) {
    terms.push_back(late);
  } else {
    cover.predicate = BindFilter(context, coverage);
  }
  terms.insert(terms.end(), scope.conditions.begin(), scope.conditions.end());
  if (where != nullptr) WarnOfDrawsForEachRow(context, *terms.emplace_back(where));
  if (!terms.empty()) cover.where = context.typing.Junction(Op::kAnd, terms, terms.back()->span);
  for (const ComponentId id : scope.required) {
    cover.predicate.Require(id == ComponentId::kNone ? nullptr : &(*context.state.catalog)[id]);
  }
  const auto is_named = [&](ComponentId id) {
    return std::ranges::any_of(coverage.filter, [&](const ast::FilterWord& word) {
      return word.component.text == (*context.state.catalog)[id].name();
    });
  };
  if (!scope.required.contains(ComponentId::kNone) &&
      !std::ranges::all_of(scope.required, is_named)) {
    cover.implied.assign(scope.required.begin(), scope.required.end());
    // Count a component after WITH only if it is alone. Several may be meant to match no entity.
    if (cover.implied.size() == 1 && coverage.filter.size() == 1) {
      const ComponentType* listed = context.state.catalog->Find(coverage.filter[0].component.text);
      if (listed != nullptr) cover.implied.insert(cover.implied.begin(), listed->id);
    }
    if (cover.implied.size() == 1) cover.implied.clear();
    cover.last_implied = scope.last_required;
  }
  cover.entities = scope.reads_rows || !coverage.filter.empty();
  return cover;
}

}  // namespace orrery::internal
