#include "exec/machine/strips.h"

#include <algorithm>
#include <functional>

#include "eval/kernels.h"
#include "eval/operations.h"
#include "eval/transfer.h"
#include "exec/machine/machine.h"
#include "parallel/simd.h"

namespace orrery::internal::vm {
namespace {

// Loops run to a multiple of this, past the last row, over values that nothing uses.
constexpr std::size_t kStripBlock = 4;

template <class T, auto kOperation>
void MapStrips(std::size_t rows, Strip& to, const Strip& a, const Strip& b) {
  Vectorized([&, rows] {
    for (std::size_t first = 0; first < rows; first += kStripBlock) {
      ORRERY_INDEPENDENT_ROUNDS
#pragma GCC unroll 1
      for (std::size_t i = 0; i < kStripBlock; ++i) {
        const auto x = static_cast<T>(a[first + i]);
        if constexpr (std::is_invocable_v<decltype(kOperation), T>) {
          to[first + i] = kOperation(x);
        } else if constexpr (std::is_same_v<decltype(kOperation(x, x)), bool>) {
          to[first + i] = kOperation(x, static_cast<T>(b[first + i])) ? 1.0 : 0.0;
        } else {
          to[first + i] = kOperation(x, static_cast<T>(b[first + i]));
        }
      }
    }
  });
}

template <class T>
void WrapStrip(std::size_t rows, Strip& to, const Strip& a, const Strip& b) {
  for (std::size_t i = 0; i < rows; ++i)
    to[i] = operations::kWrap(static_cast<T>(a[i]), static_cast<T>(b[i]));
}

template <class T>
StripProgram::Loop LoopOfFloats(Kernel kernel) {
  namespace k = kernels;
  namespace o = operations;
  const std::pair<Kernel, StripProgram::Loop> loops[] = {
      {k::Add, MapStrips<T, std::plus<>{}>},
      {k::Subtract, MapStrips<T, std::minus<>{}>},
      {k::Multiply, MapStrips<T, std::multiplies<>{}>},
      {k::Divide, MapStrips<T, std::divides<>{}>},
      {k::Negate, MapStrips<T, std::negate<>{}>},
      {k::Less, MapStrips<T, std::less<>{}>},
      {k::LessOrEqual, MapStrips<T, std::less_equal<>{}>},
      {k::Wrap, WrapStrip<T>},
      {k::Share, MapStrips<T, o::kShare>},
      {k::ShorterWay, MapStrips<T, o::kShorterWay>},
      {k::ShorterGap, MapStrips<T, o::kShorterGap>},
      {k::Abs, MapStrips<T, o::kAbs>},
      {k::Sqrt, MapStrips<T, o::kSqrt>},
      {k::Square, MapStrips<T, o::kSquare>}};
  for (const auto& [its, loop] : loops) {
    if (its == kernel) return loop;
  }
  return nullptr;
}

void GatherFields(const StripProgram::Gather& gather, std::span<const CellTable::Found> rows,
                  Strip* strips, Machine& machine) {
  const State& state = machine.state();
  std::array<const std::byte*, Strip().size()> values;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Location location = state.entities.LocationAt(rows[i].entity.index());
    const PageCache::Page* page = machine.pages().Find(gather.place, location);
    if (page == nullptr) [[unlikely]]
      page = &machine.pages().Fetch(gather.place, location, state,
                                    machine.program().paged[gather.place]);
    values[i] = page->Cell(location);
  }
  for (const auto [to, offset, single] : gather.fields) {
    double* const strip = strips[to].data();
    for (std::size_t i = 0; single && i < rows.size(); ++i)
      strip[i] = LoadField<float>(values[i] + offset);
    for (std::size_t i = 0; !single && i < rows.size(); ++i)
      strip[i] = LoadField<double>(values[i] + offset);
  }
}

void AddStrip(const StripProgram::Sum& sum, std::size_t rows, const Strip* strips, Totals& totals) {
  const Strip& values = strips[sum.values.value_or(0)];
  double total = totals.sum;
  if (!sum.condition.has_value()) {
    totals.count += static_cast<std::int64_t>(rows);
    for (std::size_t i = 0; sum.values.has_value() && i < rows; ++i) total += values[i];
  }
  for (std::size_t i = 0; sum.condition.has_value() && i < rows; ++i) {
    if (strips[*sum.condition][i] == 0) continue;
    ++totals.count;
    total += values[i];
  }
  totals.sum = total;
}

}  // namespace

StripProgram::Loop StripLoopOfAnd() { return MapStrips<double, std::multiplies<>{}>; }

StripProgram::Loop StripLoopOf(const Node& node) {
  if (node.op != Node::Op::kKernel || node.args.size() > 2 || !IsFloat(node.args[0]->lane) ||
      node.args[0]->lane != node.args.back()->lane)
    return nullptr;
  if (node.kernel == kernels::Cast) {
    constexpr auto kSame = [](auto x) { return x; };
    return node.scalar == ScalarType::kF32   ? MapStrips<float, kSame>
           : node.scalar == ScalarType::kF64 ? MapStrips<double, kSame>
                                             : nullptr;
  }
  return WithFloat(node.args[0]->lane, [&]<class T>() { return LoopOfFloats<T>(node.kernel); });
}

bool AddUp(const StripProgram& program, std::span<const CellTable::Found> rows, Machine& machine) {
  constexpr std::size_t kWorthStrips = 3;
  if (rows.size() < kWorthStrips) return rows.empty();
  if (!std::ranges::all_of(rows, &CellTable::Found::sure)) return false;
  Workspace& space = machine.space();
  if (space.strips.size() <= program.strips) space.strips.resize(program.strips + 1);
  Strip* const strips = space.strips.data();
  const std::size_t width = std::min(rows.size(), Strip().size());
  for (const StripProgram::Fill& fill : program.fills) {
    const Register& from = space.registers[fill.from];
    const double value = fill.single ? from.As<float>() : from.As<double>();
    if (from.null || (fill.period && !operations::kIsPeriod(value))) return false;
    for (std::size_t first = 0; first < width; first += kStripBlock)
      std::fill_n(strips[fill.to].begin() + first, kStripBlock, value);
  }
  for (std::size_t count = 0; !rows.empty(); rows = rows.subspan(count)) {
    count = std::min(rows.size(), width);
    Spend(count * program.operations.size());
    for (const StripProgram::Gather& gather : program.gathers)
      GatherFields(gather, rows.first(count), strips, machine);
    for (const auto& [to, loop, a, b] : program.operations)
      loop(count, strips[to], strips[a], strips[b]);
    for (const StripProgram::Sum& sum : program.sums)
      AddStrip(sum, count, strips, space.totals[sum.totals]);
  }
  return true;
}

}  // namespace orrery::internal::vm
