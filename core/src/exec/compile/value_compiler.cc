#include "exec/compile/value_compiler.h"

#include "eval/kernels.h"
#include "exec/compile/select_compiler.h"
#include "exec/machine/steps.h"

namespace orrery::internal::vm {

using Op = Node::Op;

template <class F>
Reg ValueCompiler::Once(const Key& key, F emit) {
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  const Reg result = emit();
  known_.emplace(order_.emplace_back(key), result);
  return result;
}

Reg ValueCompiler::Pure(Lane lane, Instruction instruction, std::uint64_t what,
                        std::uint64_t more) {
  const Key key(reinterpret_cast<const void*>(instruction.step), instruction.a, instruction.b,
                instruction.c, what, more << 8 | static_cast<std::uint8_t>(lane));
  return Once(key, [&] {
    instruction.to = assembler_.NewRegister(lane);
    assembler_.Emit(instruction);
    return instruction.to;
  });
}

void ValueCompiler::ForgetSince(std::size_t mark) {
  for (; order_.size() > mark; order_.pop_back()) known_.erase(order_.back());
}

Reg ValueCompiler::Value(const Node& node) {
  if (node.op == Op::kVariable) return node.number;
  if (!IsSubquery(node)) return Once({&node, 0, 0, 0, 0, 0}, [&] { return Compute(node); });
  // Each of a subquery's columns is a separate node, so cache it by its number.
  return node.column +
         Once({nullptr, node.number, 0, 0, 0, 0}, [&] { return selects_->Subquery(node); });
}

Reg ValueCompiler::Compute(const Node& node) {
  switch (node.op) {
    case Op::kConstant:
      return assembler_.Constant(node.lane, node.constant);
    case Op::kInput:
      return assembler_.Input(node.number, node.lane);
    case Op::kResource:
    case Op::kField:
    case Op::kHas:
      return catalog_[node.component].is_family() ? Interpreted(node) : Load(node);
    case Op::kId:
      return node.followed ? Pure(Lane::kEntity, {steps::Living, kNothing, Value(node.args[0])})
                           : row_.entity;
    case Op::kIndex:
      return row_.index;
    case Op::kRandom:
      return Pure(node.lane,
                  {steps::ForRandom(node), kNothing, assembler_.site().key, row_.entity,
                   static_cast<std::int32_t>(row_.index), &node},
                  node.salt + node.number, node.column);
    case Op::kGroupColumn:
      return row_.groups[node.number];
    case Op::kAnd:
    case Op::kOr:
      return Junction(node);
    case Op::kCase:
    case Op::kCoalesce:
      return Choice(node);
    case Op::kIsNull:
      return Pure(Lane::kBool, {steps::IsNull, kNothing, Value(node.args[0])});
    case Op::kNotNull: {
      const Reg value = Value(node.args[0]);
      assembler_.Emit({.step = steps::NotNull, .a = value, .detail = &node});
      return value;
    }
    case Op::kKernel:
      return Kernel(node);
    default:
      return Interpreted(node);
  }
}

Reg ValueCompiler::Locate(Reg entity, const ComponentType& type) {
  return Pure(Lane::kUInt,
              type.side()
                  ? Instruction{steps::LocateSide, kNothing, entity, static_cast<Reg>(type.id)}
                  : Instruction{steps::Locate, kNothing, entity, assembler_.PlaceOf(type.id)});
}

Reg ValueCompiler::Load(const Node& node) {
  const Reg entity = node.followed              ? Value(node.args[0])
                     : node.op == Op::kResource ? kNothing
                                                : row_.entity;
  Reg address = Locate(entity, catalog_[node.component]);
  if (node.op == Op::kHas) return Pure(Lane::kBool, {steps::IsPresent, kNothing, address});
  if (const NodePtr* element = ElementArgument(node)) {
    address = Pure(Lane::kUInt, {steps::LocateElement, kNothing, address, Value(*element),
                                 static_cast<std::int32_t>(SizeOf(node.scalar))});
  }
  return Pure(node.lane, {steps::ForLoad(node.scalar), kNothing, address, node.offset});
}

Reg ValueCompiler::Kernel(const Node& node) {
  std::array<Reg, 3> args = {};
  for (std::size_t i = 0; i < node.args.size(); ++i) args[i] = Value(node.args[i]);
  // The key includes the argument count, since an omitted argument and a null one are both
  // kNothing.
  return Pure(node.lane,
              {steps::ForKernel(node), kNothing, args[0], args[1],
               static_cast<std::int32_t>(args[2]), &node},
              reinterpret_cast<std::uintptr_t>(node.kernel),
              std::uint64_t{node.number} << 16 | node.args.size() << 8 |
                  static_cast<std::uint8_t>(node.scalar));
}

Reg ValueCompiler::Junction(const Node& node) {
  const bool settles = node.op == Op::kOr;
  const Reg result = assembler_.NewRegister(Lane::kBool);
  const Label end = assembler_.NewLabel();
  assembler_.Move(result, assembler_.Constant(Lane::kBool, !settles));
  Value(node.args[0]);
  const Conditional rest(*this);
  for (const NodePtr& term : node.args)
    assembler_.Emit({steps::Junction, result, Value(term), settles}, end);
  assembler_.Place(end);
  return result;
}

Reg ValueCompiler::Choice(const Node& node) {
  const Reg result = assembler_.NewRegister(node.lane);
  const Label end = assembler_.NewLabel();
  if (node.op == Op::kCoalesce) Value(node.args[0]);
  const Conditional rest(*this);
  for (std::size_t i = 0; i + 1 < node.args.size(); ++i) {
    if (node.op == Op::kCoalesce) {
      assembler_.Move(result, Value(node.args[i]));
      assembler_.Emit({steps::JumpUnlessNull, kNothing, result}, end);
      continue;
    }
    const Conditional branch(*this);
    const Label next = assembler_.NewLabel();
    Branch(*node.args[i], false, next);
    assembler_.Move(result, Value(node.args[++i]));
    assembler_.Emit({steps::Jump}, end);
    assembler_.Place(next);
  }
  assembler_.Move(result, Value(node.args.back()));
  assembler_.Place(end);
  return result;
}

// A node that has no step of its own runs on the evaluator, for one row.
Reg ValueCompiler::Interpreted(const Node& node) {
  const auto variable = [](Reg number, Lane lane, Span span) {
    return std::make_shared<const Node>(Node{.op = Op::kVariable,
                                             .lane = lane,
                                             .scalar = ScalarOf(lane),
                                             .span = span,
                                             .number = number,
                                             .nullable = true});
  };
  Node single = node;
  for (NodePtr& arg : single.args) arg = variable(Value(arg), arg->lane, arg->span);
  if (ReadsEntity(node)) {
    single.args.insert(single.args.begin(), variable(row_.entity, Lane::kEntity, node.span));
    single.followed = true;
  }
  const Reg result = assembler_.NewRegister(node.lane);
  assembler_.Emit(
      {.step = steps::Evaluate, .to = result, .detail = assembler_.Keep(std::move(single))});
  return result;
}

void ValueCompiler::Branch(const Node& condition, bool when, Label target) {
  const auto& args = condition.args;
  if (condition.op == Op::kAnd || condition.op == Op::kOr) {
    // The outcome of a term that short-circuits the rest: true for OR, and not true for AND.
    const bool settling = condition.op == Op::kOr;
    if (when == settling) {
      for (const NodePtr& term : args) Branch(*term, when, target);
      return;
    }
    const Conditional terms(*this);
    const Label settled = assembler_.NewLabel();
    for (std::size_t i = 0; i + 1 < args.size(); ++i) Branch(*args[i], settling, settled);
    Branch(*args.back(), when, target);
    return assembler_.Place(settled);
  }
  if (condition.kernel == kernels::Not && !args[0]->nullable)
    return Branch(*args[0], !when, target);
  if (condition.op == Op::kCoalesce && args.size() == 2 && args[1]->op == Op::kConstant &&
      args[1]->constant == false)
    return Branch(*args[0], when, target);
  if (condition.op == Op::kIsNull)
    return assembler_.Emit(
        {when ? steps::JumpIfNull : steps::JumpUnlessNull, kNothing, Value(args[0])}, target);
  if (const Step step = steps::ForBranch(condition, when))
    return assembler_.Emit({step, kNothing, Value(args[0]), Value(args[1])}, target);
  assembler_.Emit({when ? steps::JumpIfTrue : steps::JumpUnlessTrue, kNothing, Value(condition)},
                  target);
}

void ValueCompiler::Hoist(const Node& node) {
  if (node.uniform && !node.fallible) {
    Value(node);
    return;
  }
  for (const NodePtr& arg : node.args) Hoist(*arg);
}

}  // namespace orrery::internal::vm
