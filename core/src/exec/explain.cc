#include "exec/explain.h"

#include <algorithm>

#include "absl/strings/ascii.h"

#include "exec/join/join.h"
#include "exec/join/lottery.h"
#include "orrery/internal/text.h"
#include "plan/join_plan.h"
#include "plan/plan.h"
#include "storage/query/selection.h"

namespace orrery::internal {
namespace {

std::string Counted(std::size_t count, const char* one, const char* many) {
  return Cat(count, " ", count == 1 ? one : many);
}

class Explainer {
 public:
  Explainer(const State& state, Source source) : state_(state), source_(source) {}

  Table Run(const vm::Program& program) && {
    Line(0, "program of ", Counted(program.code.size(), "step", "steps"));
    for (const vm::SearchCode& search : program.searches) {
      const vm::Site& site = program.sites[search.site];
      source_ = site.unit->source;
      Line(0, "search in ", site.unit->name.empty() ? "" : site.unit->name + ": ", Text(site.span));
      DescribeSearch(search);
    }
    return {{std::move(lines_)}};
  }

  Table Run(const BoundStatement& statement) && {
    std::visit([&](const auto& body) { Describe(body); }, statement.body);
    for (const BoundSubquery& subquery : statement.subqueries) {
      Line(0, "subquery ", Text(subquery.span));
      subquery.correlated ? DescribeJoin(statement, subquery)
                          : Line(1, "once, before the statement");
      DescribeSteps(subquery.select, !subquery.correlated || IsLottery(subquery) ||
                                         !UsesProber(statement, subquery, state_));
    }
    return {{std::move(lines_)}};
  }

 private:
  template <class... Parts>
  void Line(std::size_t depth, const Parts&... parts) {
    OrThrow(lines_.Append(Cat(std::string(2 * depth, ' '), parts...)));
  }

  std::string Text(Span span) const {
    std::string text(source_.Text(span).substr(0, 1000));
    absl::RemoveExtraAsciiWhitespace(&text);
    std::replace(text.begin(), text.end(), '\n', ' ');
    return Excerpt(text, 60);
  }

  void Describe(const BoundSelect& select) {
    Line(0, "select");
    DescribeSteps(select);
  }
  void Describe(const BoundRearrange& rearrange) {
    Line(0, "rearrange");
    DescribeSteps(rearrange.order);
  }
  void Describe(const BoundHousekeeping& /*housekeeping*/) {}
  void Describe(const BoundAssignments& update) { DescribeCover("update", update.rows.cover); }
  void Describe(const BoundRequire& require) { DescribeCover("require", require.cover); }
  void Describe(const BoundSpawn& spawn) { DescribeCover("spawn", spawn.cover); }
  void Describe(const BoundEmit& emit) { DescribeCover("emit", emit.cover); }
  void Describe(const BoundUpdate& update) { DescribeCover("update", update.cover); }
  void Describe(const BoundExchange& exchange) {
    DescribeCover(exchange.added.empty() ? "remove" : "add", exchange.cover);
  }
  void Describe(const BoundDestroy& destroy) { DescribeCover("destroy", destroy.cover); }

  void DescribeCover(const char* verb, const Cover& cover) {
    Line(0, verb);
    DescribeAccess(cover);
    DescribeWindows(cover);
  }

  void DescribeSteps(const BoundSelect& select, bool with_access = true) {
    if (with_access) DescribeAccess(select.cover);
    if (!with_access) Line(1, "where ", Text(select.cover.where->span));
    if (select.sample != nullptr) Line(1, "sample ", Text(select.sample->span));
    if (select.grouped)
      Line(1, select.keys.empty() ? "aggregate"
                                  : "group by " + Counted(select.keys.size(), "key", "keys"));
    if (select.having != nullptr) Line(1, "having ", Text(select.having->span));
    DescribeWindows(select.cover);
    if (select.distinct) Line(1, "distinct");
    if (!select.order.empty()) Line(1, "sort by ", Counted(select.order.size(), "key", "keys"));
    if (select.limit != nullptr) Line(1, "limit ", Text(select.limit->span));
  }

  void DescribeWindows(const Cover& cover) {
    for (const Window& window : cover.windows) Line(1, "window ", Text(window.span));
  }

