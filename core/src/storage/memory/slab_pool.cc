#include "storage/memory/slab_pool.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>

namespace orrery::internal {
namespace {

constexpr std::size_t kSlabBytes = 2 << 20;

// A small world should not pay for a whole huge page for each size of column.
constexpr std::size_t kBytesBeforeHugePages = 4 << 20;

// Keep spare slabs, because an undoable update writes a column to fresh pages and then frees the
// old ones, every tick.
constexpr std::size_t kLeastSpareSlabs = 32;

}  // namespace

// The header at the start of a slab.
struct alignas(64) SlabPool::Slab {
  std::size_t block_bytes = 0;
  std::size_t blocks_in_use = 0;
  std::size_t untouched = sizeof(Slab);  // The offset from which no block was ever handed out.
  std::byte* freed = nullptr;            // A list, linked through the blocks' first bytes.
  Slab* previous = nullptr;
  Slab* next = nullptr;

  bool full() const { return freed == nullptr && untouched + block_bytes > kSlabBytes; }

  void LinkInto(Slab*& list) {
    previous = nullptr;
    next = list;
    if (list != nullptr) list->previous = this;
    list = this;
  }

  void UnlinkFrom(Slab*& list) const {
    (previous != nullptr ? previous->next : list) = next;
    if (next != nullptr) next->previous = previous;
  }
};

SlabPool& SlabPool::Get() {
  // Never destroyed, since static worlds may free pages after main returns.
  static auto* const pool = [] {
    // A forked child must not inherit a lock that another thread holds.
    const auto unlock = []() ABSL_NO_THREAD_SAFETY_ANALYSIS { Get().mutex_.Unlock(); };
    pthread_atfork([]() ABSL_NO_THREAD_SAFETY_ANALYSIS { Get().mutex_.Lock(); }, unlock, unlock);
    return new SlabPool();
  }();
  return *pool;
}

std::byte* SlabPool::Allocate(std::size_t bytes) {
  const MutexLock lock(mutex_);
  Slab*& list = open_[bytes / kStep];
  if (list == nullptr) {
    Slab* fresh = NewSlab();
    fresh->block_bytes = bytes;
    fresh->LinkInto(list);
  }
  Slab* slab = list;
  std::byte* block = slab->freed;
  if (block != nullptr) {
    std::memcpy(&slab->freed, block, sizeof(void*));
  } else {
    block = reinterpret_cast<std::byte*>(slab) + slab->untouched;
    slab->untouched += bytes;
  }
  ++slab->blocks_in_use;
  bytes_in_use_ += bytes;
  if (slab->full()) slab->UnlinkFrom(list);
  return block;
}

void SlabPool::Free(std::byte* block) noexcept {
  auto* slab =
      reinterpret_cast<Slab*>(block - reinterpret_cast<std::uintptr_t>(block) % kSlabBytes);
  const MutexLock lock(mutex_);
  Slab*& list = open_[slab->block_bytes / kStep];
  if (slab->full()) slab->LinkInto(list);
  std::memcpy(block, &slab->freed, sizeof(void*));
  slab->freed = block;
  bytes_in_use_ -= slab->block_bytes;
  if (--slab->blocks_in_use > 0) return;
  slab->UnlinkFrom(list);
  Retire(slab);
}

SlabPool::Slab* SlabPool::NewSlab() {
  void* memory = spare_;
  if (spare_ != nullptr) {
    spare_->UnlinkFrom(spare_);
    --spare_count_;
  } else {
    // Map twice the size, which must contain an aligned slab, and unmap the rest.
    void* mapped =
        mmap(nullptr, 2 * kSlabBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    const std::size_t before = -reinterpret_cast<std::uintptr_t>(mapped) % kSlabBytes;
    std::byte* aligned = static_cast<std::byte*>(mapped) + before;
    if (before > 0) munmap(mapped, before);
    munmap(aligned + kSlabBytes, kSlabBytes - before);
#ifdef MADV_HUGEPAGE
    if (bytes_in_use_ >= kBytesBeforeHugePages) madvise(aligned, kSlabBytes, MADV_HUGEPAGE);
#endif
    memory = aligned;
  }
  ++used_count_;
  return new (memory) Slab();
}

void SlabPool::Retire(Slab* slab) noexcept {
  --used_count_;
  slab->LinkInto(spare_);
  ++spare_count_;
  KeepSpares(std::max(kLeastSpareSlabs, used_count_ / 2));
}

void SlabPool::ReleaseSpares() noexcept {
  const MutexLock lock(mutex_);
  KeepSpares(0);
}

void SlabPool::KeepSpares(std::size_t count) noexcept {
  for (; spare_count_ > count; --spare_count_) {
    Slab* surplus = spare_;
    surplus->UnlinkFrom(spare_);
    munmap(surplus, kSlabBytes);
  }
}

}  // namespace orrery::internal
