#include "orrery/internal/live_query.h"

#include <algorithm>
#include <set>

#include "bind/binder.h"
#include "exec/select.h"
#include "orrery/internal/fields.h"
#include "syntax/parser.h"
#include "watch/delta.h"
#include "watch/sharing.h"
#include "world/engine.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

void Visit(const Node& node, absl::FunctionRef<void(const Node&)> visit) {
  visit(node);
  for (const NodePtr& arg : node.args) Visit(*arg, visit);
}

void Visit(const BoundSelect& select, absl::FunctionRef<void(const Node&)> visit) {
  ForEachExpression(select, [&](const Node& node) { Visit(node, visit); });
}

// The query, bound to one state.
class Binding {
 public:
  Binding(const ast::Script& script, const Parameters& parameters, const Reader& world)
      : source_(script.source()),
        state_(Engine::Of(world).state()),
        bound_(Binder(state_, source_, parameters, Binder::Purpose::kRun)
                   .Statement(script.statements.front())),
        select_(std::get<BoundSelect>(bound_.body)) {
    RefuseChance(select_);
    for (const BoundSubquery& subquery : bound_.subqueries) RefuseChance(subquery.select);
    if (select_.cover.entities && !select_.grouped && !select_.distinct) {
      AddId();
      keyed_ = select_.order.empty() && select_.limit == nullptr && select_.offset == nullptr;
    }
    FindReads();
  }

  bool keyed() const { return keyed_; }

  bool HasColumnsOf(const Binding& other) const {
    return keyed_ == other.keyed_ &&
           std::equal(select_.outputs.begin(), select_.outputs.end(), other.select_.outputs.begin(),
                      other.select_.outputs.end(), [](const auto& a, const auto& b) {
                        return a.name == b.name && a.type == b.type;
                      });
  }

  // Whether the two give the same rows for a page that they share.
  bool AgreesByPage(const Binding& other) const {
    const auto same = [](const NodePtr& a, const NodePtr& b) {
      return a == nullptr || b == nullptr ? a == b : SameNode(*a, *b);
    };
    const BoundSelect& theirs = other.select_;
    return keyed_ && local_ && other.local_ && select_.cover.predicate == theirs.cover.predicate &&
           same(select_.cover.where, theirs.cover.where) &&
           std::equal(select_.values.begin(), select_.values.end(), theirs.values.begin(),
                      theirs.values.end(), same) &&
           (!reads_names_ || state_.names.Shares(other.state_.names)) &&
           side_types_ == other.side_types_ &&
           std::all_of(side_types_.begin(), side_types_.end(),
                       [&](ComponentId id) { return SharesSideStorage(state_, other.state_, id); });
  }

  void SkipPagesOf(const Binding& other) {
    select_.cover.skips = [this, &other](ArchetypeId id, std::uint32_t page) {
      return SharesPage(state_, other.state_, id, page,
                        [&](ComponentId read) { return columns_.contains(read); });
    };
  }

  Table Run(MemoryCharge& memory) const {
    // On one thread, since the others are the writer's too.
    Environment environment{state_, source_, 1, 0};
    RunSubqueries(bound_, environment);
    Table rows;
    StreamSelect(select_, environment, [&](Table part) {
      memory.Add(BytesOf(part));
      AppendTable(std::move(part), rows);
    });
    return rows;
  }

 private:
  void RefuseChance(const BoundSelect& select) const {
    const auto refuse = [&](Span span, const char* what) {
      source_.Fail(span, Reason::kInvalidStatement, what,
                   " can't be watched: it would give other rows at every revision");
    };
    if (select.sample != nullptr) refuse(select.sample->span, "SAMPLE");
    Visit(select, [&](const Node& node) {
      if (node.op == Op::kRandom) refuse(node.span, "a random number");
    });
  }

  void AddId() {
    for (const BoundSelect::Output& output : select_.outputs) {
      if (output.name != "id") continue;
      const Node& node = *select_.values[output.first];
      if (node.op == Op::kId && !node.followed && output.type.length == 0) return;
      source_.Fail(node.span, Reason::kInvalidStatement,
                   "a watch keys its rows by id, so give this column another name");
    }
    select_.outputs.insert(select_.outputs.begin(),
                           {"id", {ScalarType::kEntity}, select_.values.size()});
    select_.values.push_back(std::make_shared<const Node>(Node{
        .op = Op::kId, .lane = Lane::kEntity, .scalar = ScalarType::kEntity, .uniform = false}));
  }

