#pragma once

#include <cstddef>
#include <cstdint>

#include "orrery/internal/slot_array.h"

namespace orrery::internal {

// The reverse index for one element of a ref field: for each target's index, a doubly linked list
// of its holders' indices. The order in a list is arbitrary, and no result may depend on it.
class RefIndex {
 public:
  std::uint64_t size() const { return size_; }
  std::size_t BytesApart(const RefIndex& other) const {
    return links_.BytesApart(other.links_) + previous_.BytesApart(other.previous_);
  }

  // Calls `visit(holder)` until it returns false.
  template <class F>
  void ForEachHolder(std::uint32_t target, F visit) const {
    for (std::uint32_t at = links_[target].first; at != 0 && visit(at - 1);)
      at = links_[at - 1].next;
  }

  // Prefetch the head of a target's list and, once that has arrived, its first holder's link.
  [[gnu::always_inline]] void PrefetchList(std::uint32_t target) const {
    __builtin_prefetch(links_.Find(target));
  }
  [[gnu::always_inline]] void PrefetchFirstHolder(std::uint32_t target) const {
    if (const std::uint32_t first = links_[target].first)
      __builtin_prefetch(links_.Find(first - 1));
  }

  template <class Log>
  void Link(std::uint32_t holder, std::uint32_t target, Log& log) {
    if (const std::uint32_t next = links_[target].first) {
      log.Set(links_.Writable(holder).next, next);
      log.Set(previous_.Writable(next - 1), holder + 1);
    }
    log.Set(links_.Writable(target).first, holder + 1);
    log.Set(size_, size_ + 1);
  }

  template <class Log>
  void Unlink(std::uint32_t holder, std::uint32_t target, Log& log) {
    const std::uint32_t next = links_[holder].next;
    const std::uint32_t previous = previous_[holder];
    log.Set(previous == 0 ? links_.Writable(target).first : links_.Writable(previous - 1).next,
            next);
    if (next != 0) {
      log.Set(previous_.Writable(next - 1), previous);
      log.Set(links_.Writable(holder).next, 0);
    }
    if (previous != 0) log.Set(previous_.Writable(holder), 0);
    log.Set(size_, size_ - 1);
  }

  void Shrink() {
    links_.Shrink();
    previous_.Shrink();
  }

 private:
  // A walk down a tree reads both links of each entity, so they share a cache line.
  struct Links {
    std::uint32_t first = 0;  // The first holder that refers to this entity.
    std::uint32_t next = 0;   // The next holder with the same target as this entity.

    friend bool operator==(const Links&, const Links&) = default;
  };

  // Each number is a holder's index plus 1, or 0 for none.
  SlotArray<Links> links_;
  SlotArray<std::uint32_t> previous_;
  std::uint64_t size_ = 0;
};

}  // namespace orrery::internal
