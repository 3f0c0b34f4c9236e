#include "exec/compile/write_compiler.h"

#include <algorithm>
#include <set>

#include "orrery/internal/text.h"

namespace orrery::internal::vm {
namespace {

using Op = Node::Op;
using Cell = BoundAssignments::Cell;

// Strips a kNotNull, since the step that stores a value checks for null itself.
const Node& Unchecked(const NodePtr& value) {
  return value->op == Op::kNotNull ? *value->args[0] : *value;
}

std::vector<NodePtr> NodesOf(const std::vector<Target>& targets) {
  std::vector<NodePtr> nodes;
  for (const Target& target : targets) {
    for (const Target::Assignment& assignment : target.assignments)
      nodes.push_back(assignment.value);
  }
  return nodes;
}

bool HasLateIsotope(const std::vector<Target>& targets) {
  return std::ranges::any_of(targets,
                             [](const Target& target) { return target.discriminant != nullptr; });
}

}  // namespace

bool WriteCompiler::CoversFew(const Cover& cover) const {
  BoundSelect rows;
  rows.cover = cover;
  if (!SelectCompiler::CanSearch(rows)) return false;
  const SearchPlan plan = PlanSearch(rows, false, catalog_);
  return plan.source == SearchPlan::Source::kHandle ||
         (cover.where != nullptr && cover.where->of_variable &&
          (plan.source == SearchPlan::Source::kLookUp || !plan.dimensions.empty()));
}

void WriteCompiler::ForEachListed(Reg mark, std::vector<Reg> registers, bool backwards,
                                  absl::FunctionRef<void()> each) {
  const Reg first = assembler_.NewRegister(Lane::kUInt);
  const Reg end = assembler_.NewRegister(Lane::kUInt);
  const Assembler::Label body = assembler_.NewLabel();
  const Assembler::Label next = assembler_.NewLabel();
  assembler_.Move(first, mark);
  assembler_.Emit({steps::Mark, end});
  assembler_.Emit({steps::Jump}, next);
  assembler_.Place(body);
  values_.ForgetAll();
  each();
  assembler_.Place(next);
  assembler_.Emit({backwards ? steps::LastListed : steps::NextListed, kNothing, first, end, 0,
                   assembler_.Keep(steps::List{std::move(registers)})},
                  body);
  assembler_.Emit({steps::Truncate, kNothing, mark});
}

void WriteCompiler::ForEachCovered(const Cover& cover, std::vector<NodePtr> nodes, bool backwards,
                                   absl::FunctionRef<void(std::span<const Reg>)> each) {
  BoundSelect* rows = assembler_.Keep(BoundSelect());
  rows->cover = cover;
  rows->values = std::move(nodes);
  rows->values.insert(rows->values.begin(),
                      std::make_shared<const Node>(Node{.op = Op::kId,
                                                        .lane = Lane::kEntity,
                                                        .scalar = ScalarType::kEntity,
                                                        .uniform = false,
                                                        .of_row = true}));
  std::vector<Reg> registers;
  for (const NodePtr& value : rows->values)
    registers.push_back(assembler_.NewRegister(value->lane));
  ForEachListed(selects_.List(*rows), registers, backwards, [&] { each(registers); });
}

void WriteCompiler::Assignments(const BoundAssignments& update) {
  const Cover& cover = update.rows.cover;
  if (!cover.entities) {
    const Assembler::Label end = assembler_.NewLabel();
    if (cover.where != nullptr) values_.Branch(*cover.where, false, end);
    Cells(update, false);
    return assembler_.Place(end);
  }
  const bool claims = !std::ranges::all_of(update.cells, &Cell::own_row) &&
                      !std::ranges::all_of(update.cells, &Cell::adds);
  ForEachListed(selects_.List(update.rows), update.registers, false,
                [&] { Cells(update, claims); });
  if (claims) assembler_.Emit({steps::ForgetClaims});
}

void WriteCompiler::Cells(const BoundAssignments& update, bool claims) {
  const std::vector<Cell>& cells = update.cells;
  std::set<Reg> assigned;
  for (const Cell& cell : cells) {
    if (cell.place->op == Op::kVariable) assigned.insert(cell.place->number);
  }
  std::vector<CellRegisters> from;
  for (const Cell& cell : cells) {
    const Node& place = *cell.place;
    CellRegisters& one = from.emplace_back();
    if (place.followed) one.entity = values_.Value(place.args[0]);
    if (place.keyed) one.isotope = values_.Value(*IsotopeArgument(place));
    if (const NodePtr* element = ElementArgument(place)) one.element = values_.Value(*element);
    one.value = values_.Value(Unchecked(cell.value));
    if (place.op == Op::kVariable && assigned.contains(one.value)) {
      const Reg copy = assembler_.NewRegister(place.lane);
      assembler_.Move(copy, std::exchange(one.value, copy));
    }
    if (claims)
      assembler_.Emit({steps::Claim, one.isotope, one.entity, one.element, cell.adds, &place});
  }
  for (const auto& [condition, place] : update.clashes) {
    const ValueCompiler::Conditional test(values_);
    const Assembler::Label clash = assembler_.NewLabel();
    values_.Branch(*condition, true, clash);
    assembler_.Aside([&, place = place] {
      assembler_.Place(clash);
      assembler_.Emit(
          {.step = steps::Refuse,
           .detail = assembler_.Keep(steps::Refusal{
               Reason::kInvalidValue,
               Cat("this assigns ", place->label, " of one entity twice; only += and -= add up"),
               place->span})});
    });
  }

  // Clear all the old names first, so that two entities can swap names.
  const auto names =
      std::ranges::count_if(cells, [](const Cell& cell) { return cell.place->op == Op::kName; });
  for (std::size_t i = 0; names > 1 && i < cells.size(); ++i) {
    if (cells[i].place->op == Op::kName)
      assembler_.Emit({.step = steps::Rename, .a = from[i].entity, .detail = cells[i].place.get()});
  }
  std::set<Reg> counted;
  for (std::size_t first = 0, end = 1; first < cells.size(); first = end++) {
    const Node& place = *cells[first].place;
    if (place.op == Op::kVariable) continue;
    const bool counts = counted.insert(from[first].entity).second;
    if (place.op == Op::kName) {
      assembler_.Emit(
          {steps::Rename, kNothing, from[first].entity, from[first].value, counts, &place});
      continue;
    }
    while (end < cells.size() && cells[end].place->component == place.component &&
           from[end].entity == from[first].entity && from[end].isotope == from[first].isotope)
      ++end;
    Store(std::span(cells).subspan(first, end - first), std::span(from).subspan(first), counts);
  }
  // Assign variables last, since the other cells may name their entities through them.
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].place->op == Op::kVariable) assembler_.Move(cells[i].place->number, from[i].value);
  }
}

