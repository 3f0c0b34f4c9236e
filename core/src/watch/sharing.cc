#include "watch/sharing.h"

#include "orrery/internal/live_query.h"
#include "world/engine.h"

namespace orrery::internal {
namespace {

// Returns the same archetype in `other`, or null. Renumbering archetypes also replaces their
// component sets, so comparing the sets' addresses is enough.
const Archetype* Counterpart(const State& state, const State& other, ArchetypeId id) {
  const bool same = id < other.graph.size() &&
                    state.graph.Components(id).data() == other.graph.Components(id).data();
  return same ? &other[id] : nullptr;
}

const SideStorage* SideStorageIn(const State& state, std::size_t id) {
  return id < state.side_storage.size() && state.side_storage[id].has_value()
             ? &**state.side_storage[id]
             : nullptr;
}

}  // namespace

bool SharesPage(const State& state, const State& other, ArchetypeId id, std::uint32_t page,
                absl::FunctionRef<bool(ComponentId)> matters) {
  const Archetype& ours = state[id];
  const Archetype* theirs = Counterpart(state, other, id);
  if (theirs == &ours) return true;
  if (theirs == nullptr || theirs->RowsIn(page) != ours.RowsIn(page) ||
      theirs->columns.size() != ours.columns.size())
    return false;
  for (std::size_t i = 0; i < ours.columns.size(); ++i) {
    const PagedColumn& a = ours.columns[i];
    const PagedColumn& b = theirs->columns[i];
    if (a.component != b.component) return false;
    if (a.pages[page].data() != b.pages[page].data() && (i == 0 || matters(a.component)))
      return false;
  }
  return true;
}

bool SharesSideStorage(const State& a, const State& b, ComponentId id) {
  return SideStorageIn(a, static_cast<std::size_t>(id)) ==
         SideStorageIn(b, static_cast<std::size_t>(id));
}

std::size_t BytesApart(const Reader& older, const Reader& newer) {
  // A view's fixed cost, however much it shares: an engine, and for each chunk, its entries in
  // tables.
  constexpr std::size_t kBytesOfView = 6144;
  constexpr std::size_t kBytesOfChunk = 64;
  const State& a = Engine::Of(older).state();
  const State& b = Engine::Of(newer).state();
  std::size_t bytes = kBytesOfView + kBytesOfChunk * a.chunks.size() +
                      a.entities.BytesApart(b.entities) + a.names.BytesApart(b.names) +
                      a.attachments.BytesApart(b.attachments);
  for (ArchetypeId id = 0; id < a.graph.size(); ++id) {
    const Archetype* theirs = Counterpart(a, b, id);
    for (std::size_t i = 0; theirs != &a[id] && i < a[id].columns.size(); ++i) {
      const PagedColumn* column =
          theirs == nullptr ? nullptr : theirs->Find(a[id].columns[i].component);
      bytes += BytesApart(a[id].columns[i].pages,
                          column == nullptr ? std::span<const Page>() : column->pages);
    }
  }
  for (std::size_t id = 0; id < a.side_storage.size(); ++id) {
    const SideStorage* ours = SideStorageIn(a, id);
    const SideStorage* theirs = SideStorageIn(b, id);
    if (ours != nullptr && ours != theirs)
      bytes += theirs == nullptr ? ours->bytes() : ours->BytesApart(*theirs);
  }
  for (const auto& [id, queue] : a.event_queues) {
    const auto theirs = b.event_queues.find(id);
    bytes += theirs == b.event_queues.end() ? queue->bytes() : queue->BytesApart(*theirs->second);
  }
  for (const auto& [id, page] : a.resources) {
    const auto theirs = b.resources.find(id);
    bytes += BytesApart({&page, 1}, theirs == b.resources.end() ? std::span<const Page>()
                                                                : std::span(&theirs->second, 1));
  }
  return bytes;
}

}  // namespace orrery::internal