  void FindReads() {
    const Catalog& catalog = *state_.catalog;
    std::set<ComponentId> side_types;
    local_ = bound_.subqueries.empty() && select_.cover.windows.empty();
    Visit(select_, [&](const Node& node) {
      local_ &= !node.followed && !node.keyed;
      reads_names_ |= node.op == Op::kName;
      if (node.op == Op::kField) columns_.insert(node.component);
      if (node.component != ComponentId::kNone &&
          (node.op == Op::kMarked || catalog[node.component].side()))
        side_types.insert(node.component);
    });
    for (const Predicate::RowTest& test : select_.cover.predicate.tests())
      side_types.insert(test.component);
    for (const ComponentId id : side_types) {
      for (const ComponentId one : catalog.Expand(catalog[id])) side_types_.insert(one);
    }
  }

  const Source source_;
  const State& state_;
  BoundStatement bound_;
  BoundSelect& select_;
  bool keyed_ = false;
  bool local_ = false;  // A row reads only its own entity.
  bool reads_names_ = false;
  std::set<ComponentId> columns_;
  std::set<ComponentId> side_types_;
};

}  // namespace

struct LiveQuery::Result {
  std::weak_ptr<Engine> view;
  Table rows;
  MemoryCharge memory;
};

LiveQuery::LiveQuery(std::string select, Parameters parameters)
    : script_(ParseScript(std::move(select))), parameters_(std::move(parameters)) {
  if (script_->statements.size() != 1 || !script_->statements.front().Is<ast::Select>() ||
      script_->statements.front().explained) {
    Fail(script_->writes ? Reason::kReadOnly : Reason::kInvalidStatement,
         "a watch takes one SELECT, and nothing else");
  }
}

void LiveQuery::Check(const Reader& world) const {
  const Binding binding(*script_, parameters_, world);
}

WatchUpdate LiveQuery::Step(const View* from, const View& to, const Stop& stop) {
  WatchUpdate update;
  update.revision = to.Revision();
  if (from != nullptr && from->Revision() == to.Revision()) return update;
  const Interrupt interrupt(stop);
  MemoryCharge memory;
  Binding now(*script_, parameters_, to);
  // A client that resumes may name a revision at which this query had no result.
  std::optional<Binding> then;
  if (from != nullptr) Catch([&] { then.emplace(*script_, parameters_, *from); }).IgnoreError();
  if (then.has_value() && !now.HasColumnsOf(*then)) then.reset();

  const bool by_page = then.has_value() && now.AgreesByPage(*then);
  std::shared_ptr<const Result> last;
  if (by_page) {
    then->SkipPagesOf(now);
  } else if (then.has_value()) {
    const std::scoped_lock lock(mutex_);
    if (last_ != nullptr && last_->view.lock() == Engine::SharedBy(*from)) last = last_;
  }
  absl::StatusOr<Table> computed;
  if (then.has_value() && last == nullptr) computed = Catch([&] { return then->Run(memory); });
  const Table* before = last != nullptr ? &last->rows : computed.ok() ? &*computed : nullptr;
  if (by_page && before != nullptr) now.SkipPagesOf(*then);

  auto result = std::make_shared<Result>();
  result->view = Engine::SharedBy(to);
  result->rows = now.Run(result->memory);
  if (before != nullptr && now.keyed()) {
    FindDelta(*before, result->rows, update);
  } else if (before == nullptr || !SameRows(*before, result->rows)) {
    update.reset = true;
    update.enter = before == nullptr ? std::move(result->rows) : result->rows;
  }
  const std::scoped_lock lock(mutex_);
  last_ = by_page || before == nullptr ? nullptr : std::move(result);
  return update;
}

void LiveQuery::Forget() {
  const std::scoped_lock lock(mutex_);
  if (last_ != nullptr && last_->view.expired()) last_.reset();
}

std::size_t BytesOf(const WatchUpdate& update) {
  return BytesOf(update.enter) + BytesOf(update.change) + update.leave.size() * sizeof(Entity);
}

}  // namespace orrery::internal