void WriteCompiler::Store(std::span<const Cell> cells, std::span<const CellRegisters> from,
                          bool counts) {
  const NodePtr& place = cells[0].place;
  const bool resource = place->op == Op::kResource;
  const steps::Opened* opened =
      assembler_.Keep(steps::Opened{place->component, assembler_.PlaceOf(place->component),
                                    assembler_.program().scratches++, place->keyed, counts, place});
  const Reg address = assembler_.NewRegister(Lane::kUInt);
  assembler_.Emit({resource ? steps::OpenResource : steps::Open, address, from[0].entity,
                   from[0].isotope, 0, opened});
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Node& field = *cells[i].place;
    Reg at = address;
    if (ElementArgument(field) != nullptr) {
      assembler_.Emit({steps::LocateElement, at = assembler_.NewRegister(Lane::kUInt), address,
                       from[i].element, static_cast<std::int32_t>(SizeOf(field.scalar))});
    }
    assembler_.Emit(
        {steps::ForStore(field.scalar), at, from[i].value, field.offset, 0, cells[i].value.get()});
  }
  assembler_.Emit({resource ? steps::CloseResource : steps::Close, address, from[0].entity,
                   kNothing, 0, opened});
}

std::vector<Reg> WriteCompiler::ValuesOf(const std::vector<Target>& targets) {
  std::vector<Reg> registers;
  for (const NodePtr& node : NodesOf(targets)) registers.push_back(values_.Value(Unchecked(node)));
  return registers;
}

steps::Change WriteCompiler::Build(const std::vector<Target>& targets, std::span<const Reg> from) {
  steps::Change change;
  auto value = from.begin();
  for (const Target& target : targets) {
    const std::uint32_t scratch = assembler_.program().scratches++;
    change.added.push_back(target.component);
    change.scratches.push_back(scratch);
    if (catalog_[target.component].layout->size == 0) continue;
    const Reg address = assembler_.NewRegister(Lane::kUInt);
    assembler_.Emit({.step = steps::OpenBlank,
                     .to = address,
                     .detail = assembler_.Keep(
                         steps::Opened{target.component, 0, scratch, false, false, nullptr})});
    for (const Target::Assignment& assignment : target.assignments)
      assembler_.Emit({steps::ForStore(assignment.scalar), address, *value++, assignment.offset, 0,
                       assignment.value.get()});
  }
  return change;
}

