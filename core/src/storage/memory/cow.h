#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace orrery::internal {

// A T that copies share until one of them is changed. Unlike shared_ptr::use_count, its test for
// sharing is ordered after other threads' last reads.
template <class T>
class Cow {
 public:
  Cow() : Cow(T()) {}
  explicit Cow(T value) : box_(new Box{1, std::move(value)}) {}
  Cow(const Cow& other) : box_(other.box_) {
    box_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Cow(Cow&& other) noexcept : box_(std::exchange(other.box_, nullptr)) {}
  Cow& operator=(Cow other) noexcept {
    std::swap(box_, other.box_);
    return *this;
  }
  ~Cow() {
    if (box_ != nullptr && box_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      delete box_;
    }
  }

  const T& operator*() const { return box_->value; }
  const T* operator->() const { return &box_->value; }

  bool unique() const { return box_->references.load(std::memory_order_acquire) == 1; }

  // Like Mutable, but the value must be known to be unique.
  T& Owned() { return box_->value; }

  // The reference is valid until this Cow is next copied.
  T& Mutable() {
    if (!unique()) [[unlikely]] {
      Unshare();
    }
    return box_->value;
  }

 private:
  struct Box {
    std::atomic<std::uint32_t> references;
    T value;
  };

  [[gnu::noinline]] void Unshare() { *this = Cow(box_->value); }

  Box* box_;
};

}  // namespace orrery::internal
