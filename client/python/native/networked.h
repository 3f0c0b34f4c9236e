#pragma once

#include <unistd.h>

#include <memory>
#include <utility>

#include "orrery/internal/failure.h"

namespace orrery::python {

// Whether gRPC was first used in this process, and not in a parent that it was forked from.
inline bool OwnsNetwork() {
  static const pid_t first = getpid();
  return first == getpid();
}

inline void ExpectOwnNetwork() {
  if (OwnsNetwork()) return;
  internal::Fail(Reason::kUnavailable,
                 "this process was forked from one that had connected or served, and gRPC doesn't "
                 "survive that; start processes with multiprocessing's 'spawn' or 'forkserver'");
}

// Holds a value that depends on gRPC's threads. A forked process lacks those threads, so there the
// value is neither used nor destroyed.
template <class T>
class Networked {
 public:
  explicit Networked(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Networked(Networked&&) noexcept = default;
  Networked& operator=(Networked&&) = delete;
  ~Networked() {
    if (!OwnsNetwork()) std::ignore = value_.release();
  }

  T& get() const {
    ExpectOwnNetwork();
    return *value_;
  }

 private:
  std::unique_ptr<T> value_;
};

}  // namespace orrery::python
