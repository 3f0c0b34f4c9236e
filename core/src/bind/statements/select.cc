#include "bind/statements/select.h"

#include <algorithm>

#include "bind/expressions/components.h"
#include "bind/expressions/expression.h"
#include "bind/expressions/paths.h"
#include "bind/statements/cover.h"
#include "orrery/internal/text.h"
#include "storage/query/selection.h"
#include "syntax/lexer.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

// An alias can stand for thousands of values, and be repeated; this keeps keys to some 25,000.
constexpr std::size_t kCostOfKey = 1000;

// A key that is equal for expressions with the same tokens, and differs from every name.
std::string Spelling(std::string_view text) {
  std::string spelling(1, '\0');
  Lexer lexer{Source(text)};
  for (Token token; (token = lexer.Next()).kind != Token::Kind::kEnd;) {
    spelling += Cat(static_cast<int>(token.kind), " ", token.text.size(), " ", token.text);
  }
  return spelling;
}

// Clients look columns up by name, so no two columns may share a name.
void NumberRepeatedNames(std::vector<BoundSelect::Output>& outputs) {
  std::map<std::string, int> uses;
  for (BoundSelect::Output& output : outputs) {
    const std::string name = output.name;
    while (uses.contains(output.name)) output.name = Cat(name, "_", ++uses[name]);
    uses[output.name] = 1;
  }
}

// id, name, and each component that some entity in the filter has.
std::vector<Operand> BindStar(BindContext& context, const ast::Select& select, Span span,
                              Scope& scope) {
  if (const auto& filter = select.coverage.filter; filter.size() == 1) {
    if (const ComponentType* event = FindEvent(context, filter[0].component))
      return {BindEventPath(context, {.span = span}, *event, scope)};
  }
  std::vector<Operand> parts;
  ast::Expr path;
  path.kind = ast::Expr::Kind::kPath;
  path.span = span;
  for (const char* built_in : {"id", "name"}) {
    path.name = {built_in, span};
    parts.push_back(BindPath(context, path, scope));
  }
  context.inputs.ForbidReuse();
  std::set<ComponentId> held;
  const Predicate filter = BindLateFilter(context, select.coverage) == nullptr
                               ? BindFilter(context, select.coverage)
                               : Predicate();
  for (const PageRows& page : SelectRows(context.state, filter)) {
    const ArchetypeGraph::Set set = context.state.graph.Components(page.archetype);
    held.insert(set.begin(), set.end());
  }
  for (const ComponentType* type : context.state.catalog->with_side_storage()) {
    if (!type->side()) continue;
    Predicate holders = filter;
    holders.Require(type);
    if (context.state.Count(holders) > 0) held.insert(type->id);
  }
  for (const ComponentType* type : context.state.catalog->Sorted()) {
    if (!held.contains(type->id)) continue;
    Node node{.span = span, .component = type->id, .uniform = false};
    if (type->schema().fields.empty()) {
      node.op = Op::kHas;
      node.lane = Lane::kBool;
      parts.push_back({.nodes = {context.typing.Finish(node)}, .name = type->name()});
    } else {
      node.op = Op::kField;
      node.nullable = true;
      parts.push_back(FieldsOf(context, *type, {}, node));
    }
  }
  return parts;
}

// An item of GROUP BY or ORDER BY, which may be the number of a column.
std::vector<NodePtr> BindKey(BindContext& context, const ast::Expr& expr, const BoundSelect& select,
                             Scope& scope) {
  if (expr.kind != ast::Expr::Kind::kLiteral) {
    const auto item = scope.aliases->find(Spelling(context.source.Text(expr.span)));
    const bool repeated = item != scope.aliases->end() && expr.kind != ast::Expr::Kind::kPath;
    return repeated ? item->second.nodes : BindExpression(context, expr, scope).nodes;
  }
  const auto* number = expr.value.If<std::int64_t>();
  if (number == nullptr || *number < 1 || *number > std::ssize(select.outputs)) {
    context.Reject(expr.span, "a constant here must be the number of a column, from 1 to ",
                   select.outputs.size());
  }
  const BoundSelect::Output& output = select.outputs[*number - 1];
  const auto first = select.values.begin() + static_cast<std::ptrdiff_t>(output.first);
  return {first, first + output.type.elements()};
}

NodePtr ToGroupColumns(BindContext& context, const NodePtr& node, const BoundSelect& select) {
  if (node == nullptr || node->uniform) return node;
  std::optional<std::size_t> column = FindNode(context, select.keys, select.keys.size(), *node);
  if (node->op == Op::kAggregate) column = select.keys.size() + node->number;
  if (column.has_value()) {
    return context.typing.Finish({.op = Op::kGroupColumn,
                                  .lane = node->lane,
                                  .scalar = node->scalar,
                                  .span = node->span,
                                  .number = static_cast<std::uint32_t>(*column),
                                  .uniform = false,
                                  .nullable = true});
  }
  if (ReadsEntity(*node)) {
    context.Reject(node->span,
                   "this differs within a group; put it in GROUP BY or inside an aggregate");
  }
  Node rebuilt = *node;
  for (NodePtr& arg : rebuilt.args) arg = ToGroupColumns(context, arg, select);
  return context.typing.Finish(std::move(rebuilt));
}

