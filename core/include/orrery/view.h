#pragma once

#include <cstdint>
#include <optional>

#include "orrery/reader.h"

namespace orrery {

class World;

// A world as it was at one revision. It never changes, may outlive its world, and may be read from
// many threads at once. It shares the world's pages, so the only extra memory is for pages that the
// world has changed since. Copying a View is as cheap as copying a shared_ptr.
class View : public Reader {
 public:
  // See World::Fork.
  World Fork(std::optional<std::uint64_t> seed = std::nullopt) const;

 private:
  friend class internal::Engine;

  using Reader::Reader;
};

}  // namespace orrery
