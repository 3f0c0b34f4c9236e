#include "storage/archetype_graph.h"

#include "orrery/internal/failure.h"
#include "orrery/limits.h"

namespace orrery::internal {

std::optional<ArchetypeId> ArchetypeGraph::Find(Set components) {
  for (auto known = static_cast<ArchetypeId>(by_set_.size()); known < size(); ++known) {
    by_set_.emplace(absl::MakeConstSpan(Components(known)), known);
  }
  const auto found = by_set_.find(absl::MakeConstSpan(components));
  return found == by_set_.end() ? std::nullopt : std::optional(found->second);
}

std::span<const ArchetypeId> ArchetypeGraph::AllWith(ComponentId component) {
  for (; listed_ < size(); ++listed_) {
    for (const ComponentId held : Components(listed_)) {
      // The archetype is already listed if memory ran out in the last call.
      std::vector<ArchetypeId>& list = by_component_[held];
      if (list.empty() || list.back() != listed_) list.push_back(listed_);
    }
  }
  return by_component_[component];
}

ArchetypeId ArchetypeGraph::Of(Set components) {
  if (const std::optional<ArchetypeId> known = Find(components)) return *known;
  if (size() >= kMaxArchetypes) {
    Fail(Reason::kLimitExceeded, "a world can have at most ", kMaxArchetypes,
         " archetypes (different sets of components)");
  }
  sets_.Mutable().push_back(
      std::make_shared<const std::vector<ComponentId>>(components.begin(), components.end()));
  return size() - 1;
}

ArchetypeId ArchetypeGraph::Collect(absl::FunctionRef<bool(Set)> wanted, ArchetypeId cursor,
                                    std::vector<ArchetypeId>& found) const {
  for (; cursor < size(); ++cursor) {
    if (wanted(Components(cursor))) found.push_back(cursor);
  }
  return cursor;
}

void ArchetypeGraph::Truncate(ArchetypeId size) {
  if (size >= this->size()) return;
  by_set_.clear();

  by_component_.clear();
  listed_ = 0;
  sets_.Mutable().resize(size);
}

void ArchetypeGraph::Reset() {
  Truncate(0);
  Of({});
}

}  // namespace orrery::internal
