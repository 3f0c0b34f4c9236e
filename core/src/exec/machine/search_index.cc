// How a Search builds its index, keeps it up, and puts a question to it.

#include <algorithm>
#include <cmath>
#include <limits>

#include "eval/transfer.h"
#include "exec/machine/machine.h"
#include "exec/machine/search.h"
#include "orrery/internal/encoding.h"
#include "storage/query/selection.h"

namespace orrery::internal::vm {
namespace {

using Kind = CellTable::Kind;

// False for NaN, which no term passes.
template <class T>
bool Encode(Kind kind, T value, std::uint64_t& bits) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    Spend(value.size() / 8);
    bits = Checksum(value);
  } else if constexpr (std::is_same_v<T, Entity>) {
    bits = value.bits();
  } else if (std::is_floating_point_v<T> || kind == Kind::kReal) {
    const double number = static_cast<double>(value) + 0.0;
    bits = std::bit_cast<std::uint64_t>(number);
    return !std::isnan(number);
  } else {
    bits = static_cast<std::uint64_t>(value);
  }
  return true;
}

bool EncodeRegister(Kind kind, Lane lane, const Register& value, std::uint64_t& bits) {
  if (lane == Lane::kInt && kind != Kind::kReal) return bits = value.bits, !value.null;
  return !value.null &&
         WithLane(lane, [&]<class T>() { return Encode(kind, value.As<T>(), bits); });
}

// NaN for null.
double NumberIn(const NodePtr& node, const Register& value) {
  std::uint64_t bits = 0;
  return EncodeRegister(Kind::kReal, node->lane, value, bits) ? std::bit_cast<double>(bits) : NAN;
}

std::uint64_t Packed(RowAddress at) { return std::uint64_t{at.archetype} << 32 | at.row; }

}  // namespace

bool Search::WorthAnIndex(const Machine& machine) {
  // Building one costs about as much as so many scans.
  constexpr std::uint32_t kScans = 4;
  return built_ || machine.most_rounds() > kScans || ++questions_ > kScans;
}

Search::Question Search::Ask(Machine& machine) {
  if (!KeepUp(machine)) return Question::kDeclined;
  const Register* const registers = machine.registers();
  const std::vector<SearchPlan::Dimension>& dimensions = code_.plan.dimensions;
  for (std::size_t d = 0; d < dimensions.size(); ++d) {
    const SearchPlan::Dimension& dimension = dimensions[d];
    CellTable::Range& range = query_.ranges[d];
    if (dimension.kind == Kind::kKey) {
      std::uint64_t bits = 0;
      if (!EncodeRegister(Kind::kKey, dimension.inner->lane, registers[code_.bounds[d][0].limit],
                          bits))
        return Question::kEmpty;
      range.low = range.high = static_cast<std::int64_t>(bits);
      continue;
    }
    if (dimension.kind == Kind::kReal) {
      if (const Question question = AskOfReal(registers, d); question != Question::kAsked)
        return question;
      continue;
    }
    Wide low = std::numeric_limits<std::int64_t>::min();
    Wide high = std::numeric_limits<std::int64_t>::max();
    for (std::size_t i = 0; i < dimension.bounds.size(); ++i) {
      const SearchPlan::Bound& bound = dimension.bounds[i];
      const Register& limit = registers[code_.bounds[d][i].limit];
      const Register& centre = registers[code_.bounds[d][i].centre];
      if (limit.null || (bound.centre != nullptr && centre.null)) return Question::kEmpty;
      const Wide most = Wide{limit.As<std::int64_t>()} - bound.strict;
      if (bound.upper) high = std::min(high, centre.As<std::int64_t>() + most);
      if (bound.centre != nullptr) low = std::max(low, centre.As<std::int64_t>() - most);
      if (!bound.upper) low = std::max(low, Wide{limit.As<std::int64_t>()} + bound.strict);
    }
    if (low > high) return Question::kEmpty;
    range.low = static_cast<std::int64_t>(low);
    range.high = static_cast<std::int64_t>(high);
  }
  if (!std::exchange(laid_out_, true)) {
    cells_.LayOut(query_);
    machine.Account();
  }
  return Question::kAsked;
}

