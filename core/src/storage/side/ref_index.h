#pragma once

#include <cstddef>
#include <cstdint>

#include "orrery/internal/slot_array.h"

namespace orrery::internal {

// Who refers to whom through one element of a ref field: for each target's index, a doubly linked
// list of its holders' indices. The order in a list is an accident, and must decide nothing.
class RefIndex {
 public:
  std::uint64_t size() const { return size_; }
  std::size_t BytesApart(const RefIndex& other) const {
    return first_.BytesApart(other.first_) + next_.BytesApart(other.next_) +
           previous_.BytesApart(other.previous_);
  }

  // Calls `visit(holder)` until it returns false.
  template <class F>
  void ForEachHolder(std::uint32_t target, F visit) const {
    for (std::uint32_t at = first_[target]; at != 0 && visit(at - 1);) at = next_[at - 1];
  }

  // Starts to fetch where a target's list begins, and once that has come, how it goes on.
  [[gnu::always_inline]] void PrefetchList(std::uint32_t target) const {
    __builtin_prefetch(first_.Find(target));
  }
  [[gnu::always_inline]] void PrefetchFirstHolder(std::uint32_t target) const {
    if (const std::uint32_t first = first_[target]) __builtin_prefetch(next_.Find(first - 1));
  }

  template <class Log>
  void Link(std::uint32_t holder, std::uint32_t target, Log& log) {
    if (const std::uint32_t next = first_[target]) {
      log.Set(next_.Writable(holder), next);
      log.Set(previous_.Writable(next - 1), holder + 1);
    }
    log.Set(first_.Writable(target), holder + 1);
    log.Set(size_, size_ + 1);
  }

  template <class Log>
  void Unlink(std::uint32_t holder, std::uint32_t target, Log& log) {
    const std::uint32_t next = next_[holder];
    const std::uint32_t previous = previous_[holder];
    log.Set(previous == 0 ? first_.Writable(target) : next_.Writable(previous - 1), next);
    if (next != 0) {
      log.Set(previous_.Writable(next - 1), previous);
      log.Set(next_.Writable(holder), 0);
    }
    if (previous != 0) log.Set(previous_.Writable(holder), 0);
    log.Set(size_, size_ - 1);
  }

  void Shrink() {
    first_.Shrink();
    next_.Shrink();
    previous_.Shrink();
  }

 private:
  // Each holds a holder's index plus 1, or 0 for none.
  SlotArray<std::uint32_t> first_;
  SlotArray<std::uint32_t> next_;
  SlotArray<std::uint32_t> previous_;
  std::uint64_t size_ = 0;
};

}  // namespace orrery::internal
