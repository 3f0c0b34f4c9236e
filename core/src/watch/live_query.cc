#include "orrery/internal/live_query.h"

#include <algorithm>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/container/inlined_vector.h"

#include "bind/binder.h"
#include "exec/query/select.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/players.h"
#include "plan/prepared_script.h"
#include "syntax/parser.h"
#include "watch/delta.h"
#include "watch/sharing.h"
#include "watch/watch_binding.h"
#include "world/engine.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

Environment EnvironmentOf(const State& state, const ast::Script& script,
                          const std::optional<std::string>& player) {
  // Use one thread, since the world's writer needs the same worker threads.
  Environment environment{state, script.source(), 1, 0};
  environment.caller = player.has_value() ? &*player : nullptr;
  return environment;
}

const BoundSelect& SelectOf(const Plan& plan) { return std::get<BoundSelect>(plan.statement.body); }

bool HaveSameOutputs(const BoundSelect& a, const BoundSelect& b) {
  return std::ranges::equal(a.outputs, b.outputs, [](const auto& x, const auto& y) {
    return x.name == y.name && x.type == y.type;
  });
}

// The query, with its inputs from one state.
class Binding {
 public:
  Binding(const PreparedScript& script, const Parameters& parameters,
          const std::optional<std::string>& player, const Reader& world)
      : state_(Engine::Of(world).state()),
        granted_at_(
            player.has_value()
                ? ExpectGranted(
                      world, std::get<ast::Call>(script.syntax().statements[0].body).routine.text)
                : 0),
        environment_(EnvironmentOf(state_, script.syntax(), player)),
        plan_(script.PlanFor(
            0, parameters, environment_, [](const Plan&) { return true; },
            [&](const Binder::Options& options) {
              Plan plan = MakePlan(environment_, options, [&](Binder& binder) {
                return BindWatch(binder, script.syntax());
              });
              ExpectWatchable(plan.statement, plan.inputs, environment_.source);
              return plan;
            })),
        select_(SelectOf(*plan_)),
        keyed_(RowsAreEntities(select_) && select_.order.empty() && select_.limit == nullptr &&
               select_.offset == nullptr) {
    if (keyed_) FindReads();
  }

  const std::shared_ptr<const Plan>& plan() const { return plan_; }
  bool keyed() const { return keyed_; }
  bool of_events() const { return select_.cover.of_events(); }

  bool HasColumnsOf(const Binding& other) const {
    return keyed_ == other.keyed_ && of_events() == other.of_events() &&
           HaveSameOutputs(select_, other.select_);
  }

  // Whether both bindings produce the same rows for any page that their states share.
  bool AgreesByPage(const Binding& other) const {
    const auto same = [](const NodePtr& a, const NodePtr& b) {
      return a == nullptr || b == nullptr ? a == b : SameNode(*a, *b);
    };
    const BoundSelect& theirs = other.select_;
    return keyed_ && local_ && other.local_ && select_.cover.predicate == theirs.cover.predicate &&
           same(select_.cover.where, theirs.cover.where) &&
           std::equal(select_.values.begin(), select_.values.end(), theirs.values.begin(),
                      theirs.values.end(), same) &&
           HasValuesOf(other) && (!reads_names_ || state_.names.Shares(other.state_.names)) &&
           side_types_ == other.side_types_ &&
           std::all_of(side_types_.begin(), side_types_.end(),
                       [&](ComponentId id) { return SharesSideStorage(state_, other.state_, id); });
  }

  // For a query near a point: whether so many pages differ that the grid, which all such queries
  // share, is faster than scanning each changed page.
  bool PrefersGrid(const Binding& other) const {
    constexpr std::size_t kPagesForOne = 8;
    if (select_.cover.access.near == nullptr) return false;
    std::size_t pages = 0;
    std::size_t differ = 0;
    const ArchetypeList matches = state_.Match(select_.cover.predicate);
    for (const ArchetypeId id : *matches) {
      for (std::uint32_t page = 0; page < state_[id].pages_in_use(); ++page, ++pages)
        differ += Shares(other, id, page) ? 0 : 1;
    }
    return differ > 1 && differ * kPagesForOne > pages;
  }

  void SkipPagesOf(const Binding& other) {
    environment_.skips = [this, &other](ArchetypeId id, std::uint32_t page) {
      return Shares(other, id, page);
    };
  }

