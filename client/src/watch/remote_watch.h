#pragma once

#include "open_world.h"
#include "orrery/watch.h"

namespace orrery::internal {

// One watch, which resumes by itself. Updates are read only by Next or Poll, so a slow caller
// applies back pressure to the server, and gets fewer, larger updates. Calls fail by throwing.
class RemoteWatch final : public WatchSource {
 public:
  using Clock = Stop::Clock;

  // Waits for the first update, so that a query that can't be watched fails at once, as it does on
  // a World. `observer` is as for Lane.
  RemoteWatch(std::shared_ptr<OpenWorld> world, std::string_view select,
              const Parameters& parameters, const WatchOptions& options,
              std::shared_ptr<Multiplexer::Waiter> observer = nullptr);

  WatchUpdate Next(const Stop& stop) override;

  // Like Next, but never blocks. Call it when the observer has news, and by `next_poll` in any
  // case.
  std::optional<WatchUpdate> Poll();
  Clock::time_point next_poll() const;

 private:
  // Zero if there is no limit.
  Clock::duration longest_silence() const;
  // Returns true if the reply completes an update.
  bool Take(v1::Reply& reply);
  void Lose(const absl::Status& cause);

  const std::shared_ptr<OpenWorld> world_;
  const std::shared_ptr<Multiplexer::Waiter> observer_;
  const bool names_handles_;
  v1::Call call_;

  std::optional<Lane> lane_;
  bool asked_ = false;            // The request has been sent on lane_.
  Clock::duration silence_ = {};  // Counts only the time while the watch was being polled.
  Clock::time_point polled_;

  // These apply while the watch is reconnecting.
  std::optional<Clock::time_point> give_up_;
  Clock::time_point retry_;
  Clock::duration pause_ = {};

  WatchUpdate partial_;
  std::optional<TickFailure> failure_;
  bool of_events_ = false;
  std::optional<WatchUpdate> first_;
  std::optional<Clock::time_point> delivered_;
};

}  // namespace orrery::internal