void GroupSelect(BindContext& context, BoundSelect& select) {
  // Each key holds a buffer while rows are grouped.
  constexpr std::size_t kMostKeys = 1024;
  if (select.keys.size() > kMostKeys) {
    context.source.Fail(select.keys.back()->span, Reason::kLimitExceeded, "GROUP BY takes at most ",
                        kMostKeys, " values");
  }
  select.grouped = true;
  for (NodePtr& value : select.values) value = ToGroupColumns(context, value, select);
  select.having = ToGroupColumns(context, select.having, select);
  for (Window& window : select.cover.windows) {
    for (NodePtr& key : window.keys) key = ToGroupColumns(context, key, select);
    window.shifted = ToGroupColumns(context, window.shifted, select);
    if (!window.aggregate.has_value()) continue;
    for (NodePtr* argument : {&window.aggregate->argument, &window.aggregate->second})
      *argument = ToGroupColumns(context, *argument, select);
  }
}

}  // namespace

BoundSelect BindSelect(BindContext& context, const ast::Select& select, Scope& scope) {
  BoundSelect bound;
  scope.aggregates = &bound.aggregates;
  scope.has_windows = true;
  std::map<std::string, Operand> aliases;
  for (const ast::Select::Item& item : select.items) {
    if (item.value->kind == ast::Expr::Kind::kStar) {
      for (const Operand& part : BindStar(context, select, item.value->span, scope))
        AddOutputs(context, part, part.name, bound);
      continue;
    }
    Operand value = BindExpression(context, *item.value, scope);
    const bool path = item.value->kind == ast::Expr::Kind::kPath && !value.name.empty();
    AddOutputs(context, value,
               item.alias.has_value() ? item.alias->text
               : path                 ? value.name
                                      : Excerpt(context.source.Text(item.value->span), 200),
               bound);
    value.name.clear();
    // GROUP BY random() means the column that says random(), not a second draw.
    if (!select.group_by.empty() || !select.order_by.empty()) {
      aliases.emplace(Spelling(context.source.Text(item.value->span)), value);
    }
    if (item.alias.has_value() && !aliases.emplace(item.alias->text, value).second) {
      aliases[item.alias->text] = {};
    }
  }
  NumberRepeatedNames(bound.outputs);

  scope.aliases = &aliases;
  for (const ast::ExprPtr& expr : select.group_by) {
    for (const NodePtr& key : BindKey(context, *expr, bound, scope)) {
      context.typing.Spend(kCostOfKey + key->size, expr->span);
      if (Contains(*key, Op::kAggregate)) context.Reject(expr->span, "can't group by an aggregate");
      if (Contains(*key, Op::kWindow)) context.Reject(expr->span, "can't group by a window");
      bound.keys.push_back(key);
    }
  }
  if (select.having != nullptr) bound.having = BindCondition(context, *select.having, scope);
  if (bound.having != nullptr && Contains(*bound.having, Op::kWindow))
    context.Reject(select.having->span, "HAVING can't use a window, which is computed after it");
  const std::size_t shown = bound.values.size();
  for (const ast::Select::Order& order : select.order_by) {
    for (const NodePtr& key : BindKey(context, *order.value, bound, scope)) {
      context.typing.Spend(kCostOfKey, order.value->span);
      const std::optional<std::size_t> output = FindNode(context, bound.values, shown, *key);
      if (!output.has_value() && select.distinct) {
        context.Reject(order.value->span, "with DISTINCT, ORDER BY can use only what is selected");
      }
      bound.order.push_back(
          {output.value_or(bound.values.size()), order.descending, order.nulls_first});
      if (!output.has_value()) bound.values.push_back(key);
    }
  }
  bound.distinct = select.distinct;
  bound.limit = BindRowCount(context, select.limit);
  bound.offset = BindRowCount(context, select.offset);
  if ((bound.sample = BindRowCount(context, select.sample))) {
    scope.reads_rows = true;
    bound.sample_key = context.typing.Random(Lane::kF64, select.sample_site, 0, {});
  }
  bound.cover = BindCover(context, select.coverage, scope);
  if (!bound.keys.empty() || !bound.aggregates.empty() || bound.having != nullptr)
    GroupSelect(context, bound);
  return bound;
}

void AddOutputs(BindContext& context, const Operand& item, const std::string& name,
                BoundSelect& select) {
  auto next = item.nodes.begin();
  const std::uint32_t number = select.outputs.empty() ? 0 : select.outputs.back().item + 1;
  for (const Operand::Part& part : item.scalar() ? std::vector<Operand::Part>(1) : item.parts) {
    std::vector<NodePtr> elements(next, next + std::max(1U, part.length));
    next += std::ssize(elements);
    const ScalarType first = elements.front()->scalar;
    if (std::any_of(elements.begin(), elements.end(),
                    [&](auto& n) { return n->scalar != first; })) {
      const Lane lane = context.typing.Unify(elements, elements.front()->span);
      for (NodePtr& element : elements)
        element = context.typing.Cast(element, ScalarOf(lane), element->span);
    }
    select.outputs.push_back({part.field.empty() ? name : Cat(name, ".", part.field),
                              {elements.front()->scalar, part.length},
                              select.values.size(),
                              number,
                              part.field});
    select.values.insert(select.values.end(), elements.begin(), elements.end());
  }
}

BoundSelect BindSelect(BindContext& context, const ast::Select& select) {
  Scope scope;
  return BindSelect(context, select, scope);
}

}  // namespace orrery::internal