  Table Run(MemoryCharge& memory) {
    RunSubqueries(plan_->statement, environment_);
    Table rows;
    StreamSelect(select_, environment_, [&](Table part) {
      memory.Add(BytesOf(part));
      AppendTable(std::move(part), rows);
    });
    return rows;
  }

  // Fills in the events that came after a revision, as far as the world still keeps them.
  void RunForEvents(const LiveQuery::WatchPosition& from, WatchUpdate& update) {
    // A player can't resume from before the grant.
    const std::uint64_t first = std::min(update.revision, granted_at_);
    const std::uint64_t forgotten = std::clamp(
        RevisionOf(state_.event_queues.at(select_.cover.event)->horizon()), first, update.revision);
    const std::uint64_t after = from.revision.value_or(update.revision);
    update.of_events = true;
    update.gap = from.is_foreign || after < forgotten || after > update.revision;
    update.reset = update.gap || !from.revision.has_value();
    environment_.events_after = std::clamp(after, first, update.revision);
    MemoryCharge memory;
    update.enter = Run(memory);
    const std::span<const std::uint64_t> revisions =
        update.enter.columns.back().Values<std::uint64_t>();
    update.revisions.assign(revisions.begin(), revisions.end());
    update.enter.columns.pop_back();
  }

 private:
  bool Shares(const Binding& other, ArchetypeId id, std::uint32_t page) const {
    return SharesPage(state_, other.state_, id, page,
                      [&](ComponentId read) { return absl::c_linear_search(columns_, read); });
  }

  // Whether `other` has the same inputs, and reads the same values from resources. It must have the
  // same nodes.
  bool HasValuesOf(const Binding& other) const {
    const auto unchanged = [&](const Node* read) {
      const LayoutPtr& layout = (*state_.catalog)[read->component].layout;
      if (layout != (*other.state_.catalog)[read->component].layout) return false;
      const std::byte* ours = state_.resources.at(read->component).data();
      const std::byte* theirs = other.state_.resources.at(read->component).data();
      if (ours == theirs || !read->args.empty())
        return ours == theirs || SameFields(*layout, ours, theirs);
      return SameValue(LoadValue({read->scalar}, ours + read->offset),
                       LoadValue({read->scalar}, theirs + read->offset));
    };
    const auto& inputs = environment_.inputs;
    return std::equal(inputs.begin(), inputs.end(), other.environment_.inputs.begin(),
                      other.environment_.inputs.end(), SameValue) &&
           std::all_of(resources_.begin(), resources_.end(), unchanged);
  }

