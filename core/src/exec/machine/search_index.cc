// How a Search builds, updates and queries its index.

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

// Returns false for NaN, which passes no term.
template <class T>
bool Encode(Kind kind, T value, std::uint64_t& bits) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    Spend(value.size() / 8);
    bits = Checksum(value);
  } else if constexpr (std::is_same_v<T, Entity>) {
    bits = value.bits();
  } else if constexpr (std::is_same_v<T, CalendarDate>) {
    bits = static_cast<std::uint64_t>(value.days());
  } else if (std::is_floating_point_v<T> || kind == Kind::kReal) {
    const double number = static_cast<double>(value) + 0.0;
    bits = std::bit_cast<std::uint64_t>(number);
    return !std::isnan(number);
  } else {
    bits = static_cast<std::uint64_t>(value);
  }
  return true;
}

[[gnu::always_inline]] inline bool EncodeRegister(Kind kind, Lane lane, const Register& value,
                                                  std::uint64_t& bits) {
  if (lane <= Lane::kInt && kind != Kind::kReal) return bits = value.bits, !value.null;
  if (lane == Lane::kF64) return Encode(kind, value.As<double>(), bits) && !value.null;
  return !value.null &&
         WithLane(lane, [&]<class T>() { return Encode(kind, value.As<T>(), bits); });
}

// NaN for null.
[[gnu::always_inline]] inline double NumberIn(const NodePtr& node, const Register& value) {
  if (node->lane == Lane::kInt && !value.null) return static_cast<double>(value.As<std::int64_t>());
  std::uint64_t bits = 0;
  return EncodeRegister(Kind::kReal, node->lane, value, bits) ? std::bit_cast<double>(bits) : NAN;
}

std::uint64_t Packed(RowAddress at) { return std::uint64_t{at.archetype} << 32 | at.row; }

}  // namespace

bool Search::WorthAnIndex(const Machine& machine) {
  // Building an index costs about as much as this many scans.
  constexpr std::uint32_t kScans = 4;
  return built_ || machine.most_rounds() > kScans || ++questions_ > kScans;
}

Search::Question Search::Ask(Machine& machine) {
  if (!KeepUp(machine)) return Question::kDeclined;
  const Register* const registers = machine.registers();
  for (const SearchCode::WholeBound& bound : code_.whole_bounds) {
    query_.ranges[bound.dimension].low = std::numeric_limits<std::int64_t>::min();
    query_.ranges[bound.dimension].high = std::numeric_limits<std::int64_t>::max();
  }
  bool null = false;
  bool overflow = false;
  for (const SearchCode::WholeBound& bound : code_.whole_bounds) {
    CellTable::Range& range = query_.ranges[bound.dimension];
    const auto limit = registers[bound.limit].As<std::int64_t>();
    const auto centre = registers[bound.centre].As<std::int64_t>();
    null |= registers[bound.limit].null | registers[bound.centre].null;
    std::int64_t end = 0;
    if (bound.upper) {
      overflow |= __builtin_add_overflow(centre, limit, &end);
      overflow |= __builtin_sub_overflow(end, bound.strict, &end);
      range.high = std::min(range.high, end);
    }
    if (bound.sign != 0) {
      end = limit;
      overflow |= bound.sign < 0 && __builtin_sub_overflow(centre, limit, &end);
      overflow |= __builtin_add_overflow(end, bound.strict, &end);
      range.low = std::max(range.low, end);
    }
    null |= !overflow & (range.low > range.high);
  }
  if (null || overflow) return null ? Question::kEmpty : Question::kDeclined;
  if (!code_.other_dimensions.empty()) {
    if (const Question question = AskOfOthers(registers); question != Question::kAsked)
      return question;
  }
  if (!laid_out_) [[unlikely]] {
    cells_.LayOut(query_);
    laid_out_ = true;
    machine.Account();
  }
  return Question::kAsked;
}

Search::Question Search::AskOfOthers(const Register* registers) {
  for (const std::uint32_t d : code_.other_dimensions) {
    const SearchPlan::Dimension& dimension = code_.plan.dimensions[d];
    if (dimension.kind == Kind::kReal) {
      if (const Question question = AskOfReal(registers, d); question != Question::kAsked)
        return question;
      continue;
    }
    std::uint64_t bits = 0;
    if (!EncodeRegister(Kind::kKey, dimension.inner->lane, registers[code_.bounds[d][0].limit],
                        bits))
      return Question::kEmpty;
    query_.ranges[d].low = query_.ranges[d].high = static_cast<std::int64_t>(bits);
  }
  return Question::kAsked;
}

