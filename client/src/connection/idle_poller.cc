#include "connection/idle_poller.h"

#include <thread>
#include <vector>

#include "connection/multiplexer.h"

namespace orrery::internal {
namespace {

class IdlePoller {
 public:
  void Add(std::weak_ptr<Multiplexer> multiplexer) {
    const MutexLock lock(mutex_);
    if (polled_.empty()) std::thread([this] { Run(); }).detach();
    polled_.push_back(std::move(multiplexer));
  }

 private:
  void Run() {
    constexpr auto kBetweenPolls = std::chrono::milliseconds(250);
    const MutexLock lock(mutex_);
    while (!polled_.empty()) {
      Unlocked(mutex_, [&, due = polled_] {
        std::this_thread::sleep_for(kBetweenPolls);
        for (const std::weak_ptr<Multiplexer>& weak : due) {
          if (const std::shared_ptr<Multiplexer> multiplexer = weak.lock())
            multiplexer->TakeInWhatCame();
        }
      });
      std::erase_if(polled_, [](const auto& weak) { return weak.expired(); });
    }
  }

  Mutex mutex_;
  // Empty exactly when no thread is running.
  std::vector<std::weak_ptr<Multiplexer>> polled_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

void PollWhileIdle(std::weak_ptr<Multiplexer> multiplexer) {
  static auto* const poller = new IdlePoller();  // Never destroyed, since a client may be a static.
  poller->Add(std::move(multiplexer));
}

}  // namespace orrery::internal
