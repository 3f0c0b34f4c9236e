// Variables, branches, loops and calls.

#include "exec/compile/unit_compiler.h"

#include "bind/effects.h"
#include "eval/random.h"
#include "orrery/internal/text.h"
#include "plan/pitfalls.h"
#include "syntax/parser.h"

namespace orrery::internal::vm {
namespace {

Binder::Options ForProgram(Binder::Options options, Variables* variables, bool pins_all) {
  options.purpose = BindPurpose::kTrial;
  options.variables = variables;
  options.pins_all = pins_all;
  return options;
}

// The random salt of a unit's n-th statement, counting those in blocks. Changing it changes users'
// simulations.
std::uint64_t PlaceOf(std::uint64_t number) { return Derive(0, number) | 1; }

}  // namespace

Unit& Compilation::UnitOf(const Routine& procedure, Binder& binder) {
  Unit*& unit = units[&procedure];
  if (unit != nullptr) return *unit;
  std::deque<Unit>& all = assembler.program().units;
  unit = &all.emplace_back(Unit{procedure.info.name, procedure.body->source(), procedure.body,
                                static_cast<std::uint32_t>(all.size())});
  unit->key = assembler.NewRegister(Lane::kUInt, *unit);
  for (const RoutineInfo::Argument& argument : procedure.info.arguments) {
    for (const ScalarType scalar : binder.TypeOf(ParseArgument(argument)).scalars)
      unit->arguments.push_back(assembler.NewRegister(LaneOf(scalar), *unit));
  }
  waiting.push_back(&procedure);
  return *unit;
}

UnitCompiler::UnitCompiler(Compilation& compilation, Unit& unit, Binder::Options options,
                           Warnings& warnings)
    : compilation_(compilation),
      assembler_(compilation.assembler),
      catalog_(*compilation.state.catalog),
      unit_(unit),
      warnings_(warnings),
      binder_(compilation.state, unit.source, ForProgram(options, this, compilation.pins_all),
              compilation.inputs, warnings),
      selects_(assembler_, catalog_),
      values_(selects_.values()),
      writes_(assembler_, catalog_, selects_),
      site_{&unit, {}, unit.key} {
  assembler_.set_unit(unit);
  assembler_.set_site(site_);
}

void UnitCompiler::Procedure(const Routine& procedure) {
  std::size_t next = 0;
  for (const RoutineInfo::Argument& argument : procedure.info.arguments) {
    const Variable& variable = variables_[argument.name] = {binder_.TypeOf(ParseArgument(argument)),
                                                            unit_.arguments[next]};
    next += variable.type.scalars.size();
  }
  const Label entry = assembler_.NewLabel();
  assembler_.Place(entry);
  assembler_.Export(entry, unit_.entry);
  Block(procedure.body->statements);
  assembler_.Emit({steps::Return});
  compilation_.node_bytes += binder_.bytes();
}

void UnitCompiler::OfScript(const ast::Statement& statement, const ScriptVariables& variables) {
  script_ = &variables;
  Statement(statement);
  assembler_.Emit({steps::Stop});
  compilation_.node_bytes += binder_.bytes();
}

void UnitCompiler::CallFromOutside(const Routine& procedure) {
  std::vector<Reg> arguments;
  for (const RoutineInfo::Argument& argument : procedure.info.arguments) {
    const Variable& variable = Declare(argument.name, binder_.TypeOf(ParseArgument(argument)));
    assembler_.program().shared.push_back({argument.name, variable, false});
    for (Reg i = 0; i < variable.type.scalars.size(); ++i)
      arguments.push_back(variable.first_register + i);
  }
  place_ = PlaceOf(0);
  EmitCall(procedure, std::move(arguments));
  assembler_.Emit({steps::Stop});
}

Variable& UnitCompiler::Declare(const std::string& name, VariableType type) {
  Variable& variable =
      variables_[name] = {std::move(type), static_cast<Reg>(assembler_.program().lanes.size())};
  for (const ScalarType scalar : variable.type.scalars) assembler_.NewRegister(LaneOf(scalar));
  return variable;
}

const Variable& UnitCompiler::Find(const std::string& name) {
  if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
  const Variable& variable = Declare(name, script_->at(name).type);
  assembler_.program().shared.push_back({name, variable, false});
  return variable;
}

void UnitCompiler::Block(const ast::Block& block) {
  const ast::Statement* const around = statement_;
  const std::uint64_t place = place_;
  ++depth_;
  for (const ast::Statement& statement : block) Statement(statement);
  --depth_;
  statement_ = around;
  if (around != nullptr) Enter(around->span, place);
}

void UnitCompiler::Enter(Span span, std::uint64_t place) {
  site_.span = span;
  assembler_.set_site(site_);
  binder_.set_place(place_ = place);
  values_.ForgetAll();
}

void UnitCompiler::Statement(const ast::Statement& statement) {
  statement_ = &statement;
  // A plain statement of a script draws the same random numbers as if its variables were
  // parameters.
  const bool plain = alone() && !statement.Is<ast::If, ast::Repeat, ast::ForEach, ast::Call>();
  Enter(statement.span, plain ? 0 : PlaceOf(statements_));
  ++statements_;
  unit_.source.At(statement.span, [&] {
    std::visit(
        [&](const auto& body) {
          if constexpr (requires { this->Body(body); }) Body(body);
        },
        statement.body);
  });
}

const BoundStatement& UnitCompiler::Begin(BoundStatement bound) {
  BoundStatement& kept = *assembler_.Keep(std::move(bound));
  ChooseWays(kept, catalog_);
  WarnOfPitfalls(kept, catalog_, unit_.source, warnings_);
  selects_.Begin(kept);
  for (const InputCollector::Use use : compilation_.inputs.TakeUses()) {
    if (use.slot >= assembler_.program().inputs.size())
      assembler_.program().inputs.resize(use.slot + 1);
    assembler_.Emit(
        {.step = steps::FetchInput, .a = use.slot, .detail = assembler_.Keep(use.span)});
  }
  return kept;
}

std::vector<Reg> UnitCompiler::Begin(Binder::Values values) {
  Begin(std::move(values.statement));
  std::vector<Reg> registers;
  for (const NodePtr& node : *assembler_.Keep(std::move(values.operand.nodes))) {
    WarnOfPitfalls(*node, unit_.source, warnings_);
    registers.push_back(values_.Value(node));
  }
  return registers;
}

void UnitCompiler::Branch(const ast::ExprPtr& condition, bool when, Label target) {
  Binder::Values test = binder_.Test(condition);
  Begin(std::move(test.statement));
  values_.Branch(**assembler_.Keep(test.operand.nodes[0]), when, target);
}

void UnitCompiler::Body(const ast::Let& let) {
  const ast::Declaration& first = let.variables[0];
  std::vector<VariableType> types;
  std::vector<Reg> values;
  if (let.spawn == nullptr) {
    values = Begin(binder_.Let(let, types));
  } else {
    types = {{{}, {ScalarType::kEntity}}};
    if (let.variables.size() > 1 || (first.typed() && binder_.TypeOf(first) != types[0]) ||
        let.spawn->count != nullptr || let.spawn->for_each.has_value())
      Fail(Reason::kInvalidStatement,
           "LET takes the one entity of a SPAWN without a count or FOR EACH");
    values = {assembler_.NewRegister(Lane::kEntity)};
    Spawn(*let.spawn, values[0]);
  }
  auto value = values.begin();
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::string& name = let.variables[i].name.text;
    const Variable& variable = Declare(name, types[i]);
    for (Reg element = 0; element < types[i].scalars.size(); ++element)
      assembler_.Move(variable.first_register + element, *value++);
    if (alone()) assembler_.program().shared.push_back({name, variable, true});
  }
}

