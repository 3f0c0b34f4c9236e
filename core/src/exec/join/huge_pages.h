#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace orrery::internal {

// Call this on a large array that will be read at random, before it is first written. With small
// pages, most such reads would also miss the TLB.
template <class T>
void PreferHugePages([[maybe_unused]] T* array, [[maybe_unused]] std::size_t count) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
  void* start = array;
  std::size_t bytes = count * sizeof(T);
  if (std::align(kHugePageBytes, kHugePageBytes, start, bytes) != nullptr)
    madvise(start, bytes - bytes % kHugePageBytes, MADV_HUGEPAGE);
#endif
}

}  // namespace orrery::internal
