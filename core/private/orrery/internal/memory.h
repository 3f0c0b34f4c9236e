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

// Hands the system what has been freed, and was kept to be used again.
void ReturnSpareMemory() noexcept;

// What an entity without components takes: its slot, and its index in a row.
inline constexpr std::size_t kLeastBytesOfEntity = 12;

// Fails now, before any work is done, if so many more bytes would be past the limit.
void ExpectRoomFor(std::size_t bytes);

// The same, before text is copied. Little can come of short text before the next page is needed.
inline void ExpectRoomForText(std::size_t bytes) {
  constexpr std::size_t kShort = 16;
  if (bytes >= kShort) ExpectRoomFor(bytes);
}

// For a program that is nothing but Orrery, and reports all that `new` and `delete` do. The limit
// then holds for what has no other count, too: stored text, names, schemas and messages.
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
  // For many small amounts, which count once they come to a few megabytes. So a short statement
  // works when memory is full.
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

// While one exists, this thread and its helpers are refused nothing for the limit.
class IgnoreMemoryLimit {
 private:
  const ScopedSetting<&CallContext::ignores_memory_limit, bool> setting_{true};
};

// Moves the reserve above what is now in use. Otherwise a world that was recovered under a lower
// limit could never be emptied.
void ExcuseMemoryInUse();

// What one call or tick of a server has taken so far. Most of that is given back when it ends, so
// ticks and small calls are not refused for what is in other accounts, as far as the reserve goes.
class MemoryAccount {
 public:
  enum class Owner { kCall, kTick };

  // Books what this thread takes and gives back to the account.
  using Scope = ScopedSetting<&CallContext::account, MemoryAccount*>;

  explicit MemoryAccount(Owner owner) : owner_(owner) {}
  MemoryAccount(const MemoryAccount&) = delete;
  MemoryAccount& operator=(const MemoryAccount&) = delete;
  ~MemoryAccount();

  // Whether it was refused memory that it would have had but for other accounts.
  bool crowded_out() const { return crowded_out_; }

 private:
  friend struct MemoryLedger;

  const Owner owner_;
  std::atomic<bool> crowded_out_ = false;
  std::atomic<std::ptrdiff_t> charged_ = 0;
  std::atomic<std::ptrdiff_t> allocated_ = 0;
};

// Fails if this thread's account has grown large, and the reserve is used up too. That stops the
// work that takes memory without asking.
void ExpectCallWithinReserve();

}  // namespace orrery::internal
