#pragma once

#include <array>
#include <cstddef>

#include "orrery/internal/mutex.h"

namespace orrery::internal {

// Allocates the blocks of full pages from 2 MiB slabs, which the kernel may back with huge pages:
// that saves a page fault for each 4 KiB that is spawned, and TLB misses on random reads. A slab
// holds blocks of one size, and goes back to the system once it is empty and enough are spare.
class SlabPool {
 public:
  static SlabPool& Get();

  // The pool serves only sizes that are a whole number of system pages plus a header.
  static constexpr bool Takes(std::size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
    return bytes == 0;  // AddressSanitizer can watch only what comes from the heap.
#else
    return bytes % kStep == kExtra && bytes / kStep >= 1 && bytes / kStep < kClasses;
#endif
  }

  std::byte* Allocate(std::size_t bytes);
  void Free(std::byte* block) noexcept;
  void ReleaseSpares() noexcept;

 private:
  static constexpr std::size_t kStep = 4096;
  static constexpr std::size_t kExtra = 64;
  static constexpr std::size_t kClasses = 65;

  struct Slab;

  Slab* NewSlab() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Retire(Slab* slab) noexcept ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void KeepSpares(std::size_t count) noexcept ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  // For each size, a list of slabs that have room.
  std::array<Slab*, kClasses> open_ ABSL_GUARDED_BY(mutex_) = {};
  Slab* spare_ ABSL_GUARDED_BY(mutex_) = nullptr;  // A list of empty slabs.
  std::size_t spare_count_ ABSL_GUARDED_BY(mutex_) = 0;
  std::size_t used_count_ ABSL_GUARDED_BY(mutex_) = 0;
  std::size_t bytes_in_use_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace orrery::internal
