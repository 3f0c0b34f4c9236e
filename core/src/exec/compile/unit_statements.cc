// The statements that read and write the world, and whether each runs a row at a time or on the
// vectorized executor.

#include <algorithm>

#include "exec/compile/unit_compiler.h"

namespace orrery::internal::vm {
namespace {

// Whether the vectorized executor could run the UPDATE.
bool AssignsOnlyItsRows(const ast::Update& update) {
  return std::ranges::all_of(update.assignments, [](const ast::Update::Assignment& assignment) {
    const ast::Expr& root = ast::RootOf(*assignment.target);
    return root.kind == ast::Expr::Kind::kPath && root.args.empty() && root.name.isotope == nullptr;
  });
}

bool IsOneRowOfScalars(const BoundSelect& select) {
  return !select.cover.entities && select.cover.where == nullptr && !select.grouped &&
         select.limit == nullptr && select.offset == nullptr &&
         select.outputs.size() == select.values.size() &&
         std::ranges::all_of(select.outputs,
                             [](const auto& output) { return output.type.length == 0; });
}

using RegisterTest = absl::FunctionRef<bool(Reg)>;

bool MayRead(const Node& node, RegisterTest wanted) {
  if (!node.of_variable) return false;
  if (node.op == Node::Op::kVariable) return wanted(node.number);
  return std::ranges::none_of(node.args, &Node::of_variable) ||  // Its subquery reads a variable.
         std::ranges::any_of(node.args, [&](const NodePtr& arg) { return MayRead(*arg, wanted); });
}

bool TiesRowsTo(const Node& where, RegisterTest wanted) {
  if (where.op != Node::Op::kAnd) return where.of_row && MayRead(where, wanted);
  return std::ranges::any_of(where.args,
                             [&](const NodePtr& term) { return TiesRowsTo(*term, wanted); });
}

}  // namespace

void UnitCompiler::WarnIfItCoversAll(const Cover& cover) {
  // Registers are allocated in order, so the loop's variables come from `visit_.first` on. Exclude
  // the script's variables, which get registers only when they are first read.
  const auto is_of_loop = [&](Reg reg) {
    return reg >= visit_.first &&
           std::ranges::none_of(assembler_.program().shared, [&](const auto& one) {
             return reg - one.variable.first_register < one.variable.type.scalars.size();
           });
  };
  if (visit_.first == kNothing || cover.of_events() || !cover.entities ||
      (cover.where != nullptr &&
       (TiesRowsTo(*cover.where, is_of_loop) || cover.access.kind == Access::Kind::kLookUp)))
    return;
  const std::string& agent = visit_.entity;
  warnings_.Add(warning::kWriteCoversAll,
                Cat("this names no entity, so it covers all that fit, once for each ",
                    visit_.variable, "; for that one alone, write ",
                    statement_->Is<ast::Update>()   ? Cat(agent, "-> before each component")
                    : statement_->Is<ast::Add>()    ? "ADD ... TO " + agent
                    : statement_->Is<ast::Remove>() ? "REMOVE ... FROM " + agent
                                                    : "DESTROY " + agent),
                unit_.source, statement_->span);
}

void UnitCompiler::GiveRows() {
  const Label end = assembler_.NewLabel();
  assembler_.Emit({steps::JumpUnlessOutput}, end);
  const auto& select = std::get<BoundSelect>(Begin(binder_.Statement(*statement_)).body);
  steps::List* list = selects_.Describe(select);
  if (IsOneRowOfScalars(select)) {
    for (std::size_t i = 0; i < select.values.size(); ++i)
      list->values[i] = values_.Value(select.values[i]);
  }
  assembler_.Emit(
      {.step = IsOneRowOfScalars(select) ? steps::OutputRow : steps::Output, .detail = list});
  assembler_.Place(end);
}

void UnitCompiler::Body(const ast::Require& /*require*/) {
  const BoundStatement& statement = Begin(binder_.Statement(*statement_));
  const auto& require = std::get<BoundRequire>(statement.body);
  if (require.cover.entities) return writes_.Bulk(statement, false);
  const Label holds = assembler_.NewLabel();
  values_.Branch(*require.cover.where, false, holds);
  assembler_.Emit(
      {.step = steps::Refuse,
       .a = values_.Value(require.message),
       .detail = assembler_.Keep(steps::Refusal{
           Reason::kRequireFailed, "this requirement doesn't hold", require.condition, true})});
  assembler_.Place(holds);
}

void UnitCompiler::Body(const ast::Update& update) {
  if (AssignsOnlyItsRows(update)) {
    BoundStatement bound = binder_.Statement(*statement_);
    ChooseWays(bound, catalog_);
    const auto& whole = std::get<BoundUpdate>(bound.body);
    WarnIfItCoversAll(whole.cover);
    if (alone() ||
        (whole.cover.entities && (whole.name != nullptr || !writes_.CoversFew(whole.cover))))
      return writes_.Bulk(Begin(std::move(bound)), alone());
  }
  const auto& assignments = std::get<BoundAssignments>(Begin(binder_.Assignments(update)).body);
  WarnIfItCoversAll(assignments.rows.cover);
  writes_.Assignments(assignments);
}

void UnitCompiler::Exchange(const ast::Coverage& coverage) {
  std::optional<Reg> entity;
  if (coverage.entity != nullptr) {
    entity =
        Begin(binder_.Single(coverage.entity, ScalarType::kEntity, "what names the entity"))[0];
    binder_.NameEntity(*entity);
  }
  const BoundStatement& statement = Begin(binder_.Statement(*statement_));
  const auto* exchange = std::get_if<BoundExchange>(&statement.body);
  const auto* destroy = std::get_if<BoundDestroy>(&statement.body);
  WarnIfItCoversAll(exchange != nullptr ? exchange->cover : destroy->cover);
  const std::optional<Reg> only =
      coverage.filter.empty() && coverage.where == nullptr ? entity : std::nullopt;
  const bool by_row =
      (!alone() || entity.has_value()) &&
      (exchange != nullptr ? writes_.Exchange(*exchange, only) : writes_.Destroy(*destroy, only));
  if (!by_row) writes_.Bulk(statement, alone(), entity);
}

void UnitCompiler::Spawn(const ast::Spawn& spawn, Reg to) {
  const BoundStatement& statement = Begin(binder_.Statement(spawn));
  if ((alone() && spawn.count != nullptr) || !writes_.Spawn(statement, to))
    writes_.Bulk(statement, alone() && to == kNothing, std::nullopt, to);
}

void UnitCompiler::Body(const ast::Emit& /*emit*/) {
  const BoundStatement& statement = Begin(binder_.Statement(*statement_));
  const auto& emit = std::get<BoundEmit>(statement.body);
  emit.cover.entities || !emit.cover.windows.empty() ? writes_.Bulk(statement, alone())
                                                     : writes_.Emit(emit);
}

void UnitCompiler::Body(const ast::Rearrange& /*rearrange*/) {
  writes_.Bulk(Begin(binder_.Statement(*statement_)), alone());
}

}  // namespace orrery::internal::vm