Search::Question Search::AskOfReal(const Register* registers, std::size_t d) {
  const SearchPlan& plan = code_.plan;
  const SearchPlan::Dimension& dimension = plan.dimensions[d];
  const SearchPlan::Bound& bound = dimension.bounds[0];
  const auto limit = [&](std::size_t i) {
    return NumberIn(dimension.bounds[i].limit, registers[code_.bounds[d][i].limit]);
  };
  CellTable::Range& range = query_.ranges[d];
  if (dimension.period != nullptr) {
    range.period = NumberIn(dimension.period, registers[code_.periods[d]]);
    if (!(range.period > 0x1p-500) || std::isinf(range.period)) return Question::kDeclined;
  }
  double reach = 0;
  double rounded = range.period;  // The size of the numbers that the WHERE rounds on its way.
  if (bound.centre == nullptr) {
    range.centre = limit(0) / 2 + limit(1) / 2;
    reach = limit(1) / 2 - limit(0) / 2;
    rounded = std::fabs(range.centre);
  } else {
    range.centre = NumberIn(bound.centre, registers[code_.bounds[d][0].centre]);
    reach = (bound.limit == nullptr ? 0 : limit(0));
    rounded += std::fabs(reach) + inner_reach_;
    reach += inner_reach_;
  }
  // It covers the rounding of an f32, and squares that are too small for one.
  const double slack =
      1e-6 * (std::fabs(reach) + rounded) + 1e-15 * std::fabs(range.centre) + 1e-18;
  range.reach = reach + slack;
  if (!(std::fabs(range.centre) + std::fabs(range.reach) < 1e150)) return Question::kDeclined;
  if (range.reach < 0) return Question::kEmpty;
  if (!plan.ball) return Question::kAsked;
  // Each axis has its own slack, and they may add up.
  const bool first = d == 0 || plan.dimensions[d - 1].kind != Kind::kReal;
  const double outer = reach + 2 * slack;
  const double inner = plan.whole_ball && reach < 1e18 ? reach - 2 * slack
                       : plan.whole_ball               ? 0
                                                       : INFINITY;
  query_.outer = std::max(first ? 0 : query_.outer, outer * outer);
  query_.inner = std::min(first ? INFINITY : query_.inner, inner > 0 ? inner * inner : -1);
  return Question::kAsked;
}

bool Search::HasItsSettings(const Machine& machine) {
  bool same = true;
  settings_.resize(code_.settings.size());
  setting_bits_.resize(code_.settings.size());
  for (std::size_t i = 0; i < settings_.size(); ++i) {
    const Register& now = machine.registers()[code_.settings[i]];
    if (IsText(code_.plan.settings[i]->lane)) {
      const Value text = machine.ValueOf(code_.settings[i]);
      same &= std::exchange(settings_[i], text) == text;
    } else {
      same &= now.bits == setting_bits_[i].bits && now.null == setting_bits_[i].null;
      setting_bits_[i].Copy(now);
    }
  }
  return same;
}

bool Search::KeepUp(Machine& machine) {
  if (!code_.settings.empty() && !HasItsSettings(machine)) Invalidate();
  if (built_ && touched_.empty()) return true;
  if (broken_) return false;
  broken_ = !CatchUnlessStopped([&] {
               if (!built_ || (!laid_out_ && code_.plan.source == SearchPlan::Source::kIndex))
                 return Build(machine);
               Spend(64 * touched_.size());
               if (code_.plan.source == SearchPlan::Source::kLottery) return Reweigh(machine);
               for (const std::uint32_t index : touched_) Move(machine, index);
             }).ok();
  touched_.clear();
  built_ = !broken_;
  return built_;
}

void Search::Build(Machine& machine) {
  const State& state = machine.state();
  const bool lottery = code_.plan.source == SearchPlan::Source::kLottery;
  Evaluator& evaluator = machine.evaluator();
  lottery ? weights_.Clear() : cells_.Clear(code_.plan.dimensions);
  laid_out_ = false;
  inner_reach_ = 0;
  const std::uint64_t rows = rows_.MostRows(state);
  worth_keeping_up_ = 256 + rows / 2;
  for (auto id = rows_.archetypes().begin(); lottery && id != rows_.archetypes().end(); ++id) {
    Spend(4 * state[*id].size);
    for (RowAddress at{*id, 0}; at.row < state[*id].size; ++at.row)
      weighed_at_.Writable(state.IndexAt(at)) = Packed(at);
  }
  for (PageRows& page : SelectRows(state, rows_.predicate())) {
    Piece piece{{.count = page.count, .archetype = page.archetype, .page = page.page},
                std::move(page.rows)};
    for (const NodePtr& term : code_.plan.filter) Narrow(piece, term, evaluator);
    ForEachSlice(piece, evaluator,
                 [&](const Slice& slice, std::size_t) { TakeIn(slice, evaluator); });
    machine.Account();
  }
  if (lottery) weights_.AddUp();
  machine.Watch(*this);
}

