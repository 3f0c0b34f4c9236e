#include "storage/side/change_marks.h"

#include <algorithm>

namespace orrery::internal {

bool ChangeMarks::Collect(Stamp since, std::size_t most, std::vector<std::uint32_t>& found) const {
  return newest_.ForEach([&](std::size_t block, Stamp newest) {
    for (std::size_t i = block * kBlock; newest > since && i < (block + 1) * kBlock; ++i) {
      if (changed_[i] > since) found.push_back(static_cast<std::uint32_t>(i));
    }
    return found.size() <= most;
  });
}

std::vector<ChangeMarks::Departure> ChangeMarks::DeparturesAfter(Stamp since) const {
  std::vector<Departure> found;
  for (std::uint64_t n = departed_; n-- > 0 && found.size() < kMaxTrackedDestroys;) {
    const Departure departure = departures_[n % kMaxTrackedDestroys];
    if (departure.destroyed <= since) break;
    found.push_back(departure);
  }
  std::reverse(found.begin(), found.end());
  return found;
}

void ChangeMarks::Depart(const Departure& departure, EditLog& log) {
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

std::size_t ChangeMarks::BytesApart(const ChangeMarks& other) const {
  return toggled_.BytesApart(other.toggled_) + changed_.BytesApart(other.changed_) +
         newest_.BytesApart(other.newest_) + departures_.BytesApart(other.departures_);
}

void ChangeMarks::Shrink() {
  toggled_.Shrink();
  changed_.Shrink();
}

}  // namespace orrery::internal
