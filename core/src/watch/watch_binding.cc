#include "watch/watch_binding.h"

namespace orrery::internal {
namespace {

void VisitTree(const Node& node, absl::FunctionRef<void(const Node&)> visit) {
  visit(node);
  for (const NodePtr& arg : node.args) VisitTree(*arg, visit);
}

void RefuseChance(const BoundSelect& select, const Source& source) {
  const auto refuse = [&](Span span, const char* what) {
    source.Fail(span, Reason::kInvalidStatement, what,
                " can't be watched: it would give other rows at every revision");
  };
  if (select.sample != nullptr) refuse(select.sample->span, "SAMPLE");
  VisitNodes(select, [&](const Node& node) {
    if (node.op == Node::Op::kRandom) refuse(node.span, "a random number");
  });
}

void AddId(BoundSelect& select, const Source& source) {
  for (const BoundSelect::Output& output : select.outputs) {
    if (output.name != "id") continue;
    const Node& node = *select.values[output.first];
    if (node.op == Node::Op::kId && !node.followed && output.type.length == 0) return;
    source.Fail(node.span, Reason::kInvalidStatement,
                "a watch keys its rows by id, so give this column another name");
  }
  select.outputs.insert(select.outputs.begin(),
                        {"id", {ScalarType::kEntity}, select.values.size()});
  select.values.push_back(std::make_shared<const Node>(Node{.op = Node::Op::kId,
                                                            .lane = Lane::kEntity,
                                                            .scalar = ScalarType::kEntity,
                                                            .uniform = false}));
}

void AddRevision(BoundSelect& select) {
  select.outputs.push_back({"", {ScalarType::kU64}, select.values.size()});
  select.values.push_back(std::make_shared<const Node>(Node{.op = Node::Op::kEventRevision,
                                                            .lane = Lane::kUInt,
                                                            .scalar = ScalarType::kU64,
                                                            .component = select.cover.event,
                                                            .uniform = false}));
}

// Whether the node's value may differ between the commit of an event and the step that delivers it.
bool ReadsWorld(const Node& node, const Inputs& inputs) {
  using enum Node::Op;
  if (node.op == kInput) {
    const Input::Kind kind = inputs.slots[node.number].kind;
    return kind != Input::Kind::kParameter && kind != Input::Kind::kCaller;
  }
  return node.followed || node.relation != nullptr || node.op == kResource;
}

void ExpectEachEventAlone(const BoundStatement& watch, const Inputs& inputs, const Source& source) {
  const auto& select = std::get<BoundSelect>(watch.body);
  const auto refuse = [&](Span span) {
    source.Fail(span, Reason::kInvalidStatement,
                "a watch of events reads only the event, parameters and caller(), since the world "
                "may have changed by the time that it gets one; give the event a field for this");
  };
  if (!watch.subqueries.empty()) refuse(watch.subqueries.front().span);
  VisitNodes(select, [&](const Node& node) {
    if (ReadsWorld(node, inputs)) refuse(node.span);
  });
  if (select.grouped || select.distinct || !select.order.empty() || select.limit != nullptr ||
      select.offset != nullptr || !select.cover.windows.empty()) {
    Fail(Reason::kInvalidStatement,
         "a watch of events gets each once and in order, so it takes WHERE and no other clause, "
         "aggregate or window; to count events, have a system add them to a resource");
  }
}

}  // namespace

void VisitNodes(const BoundSelect& select, absl::FunctionRef<void(const Node&)> visit) {
  ForEachExpression(select, [&](const Node& node) { VisitTree(node, visit); });
}

bool RowsAreEntities(const BoundSelect& select) {
  return select.cover.entities && !select.cover.of_events() && !select.grouped && !select.distinct;
}

BoundStatement BindWatch(Binder& binder, const ast::Script& script) {
  BoundStatement bound = binder.Statement(script.statements.front());
  auto& select = std::get<BoundSelect>(bound.body);
  RefuseChance(select, script.source());
  for (const BoundSubquery& subquery : bound.subqueries)
    RefuseChance(subquery.select, script.source());
  if (RowsAreEntities(select)) AddId(select, script.source());
  if (select.cover.of_events()) AddRevision(select);
  return bound;
}

void ExpectWatchable(const BoundStatement& watch, const Inputs& inputs, const Source& source) {
  if (std::get<BoundSelect>(watch.body).cover.of_events())
    return ExpectEachEventAlone(watch, inputs, source);
  for (const BoundSubquery& subquery : watch.subqueries) {
    if (!subquery.select.cover.of_events()) continue;
    source.Fail(
        subquery.span, Reason::kInvalidStatement,
        "a watch passes over revisions, so this would miss events; watch them by themselves");
  }
}

}  // namespace orrery::internal
