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

std::size_t ChangeMarks::BytesApart(const ChangeMarks& other) const {
  return toggled_.BytesApart(other.toggled_) + changed_.BytesApart(other.changed_) +
         newest_.BytesApart(other.newest_) + departures_.BytesApart(other.departures_);
}

void ChangeMarks::Shrink() {
  toggled_.Shrink();
  changed_.Shrink();
}

}  // namespace orrery::internal