bool Search::IsLeftOut(const Machine& machine) const {
  const Register* const registers = machine.registers();
  if (code_.left_out.empty())
    return cells_.Matches(query_, registers[code_.other_than].As<Entity>());
  CellTable::Values values;
  bool null = false;
  for (std::size_t d = 0; d < code_.left_out.size(); ++d) {
    values[d] = registers[code_.left_out[d]].bits;
    null |= registers[code_.left_out[d]].null;
  }
  const Location location = machine.state().entities.Find(registers[code_.other_than].As<Entity>());
  return !null && location && rows_.Has(machine.state(), machine.state().AddressOf(location)) &&
         cells_.Matches(query_, values);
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
  // The magnitude of the intermediate values that the WHERE rounds.
  double rounded = dimension.period != nullptr ? range.period : 0;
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
  // The slack covers f32 rounding, and squares that underflow an f32.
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

void Search::ListPages(const State& state, std::vector<std::uint64_t>& pages) const {
  pages.clear();
  for (const ArchetypeId id : rows_.archetypes()) {
    const Archetype& archetype = state[id];
    pages.insert(pages.end(), {id, archetype.size});
    const std::size_t before = pages.size();
    for (const ComponentId component : code_.columns) {
      const PagedColumn* column = archetype.Find(component);
      for (std::size_t page = 0; column != nullptr && page * kPageRows < archetype.size; ++page)
        pages.push_back(state.derived->VersionOf(column->pages[page], 0, state));
    }
    Spend(16 * (1 + pages.size() - before));
    // Only a page's version reveals that a row holds another entity, so give up if the archetype
    // has none of the columns.
    if (pages.size() == before && archetype.size > 0) return pages.clear();
  }
}

void Search::Keep(const State& state) {
  if (!built_) return;
  kept_pages_.clear();
  if (!laid_out_ || code_.columns.empty()) return;
  rows_.Update(state);
  ListPages(state, kept_pages_);
}

bool Search::IsKept(Machine& machine) {
  if (kept_pages_.empty()) return false;
  const bool tells = machine.CanKeepIndexes();
  if (tells) ListPages(machine.state(), pages_now_);
  // ListPages gave the pages versions, which the next write must clear, so drop the cached pages.
  machine.pages().Forget();
  const bool kept = tells && pages_now_ == kept_pages_;
  kept_pages_.clear();
  return kept;
}

bool Search::CatchUp(Machine& machine) {
  if (!code_.settings.empty() && !HasItsSettings(machine)) Invalidate();
  if (built_ && touched_.empty()) return true;
  if (broken_) return false;
  if (!built_ && IsKept(machine)) {
    built_ = true;
    machine.Watch(*this);
  }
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
      const T* const from = values.as<T>();
      for (std::size_t i = 0, count = slice.count; i < count; ++i)
        valid[i] &= Encode(kind, from[i], bits[i]);
    });
    for (std::size_t i = 0; values.nulls != nullptr && i < slice.count; ++i)
      valid[i] &= !values.IsNull(i);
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
  CellTable::ByDimension<const std::uint64_t*> values;
  for (std::size_t d = 0; d < dimensions.size(); ++d) values[d] = columns[d].as<std::uint64_t>();
  cells_.Add(slice.count, valid.data(), entities.as<Entity>(), values);
  for (std::size_t i = 0; code_.plan.inner_reach != nullptr && i < slice.count; ++i) {
    if (valid[i] != 0) inner_reach_ = std::max(inner_reach_, last_as_number(i));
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

// Reweighs the old and the new row of each touched entity. A row's entity changes only if its old
// or its new entity was touched.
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
    if (!rows_.Lists(at.archetype) || at.row >= state[at.archetype].size) continue;
    const std::uint32_t index = state.IndexAt(at);
    weighed_at_.Writable(index) = packed;
    const bool passes = Evaluate(machine, at, state.entities.At(index));
    weights_.Set(at, !passes               ? 0
                     : code_.inner.empty() ? 1
                                           : machine.registers()[code_.inner[0]].As<double>());
  }
}

}  // namespace orrery::internal::vm