void UnitCompiler::Body(const ast::If& choice) {
  const Label end = assembler_.NewLabel();
  for (const ast::If::Branch& branch : choice.branches) {
    const Label next = assembler_.NewLabel();
    if (branch.condition != nullptr) Branch(branch.condition, false, next);
    Block(branch.body);
    if (&branch != &choice.branches.back()) assembler_.Emit({steps::Jump}, end);
    assembler_.Place(next);
  }
  assembler_.Place(end);
}

steps::Loop* UnitCompiler::LoopBody(const ast::Block& body, Loop labels) {
  steps::Loop* loop =
      assembler_.Keep(steps::Loop{site_.key, assembler_.NewRegister(Lane::kUInt), place_});
  const std::uint32_t before = assembler_.size();
  site_.key = loop->key;
  loops_.push_back(labels);
  Block(body);
  loops_.pop_back();
  loop->work = 16 + 2 * (assembler_.size() - before);
  assembler_.Place(labels.next);
  return loop;
}

void UnitCompiler::AddAssigned(const ast::Block& block, std::vector<Reg>& registers) {
  for (const ast::Statement& statement : block) {
    Spend(64);
    if (const auto* repeat = std::get_if<ast::Repeat>(&statement.body))
      AddAssigned(repeat->body, registers);
    if (const auto* each = std::get_if<ast::ForEach>(&statement.body))
      AddAssigned(each->body, registers);
    if (const auto* choice = std::get_if<ast::If>(&statement.body)) {
      for (const ast::If::Branch& branch : choice->branches) AddAssigned(branch.body, registers);
    }
    const auto* update = std::get_if<ast::Update>(&statement.body);
    for (std::size_t i = 0; update != nullptr && i < update->assignments.size(); ++i) {
      const std::string& name = ast::RootOf(*update->assignments[i].target).name.text;
      if (!variables_.contains(name) && (script_ == nullptr || !script_->contains(name))) continue;
      const Variable& variable = Find(name);
      if (std::ranges::count(registers, variable.first_register) > 0) continue;
      for (Reg element = 0; element < variable.type.scalars.size(); ++element)
        registers.push_back(variable.first_register + element);
    }
  }
}

