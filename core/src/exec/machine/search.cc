#include "exec/machine/search.h"

#include <algorithm>

#include "exec/machine/machine.h"
#include "exec/query/look_up.h"
#include "parallel/simd.h"

namespace orrery::internal::vm {

using Origin = SearchPlan::Source;

void Search::Reset() {
  rows_.Forget();
  built_ = false;
  questions_ = 0;
  broken_ = false;
}

bool Search::Find(Machine& machine) {
  const State& state = machine.state();
  const Register* const registers = machine.registers();
  const SearchPlan& plan = code_.plan;
  bool sorted = true;
  rows_.Update(state);
  end_ = found_.data();
  if (plan.other_than != nullptr && registers[code_.other_than].null) {
    // `id != NULL` is never true, so no row matches.
  } else if (plan.source == Origin::kHandle) {
    const Entity entity = registers[code_.handle].As<Entity>();
    Sift(state, {&entity, 1});
  } else if (plan.source == Origin::kLookUp) {
    if (!LookUp(code_.select->cover.access, machine.evaluator(), looked_up_)) return false;
    Sift(state, looked_up_);
    Sort(state);
    end_ = std::unique(found_.data(), end_,
                       [](const Found& a, const Found& b) { return a.entity == b.entity; });
  } else if (plan.source == Origin::kIndex && WorthAnIndex(machine)) {
    const Question question = Ask(machine);
    if (question == Question::kDeclined) return false;
    MakeRoom(cells_.size() + 1);
    if (question == Question::kAsked) end_ += cells_.Find(query_, end_);
    sorted = !code_.in_order;
  } else if (!Scan(state)) {
    return false;
  }
  next_ = found_.data();
  if (plan.other_than != nullptr) {
    Found* const other =
        std::ranges::find(next_, end_, registers[code_.other_than].As<Entity>(), &Found::entity);
    if (other != end_) end_ = std::copy(other + 1, end_, other);
  }
  if (!sorted && end_ - next_ > 1) Sort(state);
  Spend(32 * (1 + end_ - next_));
  return true;
}

void Search::Grow(std::size_t rows) {
  ExpectRoomFor((rows + rows / 2) * sizeof(Found));
  found_.resize(rows + rows / 2);
  end_ = found_.data();
}

bool Search::Scan(const State& state) {
  // Starting the vectorized executor costs about as much as visiting this many rows one at a time.
  constexpr std::uint64_t kWorthPages = 128;
  const BoundSelect& select = *code_.select;
  const SearchPlan& plan = code_.plan;
  const std::uint64_t rows = rows_.MostRows(state);
  const bool lists_all = select.cover.where == nullptr && !select.grouped &&
                         select.limit == nullptr && !rows_.predicate().by_row();
  // Also decline if a term of the index can fail, since those terms are tested out of order.
  if ((rows > kWorthPages && !lists_all) || std::ranges::any_of(plan.settled, &Node::fallible))
    return false;
  MakeRoom(rows);
  for (const ArchetypeId id : rows_.archetypes()) {
    const Archetype& archetype = state[id];
    Spend(4 * archetype.size);
    for (std::uint32_t row = 0; row < archetype.size; ++row) {
      if (!rows_.predicate().by_row() || rows_.Has(state, {id, row}))
        *end_++ = {state.entities.At(archetype.IndexAt(row)), false};
    }
  }
  return true;
}

void Search::Sift(const State& state, std::span<const Entity> entities) {
  MakeRoom(entities.size());
  for (const Entity entity : entities) {
    const Location location = state.entities.Find(entity);
    if (location && rows_.Has(state, state.AddressOf(location))) *end_++ = {entity, true};
  }
}

// Sorts the found rows into scan order. If there are few, ranks each by counting the smaller keys,
// which needs no branch.
void Search::Sort(const State& state) {
  constexpr std::size_t kFew = 128;
  constexpr std::size_t kAtOnce = 8;
  const std::span<Found> found(found_.data(), end_);
  std::uint64_t bits = 0;
  for (Found& one : found) bits |= one.order = rows_.OrderOf(state.AddressAt(one.entity.index()));
  if (found.size() > kFew || (bits & ~0x7F'00FF'FFFF) != 0 || code_.plan.source != Origin::kIndex)
    return std::sort(found.begin(), found.end(),
                     [](const Found& a, const Found& b) { return a.order < b.order; });
  std::array<std::int32_t, kFew + kAtOnce> keys;
  std::array<std::int32_t, kFew> ranks;
  for (std::size_t i = 0; i < found.size(); ++i)
    keys[i] = static_cast<std::int32_t>(found[i].order >> 8 & 0x7F00'0000) |
              static_cast<std::int32_t>(found[i].order);
  std::fill_n(keys.begin() + found.size(), kAtOnce, 0);
  Vectorized([&, count = found.size()] {
    for (std::size_t first = 0; first < count; first += kAtOnce) {
      std::array<std::int32_t, kAtOnce> before = {};
      for (std::size_t other = 0; other < count; ++other) {
#pragma GCC unroll 1
        for (std::size_t i = 0; i < kAtOnce; ++i) before[i] += keys[other] < keys[first + i];
      }
      std::ranges::copy(before, ranks.begin() + first);
    }
  });
  sorted_.assign(found.begin(), found.end());
  for (std::size_t i = 0; i < found.size(); ++i) found[ranks[i]] = sorted_[i];
}

std::optional<RowAddress> Search::LeftOut(const Machine& machine) const {
  const State& state = machine.state();
  const Location location = state.entities.Find(machine.registers()[code_.other_than].As<Entity>());
  if (!location || !rows_.Has(state, state.AddressOf(location))) return std::nullopt;
  return state.AddressOf(location);
}

bool Search::Count(Machine& machine, std::uint64_t enough, std::uint64_t& count) {
  const Register& other = machine.registers()[code_.other_than];
  count = 0;
  if (code_.plan.other_than != nullptr && other.null) return true;
  rows_.Update(machine.state());
  if (code_.plan.source == Origin::kScan) {
    count = rows_.MostRows(machine.state()) - (LeftOut(machine).has_value() ? 1 : 0);
    return true;
  }
  const Question question = WorthAnIndex(machine) ? Ask(machine) : Question::kDeclined;
  if (question != Question::kAsked) return question == Question::kEmpty;
  const std::uint64_t left_out = !other.null && IsLeftOut(machine) ? 1 : 0;
  count = cells_.Count(query_, enough + left_out) - left_out;
  return true;
}

std::optional<Entity> Search::PickAnyRow(const Machine& machine, std::uint64_t bits) const {
  const State& state = machine.state();
  const std::optional<RowAddress> left_out = LeftOut(machine);
  auto row = static_cast<std::uint64_t>(ToBelow(bits, rows_.MostRows(state) - (left_out ? 1 : 0)));
  Spend(8 * rows_.archetypes().size());
  for (const ArchetypeId id : rows_.archetypes()) {
    row += left_out.has_value() && left_out->archetype == id && row >= left_out->row ? 1 : 0;
    if (row < state[id].size) return state.entities.At(state[id].IndexAt(row));
    row -= state[id].size;
  }
  return Entity();
}

std::optional<Entity> Search::Pick(Machine& machine, std::uint64_t bits) {
  const State& state = machine.state();
  if (code_.plan.other_than != nullptr && machine.registers()[code_.other_than].null)
    return Entity();
  rows_.Update(state);
  if (code_.plan.filter.empty() && code_.inner.empty() && !rows_.predicate().by_row())
    return PickAnyRow(machine, bits);
  if (!WorthAnIndex(machine) || !KeepUp(machine)) return std::nullopt;
  const std::optional<RowAddress> at =
      weights_.Draw(state, rows_.archetypes(), bits, LeftOut(machine));
  return at.has_value() ? state.entities.At(state.IndexAt(*at)) : Entity();
}

std::size_t Search::bytes() const {
  return cells_.bytes() + weights_.bytes() +
         (found_.capacity() + sorted_.capacity()) * sizeof(Found) +
         looked_up_.capacity() * sizeof(Entity) + touched_.capacity() * sizeof(std::uint32_t);
}

}  // namespace orrery::internal::vm
