#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "storage/state.h"

namespace orrery::internal::vm {

// Caches the addresses of a few recent pages of some components, so that a field is two loads from
// its entity's slot. Each component has a place in the cache, which is its key.
class PageCache {
 public:
  struct Page {
    std::uint64_t tag = 0;
    std::byte* data = nullptr;  // Null if the chunk's entities lack the component.
    std::uint32_t stride = 0;
    bool writable = false;  // A plain store is enough to write it.

    std::byte* Cell(Location location) const { return data + std::size_t{location.row()} * stride; }
  };

  explicit PageCache(std::size_t places) : pages_(places * kWays) {}

  // Returns null on a cache miss.
  [[gnu::always_inline]] Page* Find(std::uint32_t place, Location location) {
    Page& page = At(place, location);
    return page.tag == (generation_ | location.chunk()) ? &page : nullptr;
  }

  // The component must have table storage. For a resource, pass a null location.
  Page& Fetch(std::uint32_t place, Location location, const State& state, ComponentId component) {
    Page& page = At(place, location) = {generation_ | location.chunk()};
    if (!location) {
      if ((*state.catalog)[component].resource) page.data = state.resources.at(component).data();
      return page;
    }
    const State::Chunk& chunk = state.chunks[location.chunk()];
    if (const PagedColumn* column = state[chunk.archetype].Find(component)) {
      page.data = column->pages[chunk.page].data();
      page.stride = column->stride;
    } else if (state.graph.Contains(chunk.archetype, component)) {
      page.data = TagAddress();
    }
    return page;
  }

  // Call this when any page has moved or become shared.
  void Forget() { generation_ += Location::kMaxChunks; }

 private:
  static constexpr std::size_t kWays = 32;

  Page& At(std::uint32_t place, Location location) {
    return pages_[place * kWays + location.chunk() % kWays];
  }

  std::vector<Page> pages_;
  std::uint64_t generation_ = Location::kMaxChunks;
};

}  // namespace orrery::internal::vm