  void FindReads() {
    const Catalog& catalog = *state_.catalog;
    std::set<ComponentId> side_types;
    local_ = plan_->statement.subqueries.empty() && select_.cover.windows.empty();
    VisitNodes(select_, [&](const Node& node) {
      local_ &= !node.followed && !node.keyed && node.relation == nullptr;
      reads_names_ |= node.op == Op::kName;
      if (node.op == Op::kResource) resources_.push_back(&node);
      if (node.op == Op::kField && !absl::c_linear_search(columns_, node.component))
        columns_.push_back(node.component);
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

  const State& state_;
  const std::uint64_t granted_at_;
  Environment environment_;
  const std::shared_ptr<const Plan> plan_;
  const BoundSelect& select_;
  const bool keyed_;
  bool local_ = false;  // A row reads only its own entity.
  bool reads_names_ = false;
  std::vector<const Node*> resources_;
  absl::InlinedVector<ComponentId, 8> columns_;
  std::set<ComponentId> side_types_;
};

}  // namespace

struct LiveQuery::Result {
  std::weak_ptr<Engine> view;
  Table rows;
  MemoryCharge memory;
};

LiveQuery::LiveQuery(std::string select, Parameters parameters, bool changed_fields,
                     std::optional<std::string> player)
    : script_(PreparedScript::Stored(ParseScript(std::move(select)))),
      parameters_(std::move(parameters)),
      changed_fields_(changed_fields),
      player_(std::move(player)) {
  const ast::Script& syntax = script_->syntax();
  if (syntax.statements.size() != 1 || !syntax.statements.front().Is<ast::Select, ast::Call>() ||
      syntax.statements.front().explained) {
    Fail(syntax.writes ? Reason::kReadOnly : Reason::kInvalidStatement,
         "a watch takes one SELECT or one CALL of a query, and nothing else");
  }
}

LiveQuery::LiveQuery(const LiveQuery& other, std::optional<std::string> player)
    : script_(other.script_),
      parameters_(other.parameters_),
      changed_fields_(other.changed_fields_),
      player_(std::move(player)) {}

bool LiveQuery::IsOfEvents(const Reader& world) {
  const Binding now(*script_, parameters_, player_, world);
  Note(now.plan(), world.Revision());
  return now.of_events();
}

LiveQuery::Meaning LiveQuery::Note(const std::shared_ptr<const Plan>& plan,
                                   std::uint64_t revision) {
  const MutexLock lock(mutex_);
  if (plan_ != nullptr && (plan == plan_ || revision < planned_at_)) return meaning_;
  if (plan_ != nullptr) {
    if (SelectOf(*plan).cover.event != SelectOf(*plan_).cover.event)
      meaning_.events_since = revision;
    if (!HaveSameOutputs(SelectOf(*plan), SelectOf(*plan_))) meaning_.columns_since = revision;
  }
  plan_ = plan;
  planned_at_ = revision;
  return meaning_;
}

WatchUpdate LiveQuery::Step(const WatchPosition& origin, const View& to, const Stop& stop) {
  const View* const from = origin.view;
  WatchUpdate update;
  update.revision = to.Revision();

  const Interrupt interrupt(stop);
  MemoryCharge memory;
  Binding now(*script_, parameters_, player_, to);
  const Meaning meaning = Note(now.plan(), update.revision);
  if (now.of_events()) {
    now.RunForEvents(origin, update);
    const auto crosses = [&](std::uint64_t since) {
      return origin.revision < since && since > 0 && since <= update.revision;
    };
    update.gap |= origin.revision.has_value() && crosses(meaning.events_since);
    update.reset |= update.gap || crosses(meaning.columns_since);
    return update;
  }
  if (from != nullptr && from->Revision() == to.Revision()) return update;
  // A client that resumes may name a revision at which this query had no result.
  std::optional<Binding> then;
  if (from != nullptr)
    Catch([&] { then.emplace(*script_, parameters_, player_, *from); }).IgnoreError();
  if (then.has_value() && !now.HasColumnsOf(*then)) then.reset();

  const bool by_page = then.has_value() && now.AgreesByPage(*then) && !now.PrefersGrid(*then);
  std::shared_ptr<const Result> last;
  if (by_page) {
    then->SkipPagesOf(now);
  } else if (then.has_value()) {
    const MutexLock lock(mutex_);
    if (last_ != nullptr && last_->view.lock() == Engine::SharedBy(*from)) last = last_;
  }
  absl::StatusOr<Table> computed;
  if (then.has_value() && last == nullptr) computed = Catch([&] { return then->Run(memory); });
  const Table* before = last != nullptr ? &last->rows : computed.ok() ? &*computed : nullptr;
  if (by_page && before != nullptr) now.SkipPagesOf(*then);

  auto result = std::make_shared<Result>();
  result->view = Engine::SharedBy(to);
  result->rows = now.Run(result->memory);
  // Cache a first result only if it is small, since the next step will likely compare by page and
  // not need it.
  constexpr std::size_t kSmallBytes = 64 << 10;
  const bool keeps = !by_page && (before != nullptr || BytesOf(result->rows) <= kSmallBytes);
  if (before != nullptr && now.keyed()) {
    FindDelta(*before, result->rows, changed_fields_, update);
  } else if (before == nullptr || !SameRows(*before, result->rows)) {
    update.reset = true;
    update.enter = keeps ? result->rows : std::move(result->rows);
  }
  const MutexLock lock(mutex_);
  last_ = keeps ? std::move(result) : nullptr;
  return update;
}

void LiveQuery::Forget() {
  const MutexLock lock(mutex_);
  if (last_ != nullptr && last_->view.expired()) last_.reset();
}

std::size_t BytesOf(const WatchUpdate& update) {
  std::size_t bytes = BytesOf(update.enter) + BytesOf(update.change) +
                      update.leave.size() * sizeof(Entity) +
                      update.revisions.size() * sizeof(std::uint64_t);
  for (const Table& patch : update.patches) bytes += BytesOf(patch);
  return bytes;
}

}  // namespace orrery::internal
