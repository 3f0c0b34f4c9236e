#include "storage/journal.h"

namespace orrery::internal {
namespace {

// Keeps enough room for the usual commit, and gives back what a huge one took.
template <class T>
void Empty(std::vector<T>& list) {
  constexpr std::size_t kWorthKeeping = 4096;
  if (list.capacity() > kWorthKeeping) list = std::vector<T>();
  list.clear();
}

}  // namespace

void Journal::Save(std::size_t number, std::byte* value) {
  Saved& saved = saved_[number];
  const Layout& layout = *saved.layout;
  if (layout.lifecycle == nullptr) return CopyBytes(saved.value, value, layout.size);
  layout.lifecycle->move(layout, saved.value, value);
  saved.constructed = true;
}

void Journal::Clear() noexcept {
  for (const Saved& saved : saved_) {
    if (saved.constructed) saved.layout->lifecycle->destroy(*saved.layout, saved.value, 1);
  }
  Empty(entries_);
  Empty(saved_);
  Empty(pages_);
  Empty(names_);
  arena_.release();
}

}  // namespace orrery::internal
