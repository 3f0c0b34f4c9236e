#include <algorithm>

#include "bind/binder.h"
#include "eval/kernels.h"
#include "orrery/internal/text.h"
#include "storage/query/selection.h"
#include "syntax/lexer.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

// An alias can stand for thousands of values, and be repeated; this keeps keys to some 25,000.
constexpr std::size_t kCostOfKey = 1000;

// The same for expressions with the same tokens, and unlike any name.
std::string Spelling(std::string_view text) {
  std::string spelling(1, '\0');
  Lexer lexer{Source(text)};
  for (Token token; (token = lexer.Next()).kind != Token::Kind::kEnd;) {
    spelling += Cat(static_cast<int>(token.kind), " ", token.text.size(), " ", token.text);
  }
  return spelling;
}

// Programs look columns up by name, so no two may share one.
void NumberRepeatedNames(std::vector<BoundSelect::Output>& outputs) {
  std::map<std::string, int> uses;
  for (BoundSelect::Output& output : outputs) {
    const std::string name = output.name;
    while (uses.contains(output.name)) output.name = Cat(name, "_", ++uses[name]);
    uses[output.name] = 1;
  }
}

}  // namespace

// Where an equal node is among the first `count`.
std::optional<std::size_t> Binder::FindNode(const std::vector<NodePtr>& nodes, std::size_t count,
                                            const Node& node) {
  for (std::size_t i = 0; i < count; ++i) {
    typing_.Spend(nodes[i]->size == node.size ? node.size : 1, node.span);
    if (SameNode(*nodes[i], node)) return i;
  }
  return std::nullopt;
}

BoundSelect Binder::Select(const ast::Select& select, Scope& scope) {
  BoundSelect bound;
  scope.aggregates = &bound.aggregates;
  scope.has_windows = true;
  std::map<std::string, Operand> aliases;
  for (const ast::Select::Item& item : select.items) {
    if (item.value->kind == ast::Expr::Kind::kStar) {
      for (const Operand& part : Star(select, item.value->span, scope))
        AddOutputs(part, part.name, bound);
      continue;
    }
    Operand value = Bind(*item.value, scope);
    const bool path = item.value->kind == ast::Expr::Kind::kPath && !value.name.empty();
    AddOutputs(value,
               item.alias.has_value() ? item.alias->text
               : path                 ? value.name
                                      : Excerpt(source_.Text(item.value->span), 200),
               bound);
    value.name.clear();
    // GROUP BY random() means the column that says random(), not a second draw.
    if (!select.group_by.empty() || !select.order_by.empty()) {
      aliases.emplace(Spelling(source_.Text(item.value->span)), value);
    }
    if (item.alias.has_value() && !aliases.emplace(item.alias->text, value).second) {
      aliases[item.alias->text] = {};
    }
  }
  NumberRepeatedNames(bound.outputs);

  scope.aliases = &aliases;
  for (const ast::ExprPtr& expr : select.group_by) {
    for (const NodePtr& key : Key(*expr, bound, scope)) {
      typing_.Spend(kCostOfKey + key->size, expr->span);
      if (Contains(*key, Op::kAggregate)) Reject(expr->span, "can't group by an aggregate");
      if (Contains(*key, Op::kWindow)) Reject(expr->span, "can't group by a window");
      bound.keys.push_back(key);
    }
  }
  if (select.having != nullptr) bound.having = Condition(*select.having, scope);
  if (bound.having != nullptr && Contains(*bound.having, Op::kWindow))
    Reject(select.having->span, "HAVING can't use a window, which is worked out after it");
  const std::size_t shown = bound.values.size();
  for (const ast::Select::Order& order : select.order_by) {
    for (const NodePtr& key : Key(*order.value, bound, scope)) {
      typing_.Spend(kCostOfKey, order.value->span);
      const std::optional<std::size_t> output = FindNode(bound.values, shown, *key);
      if (!output.has_value() && select.distinct) {
        Reject(order.value->span, "with DISTINCT, ORDER BY can use only what is selected");
      }
      bound.order.push_back(
          {output.value_or(bound.values.size()), order.descending, order.nulls_first});
      if (!output.has_value()) bound.values.push_back(key);
    }
  }
  bound.distinct = select.distinct;
  bound.limit = RowCount(select.limit);
  bound.offset = RowCount(select.offset);
  if ((bound.sample = RowCount(select.sample))) {
    scope.reads_rows = true;
    bound.sample_key = typing_.Random(Lane::kF64, select.sample_site, 0, {});
  }
  bound.cover = Covering(select.coverage, scope);
  if (!bound.keys.empty() || !bound.aggregates.empty() || bound.having != nullptr) Group(bound);
  return bound;
}

