#include "world/locks.h"

#include <algorithm>

#include "orrery/internal/failure.h"

namespace orrery::internal {

void Locks::Release(const Hold& hold) noexcept {
  std::erase(holds_, &hold);
  if (holds_.empty()) replaced_.clear();
}

void Locks::ExpectWritable(const ComponentType& type) const {
  for (const Hold* hold : holds_) {
    if (std::find(hold->frozen.begin(), hold->frozen.end(), type.id) != hold->frozen.end()) {
      Fail(Reason::kLocked, "can't write ", type.name(),
           " while EachSpan has it as const, or Each has it as a record; write through the "
           "callback's parameter");
    }
  }
}

void Locks::ExpectBindable(const Catalog& catalog, const ComponentType& type) const {
  for (const Hold* hold : holds_) {
    for (const ComponentId id : hold->by_id) {
      if (id != type.id && catalog[id].family != type.id) continue;
      Fail(Reason::kLocked, "can't bind ", type.name(),
           " to its struct while EachSpan has it by id; Register the struct first");
    }
  }
}

void Locks::ExpectNoWriter(const char* action) const {
  if (HasWriter()) Fail(Reason::kLocked, "can't ", action, " during an iteration that writes");
}

bool Locks::HasWriter() const {
  return std::any_of(holds_.begin(), holds_.end(), [](const Hold* hold) { return hold->writes; });
}

void Locks::OnPageCopied(const Page& old) {
  if (holds_.empty()) return;
  replaced_.push_back(old);
  for (const Hold* hold : holds_) {
    hold->run->limit = RowLimit{0};
    hold->pages_moved = true;
  }
}

void Locks::RefuseReadOnly() {
  Fail(Reason::kLocked, "can't write to the world inside ParallelEach or Query; use Defer");
}

void Locks::RefuseLocked(const char* action) {
  Fail(Reason::kLocked, "can't ", action, " while the world is being iterated; use Defer");
}

}  // namespace orrery::internal
