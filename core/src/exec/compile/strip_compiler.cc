#include "exec/compile/strip_compiler.h"

#include <algorithm>
#include <map>

#include "eval/kernels.h"
#include "orrery/internal/interrupt.h"

namespace orrery::internal::vm {
namespace {

using Op = Node::Op;

bool IsOnRing(const Node& node) {
  return node.kernel == kernels::ShorterWay || node.kernel == kernels::ShorterGap;
}

// Whether the node is the CASE that FILTER wraps around an aggregate's argument.
bool IsFiltered(const Node& node) {
  return node.op == Op::kCase && node.args.size() == 3 && node.args[2]->op == Op::kConstant &&
         node.args[2]->constant.is_null();
}

// Whether the node is a float or a comparison that can't fail, and is null only if a register is
// null.
bool FitsStrips(const Node& node, const Catalog& catalog) {
  Spend(16);
  if (node.uniform) return IsFloat(node.lane) && !node.fallible;
  if (node.op == Op::kField)
    return IsFloat(node.lane) && node.args.empty() && !node.nullable &&
           !catalog[node.component].side() && !catalog[node.component].is_family();
  return (node.op == Op::kAnd || StripLoopOf(node) != nullptr) &&
         (!IsOnRing(node) || node.args[1]->uniform) &&
         std::ranges::all_of(node.args,
                             [&](const NodePtr& arg) { return FitsStrips(*arg, catalog); });
}

class StripCompiler {
 public:
  StripCompiler(Assembler& assembler, ValueCompiler& values)
      : assembler_(assembler), values_(values) {}

  void Require(const Node& condition) { condition_ = Both(condition_, Of(condition)); }

  void Sum(const Aggregate& aggregate, std::uint32_t totals) {
    StripProgram::Sum sum{totals, std::nullopt, condition_};
    const Node* argument = aggregate.argument.get();
    if (argument != nullptr && IsFiltered(*argument)) {
      sum.condition = Both(condition_, Of(*argument->args[0]));
      argument = argument->args[1].get();
    }
    if (argument != nullptr) sum.values = Of(*argument);
    program_.sums.push_back(sum);
  }

  StripProgram Finish() && { return std::move(program_); }

 private:
  std::uint32_t Both(std::optional<std::uint32_t> a, std::uint32_t b) {
    return a.has_value() ? Apply(StripLoopOfAnd(), *a, b) : b;
  }

  std::uint32_t Of(const Node& node) {
    if (node.uniform) return Fill(node).to;
    if (node.op == Op::kField) return Field(node);
    if (node.op == Op::kAnd) {
      std::optional<std::uint32_t> all;
      for (const NodePtr& term : node.args) all = Both(all, Of(*term));
      return *all;
    }
    if (IsOnRing(node)) Fill(*node.args[1]).period = true;
    const std::uint32_t a = Of(*node.args[0]);
    return Apply(StripLoopOf(node), a, node.args.size() > 1 ? Of(*node.args[1]) : a);
  }

  StripProgram::Fill& Fill(const Node& node) {
    const Reg from = values_.Value(node);
    const auto known = std::ranges::find(program_.fills, from, &StripProgram::Fill::from);
    return known != program_.fills.end() ? *known
                                         : program_.fills.emplace_back(StripProgram::Fill{
                                               program_.strips++, from, node.lane == Lane::kF32});
  }

  std::uint32_t Field(const Node& node) {
    const std::uint32_t place = assembler_.PlaceOf(node.component);
    auto gather = std::ranges::find(program_.gathers, place, &StripProgram::Gather::place);
    if (gather == program_.gathers.end()) gather = program_.gathers.insert(gather, {place});
    std::vector<StripProgram::Field>& fields = gather->fields;
    auto field = std::ranges::find(fields, node.offset, &StripProgram::Field::offset);
    if (field == fields.end())
      field =
          fields.insert(field, {program_.strips++, node.offset, node.scalar == ScalarType::kF32});
    return field->to;
  }

  std::uint32_t Apply(StripProgram::Loop loop, std::uint32_t a, std::uint32_t b) {
    const auto [known, fresh] =
        results_.try_emplace({reinterpret_cast<std::uintptr_t>(loop), a, b}, program_.strips);
    if (fresh) program_.operations.push_back({program_.strips++, loop, a, b});
    return known->second;
  }

  Assembler& assembler_;
  ValueCompiler& values_;
  StripProgram program_;
  std::optional<std::uint32_t> condition_;
  std::map<std::tuple<std::uintptr_t, std::uint32_t, std::uint32_t>, std::uint32_t> results_;
};

}  // namespace

std::optional<StripProgram> CompileStrips(const BoundSelect& select, const SearchPlan& plan,
                                          std::uint32_t first_totals, const Catalog& catalog,
                                          Assembler& assembler, ValueCompiler& values) {
  constexpr std::size_t kMostNodes = 2000;
  std::size_t nodes = 0;
  const auto fits = [&](const NodePtr& node) {
    return (nodes += node->size) <= kMostNodes && FitsStrips(*node, catalog);
  };
  const auto adds_up = [&](const Aggregate& one) {
    if (one.argument == nullptr) return true;
    const Node& argument = *one.argument;
    return (one.kind == Aggregate::Kind::kSum || one.kind == Aggregate::Kind::kAvg) &&
           IsFloat(argument.lane) &&
           (IsFiltered(argument) ? fits(argument.args[0]) && fits(argument.args[1])
                                 : fits(one.argument));
  };
  if (plan.source != SearchPlan::Source::kIndex || !std::ranges::all_of(plan.remaining, fits) ||
      !std::ranges::all_of(select.aggregates, adds_up))
    return std::nullopt;
  StripCompiler compiler(assembler, values);
  for (const NodePtr& term : plan.remaining) compiler.Require(*term);
  for (const Aggregate& aggregate : select.aggregates) compiler.Sum(aggregate, first_totals++);
  return std::move(compiler).Finish();
}

}  // namespace orrery::internal::vm