// id, name, and each component that some entity in the filter has.
std::vector<Operand> Binder::Star(const ast::Select& select, Span span, Scope& scope) {
  if (const auto& filter = select.coverage.filter; filter.size() == 1) {
    if (const ComponentType* event = EventNamed(filter[0].component))
      return {EventPath({.span = span}, *event, scope)};
  }
  std::vector<Operand> parts;
  ast::Expr path;
  path.kind = ast::Expr::Kind::kPath;
  path.span = span;
  for (const char* built_in : {"id", "name"}) {
    path.name = {built_in, span};
    parts.push_back(Path(path, scope));
  }
  inputs_.ForbidReuse();
  std::set<ComponentId> held;
  const Predicate filter =
      LateFilter(select.coverage) == nullptr ? Filter(select.coverage) : Predicate();
  for (const PageRows& page : SelectRows(state_, filter)) {
    const ArchetypeGraph::Set set = state_.graph.Components(page.archetype);
    held.insert(set.begin(), set.end());
  }
  for (const ComponentType* type : state_.catalog->with_side_storage()) {
    if (!type->side()) continue;
    Predicate holders = filter;
    holders.Require(type);
    if (state_.Count(holders) > 0) held.insert(type->id);
  }
  for (const ComponentType* type : state_.catalog->Sorted()) {
    if (!held.contains(type->id)) continue;
    Node node{.span = span, .component = type->id, .uniform = false};
    if (type->schema().fields.empty()) {
      node.op = Op::kHas;
      node.lane = Lane::kBool;
      parts.push_back({.nodes = {typing_.Finish(node)}, .name = type->name()});
    } else {
      node.op = Op::kField;
      node.nullable = true;
      parts.push_back(Fields(*type, {}, node));
    }
  }
  return parts;
}

void Binder::AddOutputs(const Operand& item, const std::string& name, BoundSelect& select) {
  auto next = item.nodes.begin();
  const std::uint32_t number = select.outputs.empty() ? 0 : select.outputs.back().item + 1;
  for (const Operand::Part& part : item.scalar() ? std::vector<Operand::Part>(1) : item.parts) {
    std::vector<NodePtr> elements(next, next + std::max(1U, part.length));
    next += std::ssize(elements);
    const ScalarType first = elements.front()->scalar;
    if (std::any_of(elements.begin(), elements.end(),
                    [&](auto& n) { return n->scalar != first; })) {
      const Lane lane = typing_.Unify(elements, elements.front()->span);
      for (NodePtr& element : elements)
        element = typing_.Cast(element, ScalarOf(lane), element->span);
    }
    select.outputs.push_back({part.field.empty() ? name : Cat(name, ".", part.field),
                              {elements.front()->scalar, part.length},
                              select.values.size(),
                              number,
                              part.field});
    select.values.insert(select.values.end(), elements.begin(), elements.end());
  }
}

// An item of GROUP BY or ORDER BY, which may be the number of a column.
std::vector<NodePtr> Binder::Key(const ast::Expr& expr, const BoundSelect& select, Scope& scope) {
  if (expr.kind != ast::Expr::Kind::kLiteral) {
    const auto item = scope.aliases->find(Spelling(source_.Text(expr.span)));
    const bool repeated = item != scope.aliases->end() && expr.kind != ast::Expr::Kind::kPath;
    return repeated ? item->second.nodes : Bind(expr, scope).nodes;
  }
  const auto* number = expr.value.If<std::int64_t>();
  if (number == nullptr || *number < 1 || *number > std::ssize(select.outputs)) {
    Reject(expr.span, "a constant here must be the number of a column, from 1 to ",
           select.outputs.size());
  }
  const BoundSelect::Output& output = select.outputs[*number - 1];
  const auto first = select.values.begin() + static_cast<std::ptrdiff_t>(output.first);
  return {first, first + output.type.elements()};
}

void Binder::Group(BoundSelect& select) {
  // Each key holds a buffer while rows are grouped.
  constexpr std::size_t kMostKeys = 1024;
  if (select.keys.size() > kMostKeys) {
    source_.Fail(select.keys.back()->span, Reason::kLimitExceeded, "GROUP BY takes at most ",
                 kMostKeys, " values");
  }
  select.grouped = true;
  for (NodePtr& value : select.values) value = ToGroupColumns(value, select);
  select.having = ToGroupColumns(select.having, select);
  for (Window& window : select.cover.windows) {
    for (NodePtr& key : window.keys) key = ToGroupColumns(key, select);
    window.shifted = ToGroupColumns(window.shifted, select);
    if (!window.aggregate.has_value()) continue;
    for (NodePtr* argument : {&window.aggregate->argument, &window.aggregate->second})
      *argument = ToGroupColumns(*argument, select);
  }
}

NodePtr Binder::ToGroupColumns(const NodePtr& node, const BoundSelect& select) {
  if (node == nullptr || node->uniform) return node;
  std::optional<std::size_t> column = FindNode(select.keys, select.keys.size(), *node);
  if (node->op == Op::kAggregate) column = select.keys.size() + node->number;
  if (column.has_value()) {
    return typing_.Finish({.op = Op::kGroupColumn,
                           .lane = node->lane,
                           .scalar = node->scalar,
                           .span = node->span,
                           .number = static_cast<std::uint32_t>(*column),
                           .uniform = false,
                           .nullable = true});
  }
  if (ReadsEntity(*node)) {
    Reject(node->span, "this differs within a group; put it in GROUP BY or inside an aggregate");
  }
  Node rebuilt = *node;
  for (NodePtr& arg : rebuilt.args) arg = ToGroupColumns(arg, select);
  return typing_.Finish(std::move(rebuilt));
}

