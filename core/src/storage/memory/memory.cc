#include "orrery/internal/memory.h"

#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <optional>
#include <string>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "storage/memory/cgroup.h"
#include "storage/memory/slab_pool.h"

namespace orrery {
namespace {

std::size_t DefaultLimit() {
  const auto machine = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  // Half of the memory, so that the limit plus the reserve is five sixths.
  return std::min(machine, internal::CgroupMemoryLimit().value_or(machine)) / 2;
}

std::atomic<std::size_t>& Limit() {
  static std::atomic<std::size_t> limit = DefaultLimit();
  return limit;
}

// Two measures of the same memory, each of which misses some.
struct Measure {
  std::atomic<std::ptrdiff_t> total = 0;
  std::atomic<std::ptrdiff_t> in_accounts = 0;
};
constinit Measure charged;
constinit Measure allocated;  // In slabs, and what CountHeap was told.

constinit std::atomic<std::size_t> excused = 0;

std::size_t Larger(std::ptrdiff_t a, std::ptrdiff_t b) {
  return std::max<std::ptrdiff_t>({a, b, 0});
}

// The reserve is about what it takes to destroy every entity of a world of small entities, with
// undo.
std::size_t EndOfReserve() {
  constexpr std::size_t kLeastReserve = 16 << 20;
  const std::size_t start = std::max<std::size_t>(Limit(), excused);
  return std::max(start, start + std::max(Limit() / 3 * 2, kLeastReserve));
}

}  // namespace

void SetMemoryLimit(std::size_t bytes) {
  Limit() = bytes;
  excused = 0;
}
std::size_t MemoryLimit() { return Limit(); }
std::size_t MemoryInUse() { return Larger(charged.total, allocated.total); }

namespace internal {

// Keeps the process's measures and this thread's account in step.
struct MemoryLedger {
  using Balance = std::atomic<std::ptrdiff_t> MemoryAccount::*;

  static void Book(Measure& measure, Balance balance, std::ptrdiff_t bytes) {
    measure.total.fetch_add(bytes, std::memory_order_relaxed);
    if (MemoryAccount* account = current_call.account) {
      (account->*balance).fetch_add(bytes, std::memory_order_relaxed);
      measure.in_accounts.fetch_add(bytes, std::memory_order_relaxed);
    }
  }
  static void BookCharge(std::ptrdiff_t bytes) { Book(charged, &MemoryAccount::charged_, bytes); }
  static void BookHeap(std::ptrdiff_t bytes) { Book(allocated, &MemoryAccount::allocated_, bytes); }

  static bool IsSmall(const MemoryAccount& account, std::size_t more) {
    constexpr std::size_t kSmall = 4 << 20;
    return Larger(account.charged_, account.allocated_) + more <= kSmall;
  }

  // Whether the account may allocate `bytes` despite the limit: it is a tick's or is small, and the
  // bytes would fit without the other accounts.
  static bool Overrides(const MemoryAccount& account, std::size_t bytes) {
    if (account.owner_ != MemoryAccount::Owner::kTick && !IsSmall(account, bytes)) return false;
    const auto without_others = [](const Measure& measure, std::ptrdiff_t own) {
      return measure.total - std::max<std::ptrdiff_t>(measure.in_accounts - own, 0);
    };
    return Larger(without_others(charged, account.charged_),
                  without_others(allocated, account.allocated_)) +
               bytes <=
           Limit();
  }

  static void NoteRefusal(std::size_t bytes) {
    MemoryAccount* account = current_call.account;
    if (account != nullptr && Overrides(*account, bytes)) account->crowded_out_ = true;
  }
};

namespace {

void Charge(std::size_t bytes) {
  ExpectRoomFor(bytes);
  MemoryLedger::BookCharge(static_cast<std::ptrdiff_t>(bytes));
}

void Refund(std::size_t bytes) { MemoryLedger::BookCharge(-static_cast<std::ptrdiff_t>(bytes)); }

[[noreturn]] void Refuse(const std::string& need, const char* advice) {
  Fail(Reason::kOutOfMemory, "out of memory: ", need, FormatBytes(MemoryInUse()), " of the ",
       FormatBytes(Limit()), " that --max-memory (or SetMemoryLimit) allows are in use", advice);
}

}  // namespace

MemoryAccount::~MemoryAccount() {
  if (charged_ != 0) charged.in_accounts -= charged_;
  if (allocated_ != 0) allocated.in_accounts -= allocated_;
}

void ExcuseMemoryInUse() { excused = MemoryInUse(); }

void ExpectRoomFor(std::size_t bytes) {
  const std::size_t wanted = std::max(bytes, MemoryInUse() + bytes);
  if (wanted <= Limit()) return;
  const CallContext& call = current_call;
  if (call.ignores_memory_limit) return;
  if (wanted <= EndOfReserve() &&
      (call.may_use_reserve ||
       (call.account != nullptr && MemoryLedger::Overrides(*call.account, bytes))))
    return;
  MemoryLedger::NoteRefusal(bytes);
  Refuse(FormatBytes(bytes) + " more are needed, and ",
         call.may_use_reserve ? "; to make room, destroy a small part at a time, or drop a world"
                              : "");
}

void ExpectCallWithinReserve() {
  const CallContext& call = current_call;
  if (call.account == nullptr || call.ignores_memory_limit ||
      MemoryLedger::IsSmall(*call.account, 0))
    return;
  if (MemoryInUse() <= EndOfReserve()) return;
  MemoryLedger::NoteRefusal(0);
  Refuse("", "");
}

void CountHeap(std::ptrdiff_t bytes) noexcept { MemoryLedger::BookHeap(bytes); }

std::byte* AllocateBlock(std::size_t bytes, std::size_t alignment) {
  Charge(bytes);
  try {
    if (SlabPool::Takes(bytes)) {
      std::byte* block = SlabPool::Get().Allocate(bytes);
      CountHeap(static_cast<std::ptrdiff_t>(bytes));
      return block;
    }
    if (alignment <= alignof(std::max_align_t)) return static_cast<std::byte*>(operator new(bytes));
    // Align by hand, since glibc never reuses a freed aligned block for the next request of its
    // size.
    auto* const whole = static_cast<std::byte*>(operator new(bytes + alignment));
    std::byte* block = whole + alignment - reinterpret_cast<std::uintptr_t>(whole) % alignment;
    std::memcpy(block - sizeof(whole), &whole, sizeof(whole));
    return block;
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
    std::byte* whole = nullptr;
    std::memcpy(&whole, block - sizeof(whole), sizeof(whole));
    operator delete(whole);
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
  // Let small charges use the reserve, so that a small read works when memory is full.
  constexpr std::size_t kSmall = 64 << 10;
  std::optional<UseMemoryReserve> reserve;
  if (bytes_ < kSmall && bytes < kSmall) reserve.emplace();
  Charge(bytes);
  bytes_ += bytes;
}

}  // namespace internal
}  // namespace orrery
