#include "exec/compile/select_compiler.h"

#include <algorithm>
#include <limits>

#include "exec/compile/dependencies.h"
#include "exec/compile/strip_compiler.h"

namespace orrery::internal::vm {
namespace {

using Op = Node::Op;
using Use = BoundSubquery::Use;
using Origin = SearchPlan::Source;

constexpr std::uint64_t kAll = -1;

// Whether the node tests its rows with IN (SELECT ...). The vectorized executor is better at that,
// since it builds a set once.
bool TestsRowsAgainstList(const Node& node) {
  return (node.op == Op::kIn && node.set == nullptr && node.of_row) ||
         std::ranges::any_of(node.args,
                             [](const NodePtr& arg) { return TestsRowsAgainstList(*arg); });
}

bool IsExact(const SearchPlan& plan) {
  return plan.remaining.empty() && plan.always_sure &&
         (plan.source == Origin::kIndex || plan.source == Origin::kScan);
}

bool ListsEntities(const BoundSelect& select) {
  return select.limit == nullptr && select.values.size() == 1 && select.values[0]->op == Op::kId &&
         !select.values[0]->followed;
}

// Whether the dimension's values go from their registers into an index without conversion.
bool IsWhole(const SearchPlan::Dimension& dimension) {
  const Lane lane = dimension.inner->lane;
  return dimension.kind != SearchPlan::Dimension::Kind::kReal && !IsFloat(lane) && !IsText(lane);
}

// Adds the components that the node reads to `columns`. Returns false unless the node depends only
// on table columns and uniform values.
bool AddColumns(const Node& node, const Catalog& catalog, std::vector<ComponentId>& columns) {
  if (node.op == Op::kName ||
      ((node.op == Op::kField || node.op == Op::kHas) &&
       (catalog[node.component].side() || catalog[node.component].is_family())))
    return false;
  if (node.op == Op::kField && std::ranges::count(columns, node.component) == 0)
    columns.push_back(node.component);
  return std::ranges::all_of(
      node.args, [&](const NodePtr& arg) { return AddColumns(*arg, catalog, columns); });
}

void WorkOutSubqueries(const Node& node, ValueCompiler& values) {
  if (node.op != Op::kKernel && HasSubquery(node)) values.Value(node);
  for (std::size_t i = 0; node.op == Op::kKernel && i < node.args.size(); ++i)
    WorkOutSubqueries(*node.args[i], values);
}

bool IsExtreme(const Aggregate& aggregate) {
  return aggregate.kind == Aggregate::Kind::kMin || aggregate.kind == Aggregate::Kind::kMax;
}

// Whether the order of the SELECT's rows could affect an aggregate or an error.
bool ShowsOrder(const BoundSelect& select, const SearchPlan& plan) {
  const auto shows = [](const Aggregate& one) {
    return one.argument != nullptr &&
           (RoundsByOrder(one) || one.argument->fallible || one.second != nullptr ||
            (IsExtreme(one) && IsFloat(one.argument->lane)));
  };
  return std::ranges::any_of(plan.remaining, &Node::fallible) ||
         std::ranges::any_of(select.aggregates, shows);
}

}  // namespace

bool SelectCompiler::CanSearch(const BoundSelect& select) {
  bool tests = false;
  ForEachExpression(select, [&](const Node& node) { tests |= TestsRowsAgainstList(node); });
  const auto by_pages = [&](const Aggregate& one) {
    return one.distinct || (RoundsByOrder(one) && !select.in_row_order);
  };
  return !tests && !select.cover.of_events() && select.sample == nullptr &&
         select.cover.windows.empty() && !select.distinct && select.keys.empty() &&
         select.having == nullptr && std::ranges::none_of(select.aggregates, by_pages) &&
         (!select.grouped ||
          (select.limit == nullptr && select.offset == nullptr && select.order.empty()));
}

steps::List* SelectCompiler::Describe(const BoundSelect& select) {
  Dependencies needs(*statement_);
  needs.Add(select);
  return assembler_.Keep(steps::List{std::vector(select.values.size(), kNothing),
                                     statement_,
                                     &select,
                                     {needs.subqueries.begin(), needs.subqueries.end()}});
}

Reg SelectCompiler::Subquery(const Node& node) {
  const BoundSubquery& subquery = statement_->subqueries[node.number];
  const Use use = subquery.use;
  std::vector<Reg> arguments;
  for (const NodePtr& arg : node.args) arguments.push_back(values_.Value(arg));
  Dependencies needs(*statement_);
  needs.Add(subquery.select);
  // A second row is enough to know that there are too many for a value.
  Query query{&subquery.select, BoundSubquery::RowsNeeded(use)};
  query.picks = use == Use::kPick;
  if (subquery.correlated)
    query.select = assembler_.Keep(ForOneRow(subquery.select, arguments, catalog_));
  if (subquery.correlated && needs.draws) {
    query.salt = assembler_.NewRegister(Lane::kUInt);
    assembler_.Emit({steps::Salt, query.salt, values_.row().entity, values_.row().index});
  }
  const std::vector<NodePtr>& columns = query.select->values;
  const Reg result = assembler_.NewRegister(use == Use::kValue ? columns[0]->lane : node.lane);
  for (std::size_t i = 1; use == Use::kValue && i < columns.size(); ++i)
    assembler_.NewRegister(columns[i]->lane);

  const Label known = assembler_.NewLabel();
  const bool varies = needs.variables || needs.draws;
  if (!subquery.correlated && use != Use::kSet && (!varies || passing_memos_ != nullptr)) {
    std::vector<ComponentMask>& memos = assembler_.program().memos;
    const auto memo = static_cast<std::uint32_t>(memos.size());
    memos.push_back(needs.reads);
    if (varies) passing_memos_->push_back(memo);
    assembler_.Emit({steps::JumpIfMemo, kNothing, memo}, known);
  }
  const ValueCompiler::Conditional inside(values_);
  ValueCompiler::Row around = values_.SwapRow({.index = query.salt});
  Answer(node, query, arguments.empty() ? kNothing : arguments.back(), result);
  values_.SwapRow(std::move(around));
  assembler_.Place(known);
  return result;
}

void SelectCompiler::Answer(const Node& node, const Query& query, Reg last_argument, Reg result) {
  const BoundSubquery& subquery = statement_->subqueries[node.number];
  const auto take = [&](Reg mark) {
    const auto width = static_cast<Reg>(query.select->values.size());
    const Step step = subquery.use == Use::kValue    ? steps::TakeValue
                      : subquery.use == Use::kExists ? steps::TakeExists
                      : subquery.use == Use::kSet    ? steps::TakeMember
                                                     : steps::TakePick;
    assembler_.Emit({step, result, mark, subquery.use == Use::kValue ? width : last_argument, 0,
                     assembler_.Keep(steps::List{.values = std::vector(width, kNothing),
                                                 .span = subquery.span})});
  };
  const Label declined = assembler_.NewLabel();
  const Label end = assembler_.NewLabel();
  if (!Direct(node, query, last_argument, result, declined)) {
    Query listed = query;
    if (ListsEntities(*query.select) && query.select->order.empty() &&
        query.select->offset == nullptr && (query.picks || subquery.use == Use::kValue))
      listed.shortcut = {
          {query.picks ? steps::PickFound : steps::TakeOnlyFound, result, last_argument}, end};
    take(List(listed));
    return assembler_.Place(end);
  }
  assembler_.Place(end);
  assembler_.Aside([&] {
    assembler_.Place(declined);
    take(ListByPages(query));
    assembler_.Emit({steps::Jump}, end);
  });
}

bool SelectCompiler::Direct(const Node& node, const Query& query, Reg bits, Reg result,
                            Label declined) {
  const BoundSelect& select = *query.select;
  const Use use = statement_->subqueries[node.number].use;
  if (use == Use::kValue && !select.cover.entities && select.cover.where == nullptr &&
      !select.grouped && select.limit == nullptr && select.offset == nullptr && CanSearch(select)) {
    for (std::uint32_t i = 0; i < select.values.size(); ++i)
      assembler_.Move(result + i, values_.Value(select.values[i]));
    return true;
  }
  if (!CanSearch(select) || use == Use::kSet || (use == Use::kValue) != select.grouped)
    return false;
  const SearchPlan plan = PlanSearch(select, query.picks, catalog_);
  if (select.grouped) {
    AddUp(query, plan, result, declined);
    return true;
  }
  if (query.picks ? plan.source != Origin::kLottery
                  : select.limit != nullptr || select.offset != nullptr)
    return false;
  const Label done = assembler_.NewLabel();
  assembler_.Move(result, query.picks ? kNothing : assembler_.Constant(Lane::kBool, false));
  if (query.picks || IsExact(plan)) {
    const std::uint32_t search = Prepare(query, plan, done, declined);
    assembler_.Emit(query.picks ? Instruction{steps::PickRow, result, bits, search}
                                : Instruction{steps::CountRows, result, 1, search},
                    declined);
    assembler_.Place(done);
    return true;
  }
  Query any = query;
  any.any_order = true;
  ForEachRow(any, plan, declined, done, [&] {
    assembler_.Move(result, assembler_.Constant(Lane::kBool, true));
    assembler_.Emit({steps::Jump}, done);
  });
  return true;
}

void SelectCompiler::AddUp(const Query& query, const SearchPlan& plan, Reg result, Label declined) {
  const BoundSelect& select = *query.select;
  const std::vector<Aggregate>& aggregates = select.aggregates;
  const Label done = assembler_.NewLabel();
  const Reg zero = assembler_.Constant(Lane::kInt, 0);
  // An aggregate that is a whole output column is computed directly in that column's register.
  std::vector<Reg> groups(aggregates.size(), kNothing);
  for (std::uint32_t i = 0; i < select.values.size(); ++i) {
    if (select.values[i]->op == Op::kGroupColumn) groups[select.values[i]->number] = result + i;
  }
  for (std::size_t i = 0; i < aggregates.size(); ++i) {
    if (groups[i] == kNothing) groups[i] = assembler_.NewRegister(LaneOf(aggregates[i].scalar));
  }
  if (IsExact(plan) && aggregates.size() == 1 && aggregates[0].argument == nullptr) {
    const ValueCompiler::Conditional search(values_);
    if (!plan.guards.empty()) assembler_.Move(groups[0], zero);
    const std::uint32_t number = Prepare(query, plan, done, declined);
    WorkOutLeftOut(assembler_.program().searches[number]);
    assembler_.Emit({steps::CountRows, groups[0], 0, number}, declined);
    assembler_.Place(done);
  } else {
    const auto count = static_cast<Reg>(aggregates.size());
    const Reg first =
        std::exchange(assembler_.program().totals, assembler_.program().totals + count);
    assembler_.Emit({steps::ClearTotals, first, kNothing, count});
    std::vector<std::int32_t> statistics(count);
    for (Reg i = 0; i < count; ++i) {
      if (IsExtreme(aggregates[i])) assembler_.Move(groups[i], kNothing);
      if (aggregates[i].second == nullptr) continue;
      statistics[i] = static_cast<std::int32_t>(assembler_.program().statistics++);
      assembler_.Emit({.step = steps::ClearStatistic, .c = statistics[i]});
    }
    Query any = query;
    any.any_order = true;
    if (std::optional<StripProgram> strips =
            CompileStrips(select, plan, first, catalog_, assembler_, values_))
      any.shortcut = {{.step = steps::AddUpStrips, .detail = assembler_.Keep(*std::move(strips))},
                      done};
    ForEachRow(any, plan, declined, done, [&] {
      for (Reg i = 0; i < count; ++i) {
        const Aggregate& one = aggregates[i];
        if (one.second != nullptr) {
          assembler_.Emit({steps::AddToStatistic, kNothing, values_.Value(one.argument),
                           values_.Value(one.second), statistics[i], &one});
          continue;
        }
        assembler_.Emit({steps::ForAccumulate(one), IsExtreme(one) ? groups[i] : first + i,
                         one.argument == nullptr ? zero : values_.Value(one.argument)});
      }
    });
    for (Reg i = 0; i < count; ++i) {
      if (IsExtreme(aggregates[i])) continue;
      assembler_.Emit(
          {aggregates[i].second != nullptr ? steps::FinishStatistic : steps::FinishTotals,
           groups[i], first + i, kNothing, statistics[i], &aggregates[i]});
    }
  }
  values_.SwapRow({.index = query.salt, .groups = groups});
  for (std::uint32_t i = 0; i < select.values.size(); ++i)
    assembler_.Move(result + i, values_.Value(select.values[i]));
}

Reg SelectCompiler::ListByPages(const Query& query, Reg mark) {
  if (mark == kNothing) assembler_.Emit({steps::Mark, mark = assembler_.NewRegister(Lane::kUInt)});
  steps::List* list = Describe(*query.select);
  list->most = query.most;
  assembler_.Emit({.step = steps::Select, .b = query.salt, .detail = list});
  return mark;
}

Reg SelectCompiler::List(const Query& query) {
  const BoundSelect& select = *query.select;
  if (!CanSearch(select) || select.grouped) return ListByPages(query);
  SearchPlan plan = PlanSearch(select, false, catalog_);
  const Reg mark = assembler_.NewRegister(Lane::kUInt);
  const Label declined = assembler_.NewLabel();
  const Label done = assembler_.NewLabel();
  const Label end = assembler_.NewLabel();
  const ValueCompiler::Conditional inside(values_);
  assembler_.Emit({steps::Mark, mark});
  const Reg offset = values_.Value(select.offset);
  const Reg limit = values_.Value(select.limit);
  for (const NodePtr& count : {select.offset, select.limit}) {
    // Fall back if the count is negative, so that the vectorized executor reports the error.
    if (count == nullptr || (count->op == Op::kConstant && !count->constant.is_null() &&
                             count->constant.As<double>() >= 0))
      continue;
    assembler_.Emit({steps::JumpIfAbove, kNothing, values_.Value(count),
                     assembler_.Constant(Lane::kInt, std::numeric_limits<std::int64_t>::max())},
                    declined);
  }
  steps::List* list =
      assembler_.Keep(steps::List{.values = {}, .select = &select, .most = query.most});
  if (plan.source == Origin::kScan && plan.remaining.empty() && query.most == kAll &&
      ListsEntities(select)) {
    list->values = {kNothing};
    const std::uint32_t search = Prepare(query, plan, done, declined);
    assembler_.Emit({.step = steps::Find, .b = search}, declined);
    assembler_.Emit({.step = steps::PushFound, .b = search});
    assembler_.Place(done);
  } else {
    ForEachRow(query, plan, declined, done, [&] {
      for (const NodePtr& value : select.values) list->values.push_back(values_.Value(value));
      const Instruction push{steps::Push, limit, mark, offset, 0, list};
      const bool stops = select.order.empty() && (select.limit != nullptr || query.most != kAll);
      stops ? assembler_.Emit(push, done) : assembler_.Emit(push);
    });
  }
  if (!select.order.empty() || select.offset != nullptr ||
      (select.limit != nullptr && select.limit->constant != 1))
    assembler_.Emit({steps::Arrange, limit, mark, offset, 0, list});
  assembler_.Place(end);
  assembler_.Aside([&] {
    assembler_.Place(declined);
    ListByPages(query, mark);
    assembler_.Emit({steps::Jump}, end);
  });
  return mark;
}

std::uint32_t SelectCompiler::Prepare(const Query& query, const SearchPlan& plan, Label none,
                                      Label declined) {
  for (const NodePtr& guard : plan.guards) values_.Branch(*guard, false, none);
  std::deque<SearchCode>& searches = assembler_.program().searches;
  const auto number = static_cast<std::uint32_t>(searches.size());
  SearchCode& search =
      searches.emplace_back(SearchCode{query.select, plan, assembler_.site_number()});
  search.in_order = !query.any_order || ShowsOrder(*query.select, plan);

  std::vector<std::pair<const NodePtr*, Reg*>> probes = {{&plan.handle, &search.handle},
                                                         {&plan.other_than, &search.other_than}};
  search.bounds.resize(plan.dimensions.size());
  search.periods.resize(plan.dimensions.size());
  for (std::size_t d = 0; d < plan.dimensions.size(); ++d) {
    const SearchPlan::Dimension& dimension = plan.dimensions[d];
    search.bounds[d].resize(dimension.bounds.size());
    probes.emplace_back(&dimension.period, &search.periods[d]);
    for (std::size_t i = 0; i < dimension.bounds.size(); ++i) {
      probes.emplace_back(&dimension.bounds[i].limit, &search.bounds[d][i].limit);
      probes.emplace_back(&dimension.bounds[i].centre, &search.bounds[d][i].centre);
    }
  }
  search.settings.resize(plan.settings.size());
  for (std::size_t i = 0; i < plan.settings.size(); ++i)
    probes.emplace_back(&plan.settings[i], &search.settings[i]);
  // If a probe value fails, the Guard falls back to a scan, which fails only if some row needs the
  // value. Compute subqueries first, since their searches would clear the Guard.
  for (const auto& [node, to] : probes) {
    if (*node != nullptr) WorkOutSubqueries(**node, values_);
  }
  bool guarded = false;
  for (const auto& [node, to] : probes) {
    if (*node != nullptr && (*node)->fallible && !std::exchange(guarded, true))
      assembler_.Emit({steps::Guard}, declined);
    *to = values_.Value(*node);
  }
  ListBounds(search);
  if (plan.source == Origin::kIndex || plan.source == Origin::kLottery) EmitIndexCode(search);
  return number;
}

void SelectCompiler::ListBounds(SearchCode& search) {
  const Reg zero = assembler_.Constant(Lane::kInt, 0);
  for (std::uint32_t d = 0; d < search.plan.dimensions.size(); ++d) {
    const SearchPlan::Dimension& dimension = search.plan.dimensions[d];
    if (!IsWhole(dimension)) search.other_dimensions.push_back(d);
    for (std::size_t i = 0; IsWhole(dimension) && i < dimension.bounds.size(); ++i) {
      const SearchPlan::Bound& bound = dimension.bounds[i];
      const auto [limit, centre] = search.bounds[d][i];
      const bool around = bound.centre != nullptr;
      const bool lower = !bound.upper || dimension.kind == SearchPlan::Dimension::Kind::kKey;
      search.whole_bounds.push_back({d, limit, around ? centre : zero, bound.upper,
                                     static_cast<std::int8_t>(around ? -1 : lower), bound.strict});
    }
  }
}

// Computes the inner values of the excluded entity. That is usually the agent, whose values are
// already in registers, while reading its index entry would miss the cache.
void SelectCompiler::WorkOutLeftOut(SearchCode& search) {
  const SearchPlan& plan = search.plan;
  if (plan.other_than == nullptr || !plan.filter.empty() || !search.other_dimensions.empty() ||
      std::ranges::any_of(search.inner_nodes, &Node::fallible))
    return;
  const ValueCompiler::Conditional for_one_row(values_);
  ValueCompiler::Row around = values_.SwapRow({search.other_than});
  for (const NodePtr& node : search.inner_nodes) search.left_out.push_back(values_.Value(node));
  values_.SwapRow(std::move(around));
}

void SelectCompiler::EmitIndexCode(SearchCode& search) {
  const SearchPlan& plan = search.plan;
  for (const SearchPlan::Dimension& dimension : plan.dimensions)
    search.inner_nodes.push_back(dimension.inner);
  if (plan.inner_reach != nullptr) search.inner_nodes.push_back(plan.inner_reach);
  if (plan.source == Origin::kLottery && search.select->values.size() > 1)
    search.inner_nodes.push_back(search.select->values[1]);
  Dependencies needs(*statement_);
  for (const NodePtr& node : plan.filter) needs.Add(*node);
  for (const NodePtr& node : search.inner_nodes) needs.Add(*node);
  search.reads = needs.reads;
  const auto add_columns = [&](const NodePtr& node) {
    return AddColumns(*node, catalog_, search.columns);
  };
  // Don't keep an index with an inner reach between runs: the greatest reach only grows, so it
  // would propose more rows than a new index.
  if (plan.source != Origin::kIndex || plan.inner_reach != nullptr ||
      search.select->cover.predicate.by_row() || !std::ranges::all_of(plan.filter, add_columns) ||
      !std::ranges::all_of(search.inner_nodes, add_columns))
    search.columns.clear();

  assembler_.Aside([&] {
    ValueCompiler apart(assembler_, catalog_, nullptr);
    const Label entry = assembler_.NewLabel();
    const Label stop = assembler_.NewLabel();
    search.row = assembler_.NewRegister(Lane::kEntity);
    apart.SwapRow({search.row});
    assembler_.Place(entry);
    assembler_.Export(entry, search.entry);
    search.passed = assembler_.Constant(Lane::kBool, true);
    if (!plan.filter.empty()) {
      search.passed = assembler_.NewRegister(Lane::kBool);
      assembler_.Move(search.passed, kNothing);
    }
    for (const NodePtr& term : plan.filter) apart.Branch(*term, false, stop);
    for (const NodePtr& node : search.inner_nodes) search.inner.push_back(apart.Value(node));
    assembler_.Move(search.passed, assembler_.Constant(Lane::kBool, true));
    assembler_.Place(stop);
    assembler_.Emit({steps::Stop});
  });
}

void SelectCompiler::ForEachRow(const Query& query, const SearchPlan& plan, Label declined,
                                Label done, absl::FunctionRef<void()> each) {
  const BoundSelect& select = *query.select;
  const ValueCompiler::Conditional loop(values_);
  if (plan.source == Origin::kOnce) {
    if (select.cover.where != nullptr) values_.Branch(*select.cover.where, false, done);
    each();
    return assembler_.Place(done);
  }
  const std::uint32_t search = Prepare(query, plan, done, declined);
  assembler_.Emit({.step = steps::Find, .b = search}, declined);
  if (query.shortcut.has_value() && (plan.remaining.empty() || select.grouped)) {
    auto [step, settled] = *query.shortcut;
    step.b = search;
    assembler_.Emit(step, settled);
  }

  bool nests = false;
  ForEachExpression(select, [&](const Node& node) { nests |= HasSubquery(node); });
  std::vector<std::uint32_t>* const memos_around = passing_memos_;
  if (nests && memos_around == nullptr) {
    passing_memos_ = assembler_.Keep(std::vector<std::uint32_t>());
    assembler_.Emit({.step = steps::ForgetMemos, .detail = passing_memos_});
  }
  for (const NodePtr& term : plan.remaining) values_.Hoist(*term);
  for (const Aggregate& aggregate : select.aggregates) {
    if (aggregate.argument != nullptr) values_.Hoist(*aggregate.argument);
  }
  for (std::size_t i = 0; !select.grouped && i < select.values.size(); ++i)
    values_.Hoist(*select.values[i]);

  const Reg entity = assembler_.NewRegister(Lane::kEntity);
  ValueCompiler::Row around = values_.SwapRow({entity, query.salt});
  const Label unsure = assembler_.NewLabel();
  const Label next = assembler_.NewLabel();
  assembler_.Emit({steps::Jump}, next);
  assembler_.Place(unsure);
  const std::uint32_t before = assembler_.size();
  if (plan.source == Origin::kIndex) {
    const ValueCompiler::Conditional only_then(values_);
    for (const NodePtr& term : plan.settled) values_.Branch(*term, false, next);
  }
  const std::uint32_t spared = assembler_.size() - before;
  for (const NodePtr& term : plan.remaining) values_.Branch(*term, false, next);
  each();
  assembler_.Place(next);
  assembler_.Emit({steps::NextRow, entity, spared, search}, unsure);
  assembler_.Place(done);
  values_.SwapRow(std::move(around));
  passing_memos_ = memos_around;
}

}  // namespace orrery::internal::vm
