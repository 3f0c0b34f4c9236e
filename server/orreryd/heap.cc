// Replaces `new` and `delete`, so that the memory limit holds for all that the server keeps.

#include "heap.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <new>
#include <thread>

#include "orrery/internal/memory.h"
#include "orrery/limits.h"

namespace {

std::size_t Resident() {
  std::size_t size = 0;
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

// What this thread has yet to report. Updating a shared counter on each call would cost more than
// malloc.
struct Unreported {
  ~Unreported() {
    orrery::internal::CountHeap(bytes);
    bytes = 0;
    most = 0;  // Other destructors of this thread may follow.
  }

  std::ptrdiff_t bytes = 0;
  std::ptrdiff_t most = 32 << 10;
};

void Count(void* block, std::ptrdiff_t sign) {
  constexpr std::ptrdiff_t kHeaderBytes = 8;
  static thread_local Unreported unreported;
  unreported.bytes +=
      sign * (static_cast<std::ptrdiff_t>(malloc_usable_size(block)) + kHeaderBytes);
  if (std::abs(unreported.bytes) > unreported.most)
    orrery::internal::CountHeap(std::exchange(unreported.bytes, 0));
}

void* Counted(void* block) {
  if (block == nullptr) throw std::bad_alloc();
  Count(block, 1);
  return block;
}

}  // namespace

// malloc_trim can't reach the end of an arena, where by default each may keep 64 MiB.
orrery::daemon::HeapTrimmer::HeapTrimmer() {
  mallopt(M_ARENA_MAX, static_cast<int>(2 * std::max(2U, std::thread::hardware_concurrency())));
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

void orrery::daemon::HeapTrimmer::Maintain() {
  constexpr std::size_t kWorthIt = 16 << 20;
  // What is given back may soon be wanted again, which is slow.
  constexpr auto kUnhurried = std::chrono::seconds(10);
  const auto unused = [] {
    const std::size_t resident = Resident();
    return resident - std::min(resident, MemoryInUse());
  };
  const std::size_t now_unused = unused();
  kept_ = std::min(kept_, now_unused);
  const auto now = std::chrono::steady_clock::now();
  if (now_unused - kept_ < kWorthIt || (Resident() < MemoryLimit() && now - trimmed_ < kUnhurried))
    return;
  malloc_trim(0);
  kept_ = unused();
  trimmed_ = now;
}

// The forms for arrays, and those that don't throw, call these.
void* operator new(std::size_t bytes) { return Counted(std::malloc(bytes)); }

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return Counted(memalign(static_cast<std::size_t>(alignment), bytes));
}

void operator delete(void* block) noexcept {
  if (block == nullptr) return;
  Count(block, -1);
  std::free(block);
}

void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  operator delete(block);
}

void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(block);
}