void Search::TakeIn(const Slice& slice, Evaluator& evaluator) {
  Spend(16 * slice.count);
  const std::vector<SearchPlan::Dimension>& dimensions = code_.plan.dimensions;
  std::array<Flag, kSliceRows> valid;
  std::fill_n(valid.begin(), slice.count, 1);
  std::array<BufferPool::Buffer, SearchPlan::kMostDimensions + 1> columns;
  for (std::size_t d = 0; d < code_.inner_nodes.size(); ++d) {
    const Node& node = *code_.inner_nodes[d];
    const Kind kind = d < dimensions.size() ? dimensions[d].kind : Kind::kReal;
    const Vec values = evaluator.Evaluate(node, slice);
    auto* bits = (columns[d] = evaluator.pool().Take()).as<std::uint64_t>();
    WithLane(node.lane, [&]<class T>() {
      for (std::size_t i = 0; i < slice.count; ++i)
        valid[i] &= Encode(kind, values.as<T>()[i], bits[i]) && !values.IsNull(i);
    });
  }
  const auto last_as_number = [&](std::size_t i) {
    return std::bit_cast<double>(columns[dimensions.size()].as<std::uint64_t>()[i]);
  };
  if (code_.plan.source == SearchPlan::Source::kLottery) {
    for (std::size_t i = 0; i < slice.count; ++i) {
      weights_.Set(
          {*slice.archetype, static_cast<std::uint32_t>(slice.page * kPageRows + slice.Row(i))},
          code_.inner.empty() ? 1 : last_as_number(i));
    }
    return;
  }
  const Vec entities = evaluator.Entities(slice);
  CellTable::Values values;
  for (std::size_t i = 0; i < slice.count; ++i) {
    if (valid[i] == 0) continue;
    for (std::size_t d = 0; d < dimensions.size(); ++d)
      values[d] = columns[d].as<std::uint64_t>()[i];
    if (code_.plan.inner_reach != nullptr) inner_reach_ = std::max(inner_reach_, last_as_number(i));
    cells_.Add(entities.as<Entity>()[i], values);
  }
}

bool Search::Evaluate(Machine& machine, RowAddress at, Entity entity) const {
  if (!rows_.Has(machine.state(), at)) return false;
  Register* const registers = machine.registers();
  registers[code_.row].Set(entity);
  machine.RunFrom(code_.entry);
  return registers[code_.passed].bits != 0;
}

void Search::Move(Machine& machine, std::uint32_t index) {
  const State& state = machine.state();
  const Register* const registers = machine.registers();
  const std::vector<SearchPlan::Dimension>& dimensions = code_.plan.dimensions;
  const Entity entity = state.entities.At(index);
  const Location location = state.entities.LocationAt(index);
  bool belongs = location && Evaluate(machine, state.AddressOf(location), entity);
  CellTable::Values values;
  for (std::size_t d = 0; belongs && d < dimensions.size(); ++d)
    belongs = EncodeRegister(dimensions[d].kind, dimensions[d].inner->lane,
                             registers[code_.inner[d]], values[d]);
  if (!belongs) return cells_.Erase(index);
  if (const NodePtr& reach = code_.plan.inner_reach)
    inner_reach_ = std::max(inner_reach_, NumberIn(reach, registers[code_.inner.back()]));
  cells_.Put(entity, values);
}

// A row has another entity only if its own was touched, or the one that it has now was.
void Search::Reweigh(Machine& machine) {
  const State& state = machine.state();
  stale_rows_.clear();
  for (const std::uint32_t index : touched_) {
    stale_rows_.push_back(weighed_at_[index]);
    if (state.entities.LocationAt(index) && Packed(state.AddressAt(index)) != stale_rows_.back())
      stale_rows_.push_back(Packed(state.AddressAt(index)));
  }
  for (const std::uint64_t packed : stale_rows_) {
    const RowAddress at{static_cast<ArchetypeId>(packed >> 32), static_cast<std::uint32_t>(packed)};
    if (!rows_.OrderOf(at).has_value() || at.row >= state[at.archetype].size) continue;
    const std::uint32_t index = state.IndexAt(at);
    weighed_at_.Writable(index) = packed;
    const bool passes = Evaluate(machine, at, state.entities.At(index));
    weights_.Set(at, !passes               ? 0
                     : code_.inner.empty() ? 1
                                           : machine.registers()[code_.inner[0]].As<double>());
  }
}

}  // namespace orrery::internal::vm