bool WriteCompiler::Exchange(const BoundExchange& exchange, std::optional<Reg> entity) {
  const std::vector<NodePtr> nodes = NodesOf(exchange.added);
  // A value may fail only for an entity that lacks its component, so leave several components with
  // fallible values to Bulk.
  if (HasLateIsotope(exchange.added) || !exchange.removed_isotopes.empty() ||
      (exchange.added.size() > 1 && std::ranges::any_of(nodes, &Node::fallible)))
    return false;
  const auto apply = [&](Reg to, std::span<const Reg> from) {
    steps::Change change = Build(exchange.added, from);
    change.removed = exchange.removed;
    assembler_.Emit(
        {.step = steps::Exchange, .a = to, .detail = assembler_.Keep(std::move(change))});
  };
  if (!entity.has_value() || std::ranges::any_of(nodes, &Node::of_row) ||
      !exchange.cover.windows.empty()) {
    if (!CoversFew(exchange.cover)) return false;
    ForEachCovered(exchange.cover, nodes, false,
                   [&](std::span<const Reg> row) { apply(row[0], row.subspan(1)); });
    return true;
  }
  const Assembler::Label end = assembler_.NewLabel();
  if (std::ranges::any_of(nodes, &Node::fallible)) {
    const Reg living = assembler_.NewRegister(Lane::kEntity);
    assembler_.Emit({steps::Living, living, *entity});
    assembler_.Emit({steps::JumpIfNull, kNothing, living}, end);
    assembler_.Emit({steps::JumpUnlessNull, kNothing,
                     values_.Locate(*entity, catalog_[exchange.added[0].component])},
                    end);
  }
  apply(*entity, ValuesOf(exchange.added));
  assembler_.Place(end);
  return true;
}

bool WriteCompiler::Destroy(const BoundDestroy& destroy, std::optional<Reg> entity) {
  const auto apply = [&](std::span<const Reg> row) {
    assembler_.Emit({steps::Destroy, kNothing, row[0]});
  };
  if (entity.has_value()) {
    apply({&*entity, 1});
  } else if (CoversFew(destroy.cover)) {
    ForEachCovered(destroy.cover, {}, true, apply);
  } else {
    return false;
  }
  return true;
}

bool WriteCompiler::Spawn(const BoundStatement& statement, Reg to) {
  constexpr int kWorthPages = 32;
  const auto& spawn = std::get<BoundSpawn>(statement.body);
  if (spawn.cover.entities || HasLateIsotope(spawn.components)) return false;
  const auto work_out = [&](Reg index) {
    values_.SwapRow({.index = index});
    std::vector<Reg> row = ValuesOf(spawn.components);
    row.push_back(values_.Value(spawn.name));
    values_.SwapRow({});
    return row;
  };
  const auto apply = [&](std::span<const Reg> row) {
    steps::Change change = Build(spawn.components, row);
    if (spawn.name != nullptr) change.name = spawn.name->span;
    assembler_.Emit({steps::Spawn, to != kNothing ? to : assembler_.NewRegister(Lane::kEntity),
                     row.back(), kNothing, 0, assembler_.Keep(std::move(change))});
  };
  if (spawn.count == nullptr) {
    apply(work_out(assembler_.Constant(Lane::kInt, 0)));
    return true;
  }
  const Assembler::Label many = assembler_.NewLabel();
  const Assembler::Label body = assembler_.NewLabel();
  const Assembler::Label next = assembler_.NewLabel();
  const Assembler::Label end = assembler_.NewLabel();
  const Reg count = values_.Value(spawn.count);
  const Reg index = assembler_.NewRegister(Lane::kInt);
  const Reg mark = assembler_.NewRegister(Lane::kUInt);
  assembler_.Emit(
      {steps::JumpIfAbove, kNothing, count, assembler_.Constant(Lane::kUInt, kWorthPages)}, many);
  assembler_.Emit({steps::Mark, mark});
  assembler_.Move(index, assembler_.Constant(Lane::kInt, -1));
  assembler_.Emit({steps::Jump}, next);
  assembler_.Place(body);
  const std::vector<Reg> row = work_out(index);
  assembler_.Emit({.step = steps::Push, .detail = assembler_.Keep(steps::List{row})});
  assembler_.Place(next);
  assembler_.Emit({steps::NextIndex, index, count}, body);
  std::vector<Reg> loaded;
  for (const Reg value : row)
    loaded.push_back(assembler_.NewRegister(assembler_.program().lanes[value]));
  ForEachListed(mark, loaded, false, [&] { apply(loaded); });
  assembler_.Place(end);
  assembler_.Aside([&] {
    assembler_.Place(many);
    Bulk(statement, false);
    assembler_.Emit({steps::Jump}, end);
  });
  return true;
}

void WriteCompiler::Emit(const BoundEmit& emit) {
  assembler_.Emit(
      {.step = steps::Emit, .detail = assembler_.Keep(Build(emit.events, ValuesOf(emit.events)))});
}

void WriteCompiler::Bulk(const BoundStatement& statement, bool last, std::optional<Reg> entity,
                         Reg spawned) {
  ComponentMask written = std::holds_alternative<BoundRequire>(statement.body) ? 0 : kAllComponents;
  if (const auto* update = std::get_if<BoundUpdate>(&statement.body);
      update != nullptr && update->name == nullptr) {
    written = 0;
    for (const auto* targets : {&update->components, &update->resources}) {
      for (const Target& target : *targets) written |= MaskOf(target.component);
    }
  }
  if (const auto* emit = std::get_if<BoundEmit>(&statement.body))
    written = MaskOf(emit->events.front().component);
  assembler_.Emit({steps::RunBulk, spawned, entity.value_or(kNothing), kNothing, entity.has_value(),
                   assembler_.Keep(steps::Bulk{&statement, written, last})});
}

}  // namespace orrery::internal::vm