  void DescribeAccess(const Cover& cover) {
    if (cover.of_events()) {
      Line(1, "scan the events ", (*state_.catalog)[cover.event].name());
      if (cover.where != nullptr) Line(1, "where ", Text(cover.where->span));
      return;
    }
    constexpr std::size_t kMostShown = 10;
    const Access& access = cover.access;
    std::vector<std::pair<ArchetypeId, std::size_t>> archetypes;
    std::size_t entities = 0;
    for (const PageRows& page :
         cover.entities ? SelectRows(state_, cover.predicate) : std::vector<PageRows>()) {
      if (archetypes.empty() || archetypes.back().first != page.archetype)
        archetypes.emplace_back(page.archetype, 0);
      archetypes.back().second += page.count;
      entities += page.count;
    }
    const std::string matched = Cat(Counted(entities, "entity", "entities"), " in ",
                                    Counted(archetypes.size(), "archetype", "archetypes"));
    if (access.kind == Access::Kind::kOnce) Line(1, "one row");
    if (access.kind == Access::Kind::kLookUp)
      Line(1, "look-up by ", WayOf(access), ", among ", matched);
    if (access.near != nullptr) DescribeGrid(*access.near, ", among " + matched);
    if (access.kind == Access::Kind::kScan && access.near == nullptr)
      Line(1, "scan ", matched, access.marks.empty() ? "" : ", where there are changes");
    for (std::size_t i = 0; i < std::min(archetypes.size(), kMostShown); ++i)
      Line(2, archetypes[i].second, " of ", NamesIn(archetypes[i].first));
    if (archetypes.size() > kMostShown)
      Line(2, "and ", archetypes.size() - kMostShown, " more archetypes");
    if (cover.where != nullptr) Line(1, "where ", Text(cover.where->span));
  }

  std::string IndexName(ComponentId component, std::size_t number) const {
    const IndexDeclaration& index = (*state_.catalog)[component].schema().indexes[number];
    return Cat(index.unique ? "unique index " : "index ", index.name);
  }

  // Describes only the access's first probe.
  std::string WayOf(const Access& access) const {
    if (!access.keys.empty()) return IndexName(access.keys[0].component, access.keys[0].index);
    const Access::Probe& probe = access.probes[0];
    return probe.source->op == Node::Op::kRelated
               ? "a walk along refs, for " + Text(probe.source->span)
               : Text(probe.key->span);
  }

  std::string NamesIn(ArchetypeId archetype) const {
    std::vector<std::string> names;
    for (const ComponentId id : state_.graph.Components(archetype))
      names.push_back((*state_.catalog)[id].name());
    std::sort(names.begin(), names.end());
    std::string list;
    for (const std::string& name : names) list += Cat(list.empty() ? "" : ", ", name);
    return list.empty() ? "no components" : Excerpt(list, 200);
  }

  void DescribeJoin(const BoundStatement& statement, const BoundSubquery& subquery) {
    using By = JoinPlan::Probing::By;
    const JoinPlan& plan = *subquery.join;
    if (IsLottery(subquery)) return Line(1, "draw from one list, for each enclosing row");
    if (UsesProber(statement, subquery, state_)) {
      const JoinPlan::Probing& probing = *plan.probing;
      Line(1,
           probing.by == By::kIndex  ? "look-up in " + IndexName(probing.component, probing.number)
           : probing.by == By::kWalk ? "a walk along refs"
                                     : "look-up",
           ", for each enclosing row");
      return DescribeTerms(probing.used);
    }
    if (plan.kind == JoinPlan::Kind::kGrid) return DescribeGrid(plan, "");
    Line(1, plan.kind == JoinPlan::Kind::kHash ? "hash join"
                                               : "nested loop: every row, for each enclosing row");
    if (plan.kind == JoinPlan::Kind::kHash) DescribeTerms(plan.used);
  }

  void DescribeSearch(const vm::SearchCode& search) {
    using enum SearchPlan::Source;
    const SearchPlan& plan = search.plan;
    Line(1, plan.source == kHandle   ? "look-up by id"
            : plan.source == kLookUp ? "look-up by " + WayOf(search.select->cover.access)
            : plan.source == kIndex
                ? Cat("index in ", Counted(plan.dimensions.size(), "dimension", "dimensions"),
                      ", kept up as it writes")
            : plan.source == kLottery ? "draw from the rows in their order"
                                      : "scan: every row, each time");
    DescribeTerms(plan.settled);
    for (const NodePtr& term : plan.remaining) Line(1, "where ", Text(term->span));
  }

  void DescribeGrid(const JoinPlan& plan, const std::string& more) {
    const bool ring =
        std::any_of(plan.axes.begin(), plan.axes.end(),
                    [](const JoinPlan::Axis& axis) { return axis.period != nullptr; });
    Line(1, "grid in ", Counted(plan.axes.size(), "dimension", "dimensions"),
         ring ? ", on a torus" : "", more);
    DescribeTerms(plan.used);
  }

  void DescribeTerms(const std::vector<NodePtr>& terms) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (i == 0 || terms[i]->span.begin != terms[i - 1]->span.begin)
        Line(2, "by ", Text(terms[i]->span));
    }
  }

  const State& state_;
  Source source_;
  Column lines_{.name = "plan", .type = {ScalarType::kString}};
};

}  // namespace

Table Explain(const BoundStatement& statement, const Environment& environment) {
  return Explainer(environment.state, environment.source).Run(statement);
}

Table Explain(const vm::Program& program, const State& state) {
  return Explainer(state, Source("")).Run(program);
}

}  // namespace orrery::internal
