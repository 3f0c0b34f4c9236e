#include "orrery/internal/memory.h"

#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "storage/slab_pool.h"

namespace orrery {
namespace {

std::size_t DefaultLimit() {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  std::vector<std::string> paths = {"/sys/fs/cgroup/memory.max",
                                    "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
  // Outside a container, a service's limit is that of its own group or of one above it.
  std::ifstream groups("/proc/self/cgroup");
  for (std::string group; std::getline(groups, group);) {
    for (; group.starts_with("0::/"); group.resize(group.rfind('/'))) {
      paths.push_back("/sys/fs/cgroup" + group.substr(3) + "/memory.max");
    }
  }
  for (const std::string& path : paths) {
    if (std::size_t container = 0; std::ifstream(path) >> container) {
      bytes = std::min(bytes, container);
    }
  }
  return bytes / 2;  // With the reserve, five sixths.
}

std::atomic<std::size_t>& Limit() {
  static std::atomic<std::size_t> limit = DefaultLimit();
  return limit;
}

// Two measures of the same memory, each of which misses some.
constinit std::atomic<std::size_t> charged = 0;
constinit std::atomic<std::ptrdiff_t> allocated = 0;  // In slabs, and what CountHeap was told.
// What was in use after the last replay. The reserve lies above it, or a world that was
// recovered under a lower limit could never be emptied.
constinit std::atomic<std::size_t> excused = 0;
constinit std::atomic<int> ignoring_everywhere = 0;
constinit thread_local int ignoring_here = 0;

}  // namespace

void SetMemoryLimit(std::size_t bytes) {
  Limit() = bytes;
  excused = 0;
}
std::size_t MemoryLimit() { return Limit(); }
std::size_t MemoryInUse() {
  return std::max<std::size_t>(charged, std::max<std::ptrdiff_t>(allocated, 0));
}

namespace internal {
namespace {

void Charge(std::size_t bytes) {
  ExpectRoomFor(bytes);
  charged.fetch_add(bytes, std::memory_order_relaxed);
}

void Refund(std::size_t bytes) { charged.fetch_sub(bytes, std::memory_order_relaxed); }

}  // namespace

IgnoreMemoryLimit::IgnoreMemoryLimit(Scope scope) : scope_(scope) {
  scope_ == kThisThread ? ++ignoring_here : ++ignoring_everywhere;
}

IgnoreMemoryLimit::~IgnoreMemoryLimit() {
  if (scope_ == kAllThreads) excused = MemoryInUse();
  scope_ == kThisThread ? --ignoring_here : --ignoring_everywhere;
}

void ExpectRoomFor(std::size_t bytes) {
  // To destroy all of a world of small entities, and be able to undo that, takes about so much.
  constexpr std::size_t kLeastReserve = 16 << 20;
  const std::size_t limit = MemoryLimit();
  const std::size_t reserve =
      UseMemoryReserve::in_use() ? std::max(limit / 3 * 2, kLeastReserve) : 0;
  const std::size_t wanted = MemoryInUse() + bytes;
  if (wanted >= bytes && wanted <= limit) return;
  if (wanted >= bytes && reserve > 0 && wanted <= std::max<std::size_t>(limit, excused) + reserve)
    return;
  if (ignoring_here > 0 || ignoring_everywhere > 0) return;
  Fail(Reason::kOutOfMemory, "out of memory: ", FormatBytes(bytes), " more are needed, and ",
       FormatBytes(MemoryInUse()), " of the ", FormatBytes(limit),
       " that --max-memory (or SetMemoryLimit) allows are in use",
       reserve > 0 ? "; to make room, destroy a small part at a time, or drop a world" : "");
}

void CountHeap(std::ptrdiff_t bytes) noexcept {
  allocated.fetch_add(bytes, std::memory_order_relaxed);
}

std::byte* AllocateBlock(std::size_t bytes, std::size_t alignment) {
  Charge(bytes);
  try {
    if (SlabPool::Takes(bytes)) {
      std::byte* block = SlabPool::Get().Allocate(bytes);
      CountHeap(static_cast<std::ptrdiff_t>(bytes));
      return block;
    }
    if (alignment <= alignof(std::max_align_t)) return static_cast<std::byte*>(operator new(bytes));
    return static_cast<std::byte*>(operator new (bytes, std::align_val_t{alignment}));
  } catch (...) {
    Refund(bytes);
    throw;
  }
}

void FreeBlock(std::byte* block, std::size_t bytes, std::size_t alignment) noexcept {
  Refund(bytes);
  if (SlabPool::Takes(bytes)) {
    SlabPool::Get().Free(block);
    CountHeap(-static_cast<std::ptrdiff_t>(bytes));
  } else if (alignment <= alignof(std::max_align_t)) {
    operator delete(block);
  } else {
    operator delete (block, std::align_val_t{alignment});
  }
}

void ReturnSpareMemory() noexcept {
  SlabPool::Get().ReleaseSpares();
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

MemoryCharge::~MemoryCharge() {
  if (bytes_ > 0) Refund(bytes_);
}

void MemoryCharge::Add(std::size_t bytes) {
  // So that a small read works when memory is full.
  constexpr std::size_t kSmall = 64 << 10;
  std::optional<UseMemoryReserve> reserve;
  if (bytes_ < kSmall && bytes < kSmall) reserve.emplace();
  Charge(bytes);
  bytes_ += bytes;
}

}  // namespace internal
}  // namespace orrery