NodePtr Binder::RowCount(const ast::ExprPtr& expr) {
  Scope scope{.no_rows = "a number of rows is worked out once"};
  return expr == nullptr ? nullptr : typing_.Integer(Scalar(*expr, scope));
}

Predicate Binder::Filter(const ast::Coverage& coverage) {
  Predicate predicate;
  for (const ast::FilterWord& word : coverage.filter) {
    word.op == FilterOp::kHas
        ? predicate.Require(UnlessStandIn(TypeNamed(word.component, TypeRole::kComponent)))
        : predicate.Push(word.op);
  }
  return predicate;
}

NodePtr Binder::LateFilter(const ast::Coverage& coverage) {
  const auto is_late = [&](const ast::FilterWord& word) {
    return LateDiscriminant(word.component) != nullptr;
  };
  if (std::ranges::none_of(coverage.filter, is_late)) return nullptr;
  std::vector<NodePtr> stack;
  for (const auto& [op, name] : coverage.filter) {
    if (op == FilterOp::kHas) {
      const NodePtr late = LateDiscriminant(name);
      stack.push_back(
          Has(late != nullptr ? FamilyNamed(name) : TypeNamed(name, TypeRole::kComponent), late,
              name.span));
      continue;
    }
    const NodePtr right = stack.back();
    if (op != FilterOp::kNot) stack.pop_back();
    NodePtr& left = stack.back();
    left = op == FilterOp::kNot   ? typing_.Not(right, right->span)
           : op == FilterOp::kXor ? typing_.Compare("!=", left, right, right->span)
                                  : typing_.Junction(op == FilterOp::kAnd ? Op::kAnd : Op::kOr,
                                                     {left, right}, right->span);
  }
  return typing_.Junction(Op::kAnd, stack, stack.front()->span);
}

void Binder::WarnOfDrawsForEachRow(const Node& condition) {
  if (condition.op == Op::kAnd) {
    for (const NodePtr& term : condition.args) WarnOfDrawsForEachRow(*term);
  }
  for (std::size_t i = 0; condition.kernel == kernels::Equal && inlined_ == nullptr && i < 2; ++i) {
    const Node& drawn = *condition.args[i];
    if (drawn.op != Op::kCorrelated || subqueries_[drawn.number].use != BoundSubquery::Use::kPick ||
        condition.args[1 - i]->op != Op::kId)
      continue;
    warnings_.Add(warning::kDrawForEachRow,
                  "this pick is drawn anew for each row, so none, one or several will match; draw "
                  "once, as in LET $e = pick(...), and compare with $e",
                  source_, drawn.span);
  }
}

// Comes last, when the scope knows all that the statement reads.
Cover Binder::Covering(const ast::Coverage& coverage, Scope& scope) {
  scope.aggregates = nullptr;
  scope.aliases = nullptr;
  scope.has_index = false;
  scope.has_windows = false;
  Cover cover;
  cover.windows = std::move(scope.windows);
  const NodePtr where = coverage.where == nullptr ? nullptr : Condition(*coverage.where, scope);
  CoverEvents(coverage, scope, cover);
  if (cover.of_events()) {
    cover.where = where;
    return cover;
  }
  std::vector<NodePtr> terms;
  if (coverage.entity != nullptr) {
    const Span span = coverage.entity->span;
    const NodePtr named = typing_.Variable(named_entity_.value(), ScalarType::kEntity, span);
    terms.push_back(typing_.Compare("=", typing_.Id(span), named, span));
  }
  if (const NodePtr late = LateFilter(coverage)) {
    terms.push_back(late);
  } else {
    cover.predicate = Filter(coverage);
  }
  terms.insert(terms.end(), scope.conditions.begin(), scope.conditions.end());
  if (where != nullptr) WarnOfDrawsForEachRow(*terms.emplace_back(where));
  if (!terms.empty()) cover.where = typing_.Junction(Op::kAnd, terms, terms.back()->span);
  for (const ComponentId id : scope.required) {
    cover.predicate.Require(id == ComponentId::kNone ? nullptr : &(*state_.catalog)[id]);
  }
  const auto is_named = [&](ComponentId id) {
    return std::ranges::any_of(coverage.filter, [&](const ast::FilterWord& word) {
      return word.component.text == (*state_.catalog)[id].name();
    });
  };
  if (!scope.required.contains(ComponentId::kNone) &&
      !std::ranges::all_of(scope.required, is_named)) {
    cover.implied.assign(scope.required.begin(), scope.required.end());
    // Among several after WITH, none may go with the others for good reasons.
    if (cover.implied.size() == 1 && coverage.filter.size() == 1) {
      const ComponentType* listed = state_.catalog->Find(coverage.filter[0].component.text);
      if (listed != nullptr) cover.implied.insert(cover.implied.begin(), listed->id);
    }
    if (cover.implied.size() == 1) cover.implied.clear();
    cover.last_implied = scope.last_required;
  }
  cover.entities = scope.reads_rows || !coverage.filter.empty();
  return cover;
}

}  // namespace orrery::internal