void UnitCompiler::Body(const ast::Repeat& repeat) {
  const Reg count = assembler_.NewRegister(Lane::kInt);
  const Reg round = assembler_.NewRegister(Lane::kInt);
  assembler_.Move(count,
                  Begin(binder_.Single(repeat.count, ScalarType::kI64, "the number of rounds"))[0]);
  const bool compares_worlds = repeat.unchanged.has_value() && Writes(*statement_, catalog_);
  const Reg worlds = assembler_.NewRegister(Lane::kUInt);
  std::vector<Reg> watched;
  if (repeat.unchanged.has_value() && !compares_worlds) AddAssigned(repeat.body, watched);
  const Loop labels{assembler_.NewLabel(), assembler_.NewLabel()};
  const Label body = assembler_.NewLabel();
  const Label again = assembler_.NewLabel();

  if (compares_worlds) assembler_.Emit({steps::MarkWorlds, worlds});
  assembler_.Emit(
      {steps::BeginRounds, round, count, kNothing, 0, assembler_.Keep(repeat.count->span)}, again);
  assembler_.Place(body);
  if (compares_worlds) assembler_.Emit({steps::KeepWorld, kNothing, worlds});
  const auto copies = static_cast<Reg>(assembler_.program().lanes.size());
  for (const Reg variable : watched)
    assembler_.Move(assembler_.NewRegister(assembler_.program().lanes[variable]), variable);
  const steps::Loop* loop = LoopBody(repeat.body, labels);
  if (repeat.until != nullptr) Branch(repeat.until, true, labels.end);
  if (compares_worlds) assembler_.Emit({steps::JumpIfChanged, kNothing, worlds}, again);
  for (Reg i = 0; i < watched.size(); ++i)
    assembler_.Emit({steps::JumpIfDiffers, kNothing, watched[i], copies + i}, again);
  if (repeat.unchanged.has_value()) assembler_.Emit({steps::Jump}, labels.end);

  site_.key = loop->outer_key;
  assembler_.Place(again);
  assembler_.Emit({steps::NextRound, round, count, kNothing, 0, loop}, body);
  if (repeat.until != nullptr || repeat.unchanged.has_value()) {
    assembler_.Emit({.step = steps::Refuse,
                     .detail = assembler_.Keep(steps::Refusal{
                         Reason::kRequireFailed,
                         "REPEAT has run all its rounds, and this doesn't hold yet; allow more, or "
                         "use BREAK instead",
                         repeat.until != nullptr ? repeat.until->span : *repeat.unchanged})});
  }
  assembler_.Place(labels.end);
  if (compares_worlds) assembler_.Emit({steps::ForgetWorlds, kNothing, worlds});
}

