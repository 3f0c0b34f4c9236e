#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "orrery/entity.h"
#include "orrery/internal/slot_array.h"
#include "orrery/internal/state_head.h"
#include "orrery/limits.h"

namespace orrery::internal {

inline constexpr int kPhaseBits = 13;
static_assert(kMaxSystems < (1 << kPhaseBits) - 1);

constexpr Stamp StampOf(std::uint64_t revision, std::uint32_t phase) {
  return revision << kPhaseBits | phase;
}
constexpr std::uint64_t RevisionOf(Stamp stamp) { return stamp >> kPhaseBits; }
constexpr Stamp EndOf(std::uint64_t revision) { return StampOf(revision + 1, 0) - 1; }

// Where a revision is expected, this bit says that the rest is a stamp.
inline constexpr std::uint64_t kWithinTick = std::uint64_t{1} << 63;

// For one tracked component: when each entity last gained or lost it, and when it last changed in
// any way.
class ChangeMarks {
 public:
  // An entity that once had the component, and was destroyed.
  struct Departure {
    Entity entity;
    Stamp lost = 0;
    Stamp destroyed = 0;

    friend bool operator==(const Departure&, const Departure&) = default;
  };

  Stamp toggled(std::uint32_t index) const { return toggled_[index]; }
  Stamp changed(std::uint32_t index) const { return changed_[index]; }

  // Departures up to this time may have been forgotten.
  Stamp horizon() const { return horizon_; }
  void set_horizon(Stamp horizon) { horizon_ = horizon; }

  // Adds, in order, the indices that changed after `since`. False if there are more than `most`.
  bool Collect(Stamp since, std::size_t most, std::vector<std::uint32_t>& found) const;
  // The entities that were destroyed after `since`, oldest first.
  std::vector<Departure> DeparturesAfter(Stamp since) const;

  template <class Log>
  void Toggle(std::uint32_t index, Stamp now, Log& log) {
    log.Set(toggled_.Writable(index), now);
    Change(index, now, log);
  }
  template <class Log>
  void Change(std::uint32_t index, Stamp now, Log& log) {
    log.Set(changed_.Writable(index), now);
    if (newest_[index / kBlock] < now) log.Set(newest_.Writable(index / kBlock), now);
  }
  // Allocates in advance, so that Change can fail only if the undo log is recording.
  void Prepare(std::uint32_t index) {
    changed_.Writable(index);
    newest_.Writable(index / kBlock);
  }
  // The slot's next entity starts without marks.
  template <class Log>
  void Depart(const Departure& departure, Log& log) {
    Departure& entry = departures_.Writable(departed_ % kMaxTrackedDestroys);
    if (entry.lost > horizon_) log.Set(horizon_, entry.lost);
    log.Set(entry.entity, departure.entity);
    log.Set(entry.lost, departure.lost);
    log.Set(entry.destroyed, departure.destroyed);
    log.Set(departed_, departed_ + 1);
    const std::uint32_t index = departure.entity.index();
    if (toggled_[index] == 0) return;
    log.Set(toggled_.Writable(index), 0);
    log.Set(changed_.Writable(index), 0);
  }

  std::size_t BytesApart(const ChangeMarks& other) const;
  void Shrink();

 private:
  static constexpr std::uint32_t kBlock = 1024;

  SlotArray<Stamp> toggled_;
  SlotArray<Stamp> changed_;
  SlotArray<Stamp> newest_;          // The newest stamp in each block of changed_.
  SlotArray<Departure> departures_;  // A ring of kMaxTrackedDestroys.
  std::uint64_t departed_ = 0;
  Stamp horizon_ = 0;
};

}  // namespace orrery::internal
