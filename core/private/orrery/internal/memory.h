// The process's memory budget, and the allocator that all pages come from.

#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include "orrery/internal/call_context.h"

namespace orrery::internal {

inline constexpr std::size_t kBlockAlignment = 64;

// Blocks of `bytes` are aligned to `alignment`, which is at most kBlockAlignment. Allocation fails
// with kOutOfMemory past the limit.
std::byte* AllocateBlock(std::size_t bytes, std::size_t alignment);
void FreeBlock(std::byte* block, std::size_t bytes, std::size_t alignment) noexcept;

// Returns to the operating system the freed memory that was kept for reuse.
void ReturnSpareMemory() noexcept;

// What an entity without components takes: its slot, and its index in a row.
inline constexpr std::size_t kLeastBytesOfEntity = 12;

// Fails now, before any work is done, if allocating `bytes` more would exceed the limit.
void ExpectRoomFor(std::size_t bytes);

// The same, before text is copied. Short text isn't checked, since little of it can accumulate
// before the next page is allocated.
inline void ExpectRoomForText(std::size_t bytes) {
  constexpr std::size_t kShort = 16;
  if (bytes >= kShort) ExpectRoomFor(bytes);
}

// For a program that runs only Orrery, and reports every `new` and `delete` here. The limit then
// also covers memory that isn't otherwise counted: stored text, names, schemas and messages.
void CountHeap(std::ptrdiff_t bytes) noexcept;

// Counts memory that was allocated elsewhere against the limit, for as long as it lives.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  MemoryCharge(MemoryCharge&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}
  MemoryCharge& operator=(MemoryCharge&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MemoryCharge();

  void Add(std::size_t bytes);
  // Accumulates small amounts, and charges them only once they total a few megabytes, so that a
  // short statement works when memory is full.
  void Gather(std::size_t bytes) {
    constexpr std::size_t kStep = 2 << 20;
    if ((gathered_ += bytes) >= kStep) Add(std::exchange(gathered_, 0));
  }
  void RaiseTo(std::size_t bytes) {
    if (bytes > bytes_) Add(bytes - bytes_);
  }

 private:
  std::size_t bytes_ = 0;
  std::size_t gathered_ = 0;
};

// While one exists, this thread may go somewhat past the limit. Destroying an entity may have to
// copy a shared page first, and must work when memory is full.
class UseMemoryReserve {
 private:
  const ScopedSetting<&CallContext::may_use_reserve, bool> setting_{true};
};

// While one exists, the memory limit doesn't apply to this thread and its workers.
class IgnoreMemoryLimit {
 private:
  const ScopedSetting<&CallContext::ignores_memory_limit, bool> setting_{true};
};

// Moves the reserve above what is now in use. Otherwise a world that was recovered under a lower
// limit could never be emptied.
void ExcuseMemoryInUse();

// The memory that one call or tick of a server has allocated so far. Most of it is freed when the
// call ends. So ticks and small calls may use the reserve, instead of being refused because of
// memory in other accounts.
class MemoryAccount {
 public:
  enum class Owner { kCall, kTick };

  // Attributes this thread's allocations and frees to the account.
  using Scope = ScopedSetting<&CallContext::account, MemoryAccount*>;

  explicit MemoryAccount(Owner owner) : owner_(owner) {}
  MemoryAccount(const MemoryAccount&) = delete;
  MemoryAccount& operator=(const MemoryAccount&) = delete;
  ~MemoryAccount();

  // Whether an allocation was refused only because of memory in other accounts.
  bool crowded_out() const { return crowded_out_; }

 private:
  friend struct MemoryLedger;

  const Owner owner_;
  std::atomic<bool> crowded_out_ = false;
  std::atomic<std::ptrdiff_t> charged_ = 0;
  std::atomic<std::ptrdiff_t> allocated_ = 0;
};

// Fails if this thread's account has grown large, and the reserve is used up too. That stops work
// that allocates without checking the limit first.
void ExpectCallWithinReserve();

}  // namespace orrery::internal
