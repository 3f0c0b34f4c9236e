#pragma once

#include <utility>

namespace orrery::internal {

class Interrupt;
class MemoryAccount;

// The limits of the call that a thread is working on. They are thread-local, so that any loop can
// check them, and ParallelFor copies them to its worker threads.
struct CallContext {
  Interrupt* interrupt = nullptr;
  MemoryAccount* account = nullptr;
  bool may_use_reserve = false;
  bool ignores_memory_limit = false;
};

inline constinit thread_local CallContext current_call;

// Sets one member of this thread's context, for as long as it lives.
template <auto kMember, class T>
class ScopedSetting {
 public:
  explicit ScopedSetting(T value) : previous_(std::exchange(current_call.*kMember, value)) {}
  ScopedSetting(const ScopedSetting&) = delete;
  ScopedSetting& operator=(const ScopedSetting&) = delete;
  ~ScopedSetting() { current_call.*kMember = previous_; }

  T previous() const { return previous_; }

 private:
  T previous_;
};

}  // namespace orrery::internal
