#include "connection/flusher.h"

#include <system_error>
#include <thread>

#include "connection/multiplexer.h"

namespace orrery::internal {
namespace {

class Flusher {
 public:
  void Enlist(std::weak_ptr<Multiplexer> multiplexer) {
    const MutexLock lock(mutex_);
    enlisted_.push_back(std::move(multiplexer));
    has_work_.NotifyOne();
    if (std::exchange(running_, true)) return;
    try {
      std::thread([this] { Run(); }).detach();
    } catch (const std::system_error&) {
      running_ = false;  // The calls are still sent once their sender waits for a reply.
    }
  }

 private:
  void Run() {
    constexpr auto kLinger = std::chrono::microseconds(500);
    constexpr auto kIdleBeforeExit = std::chrono::seconds(1);
    const MutexLock lock(mutex_);
    while (!enlisted_.empty() || has_work_.Wait(mutex_, Stop::Clock::now() + kIdleBeforeExit) ||
           !enlisted_.empty()) {
      std::vector<std::weak_ptr<Multiplexer>> due = std::exchange(enlisted_, {});
      Unlocked(mutex_, [&] {
        std::this_thread::sleep_for(kLinger);
        std::erase_if(due, [](const std::weak_ptr<Multiplexer>& weak) {
          const std::shared_ptr<Multiplexer> multiplexer = weak.lock();
          return multiplexer == nullptr || !multiplexer->FlushLingering();
        });
      });
      enlisted_.insert(enlisted_.end(), due.begin(), due.end());
    }
    running_ = false;
  }

  Mutex mutex_;
  Condition has_work_;
  std::vector<std::weak_ptr<Multiplexer>> enlisted_ ABSL_GUARDED_BY(mutex_);
  bool running_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

void EnlistWithFlusher(std::weak_ptr<Multiplexer> multiplexer) {
  static auto* const flusher = new Flusher();  // Never destroyed, since a client may be a static.
  flusher->Enlist(std::move(multiplexer));
}

}  // namespace orrery::internal