void UnitCompiler::Body(const ast::ForEach& each) {
  if (each.of_events) return ForEachEvent(each);
  BoundStatement bound = binder_.Entities(each.rows);
  auto& select = std::get<BoundSelect>(bound.body);
  const Node& key = *select.values.back();
  const bool shuffles = select.order.size() == 1 && !select.order[0].descending &&
                        key.op == Node::Op::kRandom && select.limit == nullptr &&
                        select.offset == nullptr;
  const NodePtr* random = shuffles ? assembler_.Keep(select.values.back()) : nullptr;
  if (shuffles) {
    select.order.clear();
    select.values.resize(1);
  }
  if (select.grouped)
    Fail(Reason::kInvalidStatement, "FOR EACH can't order its entities by an aggregate");
  const auto width = static_cast<Reg>(select.values.size());
  const Reg mark = selects_.List(std::get<BoundSelect>(Begin(std::move(bound)).body));
  if (width > 1) assembler_.Emit({steps::KeepFirstColumn, kNothing, mark, width});
  if (shuffles) assembler_.Emit({steps::Shuffle, kNothing, mark, site_.key, 0, random->get()});

  const Reg next = assembler_.NewRegister(Lane::kUInt);
  const Reg end = assembler_.NewRegister(Lane::kUInt);
  const Loop labels{assembler_.NewLabel(), assembler_.NewLabel()};
  const Label body = assembler_.NewLabel();
  Variable& variable = Declare(each.variable.text, {{}, {ScalarType::kEntity}});
  variable.fixed = true;
  const Site around = site_;
  const Reg agent = site_.agent = variable.first_register;
  site_.agent_name = each.variable.text;
  Visit outer = std::exchange(visit_, {agent, "$" + each.variable.text, "$" + each.variable.text});
  assembler_.Move(next, mark);
  assembler_.Emit({steps::MarkAgents, end, mark});
  assembler_.Emit({steps::Jump}, labels.next);
  assembler_.Place(body);
  const std::uint32_t before = assembler_.size();
  steps::Loop* loop = LoopBody(each.body, labels);
  constexpr std::size_t kMostPrefetched = 4;
  for (const Instruction& one : assembler_.Since(before)) {
    if (one.step == steps::Locate && one.a == agent && loop->places.size() < kMostPrefetched &&
        std::ranges::count(loop->places, one.b) == 0)
      loop->places.push_back(one.b);
  }
  assembler_.Emit({steps::NextAgent, agent, next, end, 0, loop}, body);
  assembler_.Place(labels.end);
  assembler_.Emit({steps::Truncate, kNothing, mark});
  site_ = around;
  visit_ = std::move(outer);
}

void UnitCompiler::ForEachEvent(const ast::ForEach& each) {
  VariableType type;
  const auto& select = std::get<BoundSelect>(Begin(binder_.Events(each.rows, type)).body);
  const Reg mark = selects_.List(select);
  const Reg next = assembler_.NewRegister(Lane::kUInt);
  const Reg end = assembler_.NewRegister(Lane::kUInt);
  const Reg round = assembler_.NewRegister(Lane::kInt);
  Variable& variable = Declare(each.variable.text, std::move(type));
  variable.fixed = true;
  std::vector<Reg> row;
  for (const NodePtr& value : select.values) {
    row.push_back(row.size() < variable.type.scalars.size()
                      ? variable.first_register + static_cast<Reg>(row.size())
                      : assembler_.NewRegister(value->lane));
  }
  const std::string name = "$" + each.variable.text;
  const auto entity =
      std::ranges::find(select.outputs, FieldType{ScalarType::kEntity}, &BoundSelect::Output::type);
  Visit outer = std::exchange(
      visit_, {variable.first_register, name,
               Cat(name, ".", entity == select.outputs.end() ? "entity" : entity->member)});

  const Loop labels{assembler_.NewLabel(), assembler_.NewLabel()};
  const Label body = assembler_.NewLabel();
  const Label loaded = assembler_.NewLabel();
  assembler_.Move(next, mark);
  assembler_.Move(round, assembler_.Constant(Lane::kInt, 0));
  assembler_.Emit({steps::MarkAgents, end, mark});
  assembler_.Emit({steps::Jump}, labels.next);
  assembler_.Place(body);
  const steps::Loop* loop = LoopBody(each.body, labels);
  site_.key = loop->outer_key;
  assembler_.Emit(
      {steps::NextListed, kNothing, next, end, 0, assembler_.Keep(steps::List{std::move(row)})},
      loaded);
  assembler_.Emit({steps::Jump}, labels.end);
  assembler_.Place(loaded);
  // The round never reaches `end`, which counts the listed values, so this always jumps.
  assembler_.Emit({steps::NextRound, round, end, kNothing, 0, loop}, body);
  assembler_.Place(labels.end);
  assembler_.Emit({steps::Truncate, kNothing, mark});
  visit_ = std::move(outer);
}

void UnitCompiler::Body(ast::Jump jump) {
  if (jump == ast::Jump::kReturn)
    return assembler_.Emit({script_ != nullptr ? steps::EndScript : steps::Return});
  assembler_.Emit({steps::Jump},
                  jump == ast::Jump::kBreak ? loops_.back().end : loops_.back().next);
}

void UnitCompiler::Body(const ast::Call& call) {
  const Routine& routine =
      *unit_.source.At(call.routine.span, [&] { return &catalog_.Callable(call.routine.text); });
  routine.is_procedure() ? EmitCall(routine, Begin(binder_.Arguments(call, routine))) : GiveRows();
}

void UnitCompiler::EmitCall(const Routine& procedure, std::vector<Reg> arguments) {
  const Unit& callee = compilation_.UnitOf(procedure, binder_);
  assembler_.Emit(
      {.step = steps::Call,
       .a = site_.key,
       .detail = assembler_.Keep(steps::CallSite{&callee, std::move(arguments), place_})});
}

}  // namespace orrery::internal::vm
