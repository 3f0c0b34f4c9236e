// The process's memory budget, and the allocator that all pages come from.

#pragma once

#include <cstddef>
#include <utility>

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
  void RaiseTo(std::size_t bytes) {
    if (bytes > bytes_) Add(bytes - bytes_);
  }

 private:
  std::size_t bytes_ = 0;
};

// While one exists, this thread may go somewhat past the limit. Destroying an entity may have to
// copy a shared page first, and must work when memory is full.
class UseMemoryReserve {
 public:
  UseMemoryReserve() : was_(std::exchange(in_use_, true)) {}
  UseMemoryReserve(const UseMemoryReserve&) = delete;
  UseMemoryReserve& operator=(const UseMemoryReserve&) = delete;
  ~UseMemoryReserve() { in_use_ = was_; }

  static bool in_use() { return in_use_; }

 private:
  static inline constinit thread_local bool in_use_ = false;
  bool was_;
};

// While one exists, nothing is refused for the limit. What a log holds must be replayed, and
// statements do that on many threads.
class IgnoreMemoryLimit {
 public:
  enum Scope { kThisThread, kAllThreads };

  explicit IgnoreMemoryLimit(Scope scope);
  IgnoreMemoryLimit(const IgnoreMemoryLimit&) = delete;
  IgnoreMemoryLimit& operator=(const IgnoreMemoryLimit&) = delete;
  ~IgnoreMemoryLimit();

 private:
  Scope scope_;
};

}  // namespace orrery::internal
