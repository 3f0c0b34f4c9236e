#include "exec/machine/search.h"

#include <algorithm>

#include "exec/look_up.h"
#include "exec/machine/machine.h"

namespace orrery::internal::vm {

using Origin = SearchPlan::Source;

void Search::Reset() {
  rows_.Forget();
  Invalidate();
  questions_ = 0;
  broken_ = false;
}

bool Search::Find(Machine& machine) {
  const State& state = machine.state();
  const Register* const registers = machine.registers();
  const SearchPlan& plan = code_.plan;
  rows_.Update(state);
  found_.clear();
  if (plan.other_than != nullptr && registers[code_.other_than].null) {
    // Nothing differs from null.
  } else if (plan.source == Origin::kHandle) {
    const Entity entity = registers[code_.handle].As<Entity>();
    Sift(state, {&entity, 1});
  } else if (plan.source == Origin::kLookUp) {
    if (!LookUp(code_.select->cover.access, machine.evaluator(), looked_up_)) return false;
    Sift(state, looked_up_);
    Sort(state);
    found_.erase(std::unique(found_.begin(), found_.end(),
                             [](const Found& a, const Found& b) { return a.entity == b.entity; }),
                 found_.end());
  } else if (plan.source == Origin::kIndex && WorthAnIndex(machine)) {
    const Question question = Ask(machine);
    if (question == Question::kDeclined) return false;
    if (question == Question::kAsked) cells_.Find(query_, found_);
    if (code_.in_order) Sort(state);
  } else if (!Scan(state)) {
    return false;
  }
  if (plan.other_than != nullptr) {
    const auto other =
        std::ranges::find(found_, registers[code_.other_than].As<Entity>(), &Found::entity);
    if (other != found_.end()) found_.erase(other);
  }
  Spend(32 * (1 + found_.size()));
  next_ = found_.data();
  end_ = next_ + found_.size();
  return true;
}

bool Search::Scan(const State& state) {
  // Starting a loop over pages costs about as much as so many rows one at a time.
  constexpr std::uint64_t kWorthPages = 128;
  const BoundSelect& select = *code_.select;
  const SearchPlan& plan = code_.plan;
  const std::uint64_t rows = rows_.MostRows(state);
  const bool lists_all = select.cover.where == nullptr && !select.grouped &&
                         select.limit == nullptr && !rows_.predicate().by_row();
  // The terms of an index are tried out of their order, so they must not fail.
  if ((rows > kWorthPages && !lists_all) || std::ranges::any_of(plan.settled, &Node::fallible))
    return false;
  if (rows > found_.capacity()) ExpectRoomFor(rows * sizeof(Found));
  found_.reserve(rows);
  for (const ArchetypeId id : rows_.archetypes()) {
    const Archetype& archetype = state[id];
    Spend(4 * archetype.size);
    for (std::uint32_t row = 0; row < archetype.size; ++row) {
      if (!rows_.predicate().by_row() || rows_.Has(state, {id, row}))
        found_.push_back({state.entities.At(archetype.IndexAt(row)), false, 0});
    }
  }
  return true;
}

void Search::Sift(const State& state, std::span<const Entity> entities) {
  for (const Entity entity : entities) {
    const Location location = state.entities.Find(entity);
    if (location && rows_.Has(state, state.AddressOf(location)))
      found_.push_back({entity, true, 0});
  }
}

void Search::Sort(const State& state) {
  if (found_.size() < 2) return;
  for (Found& one : found_) one.order = *rows_.OrderOf(state.AddressAt(one.entity.index()));
  std::sort(found_.begin(), found_.end(),
            [](const Found& a, const Found& b) { return a.order < b.order; });
}

std::optional<RowAddress> Search::LeftOut(const Machine& machine) const {
  const State& state = machine.state();
  const Location location = state.entities.Find(machine.registers()[code_.other_than].As<Entity>());
  if (!location || !rows_.Has(state, state.AddressOf(location))) return std::nullopt;
  return state.AddressOf(location);
}

std::optional<std::uint64_t> Search::Count(Machine& machine, std::uint64_t enough) {
  const Register& other = machine.registers()[code_.other_than];
  if (code_.plan.other_than != nullptr && other.null) return 0;
  rows_.Update(machine.state());
  if (code_.plan.source == Origin::kScan)
    return rows_.MostRows(machine.state()) - (LeftOut(machine).has_value() ? 1 : 0);
  const Question question = WorthAnIndex(machine) ? Ask(machine) : Question::kDeclined;
  if (question != Question::kAsked)
    return question == Question::kEmpty ? std::optional<std::uint64_t>(0) : std::nullopt;
  const std::uint64_t left_out = !other.null && cells_.Matches(query_, other.As<Entity>()) ? 1 : 0;
  return cells_.Count(query_, enough + left_out) - left_out;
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
  return cells_.bytes() + weights_.bytes() + found_.capacity() * sizeof(Found) +
         looked_up_.capacity() * sizeof(Entity) + touched_.capacity() * sizeof(std::uint32_t);
}

}  // namespace orrery::internal::vm
