#pragma once

#include <ctime>

#include "cluster/store/shared_store.h"
#include "hosting/host_context.h"
#include "scheduling/background_loop.h"

namespace orrery::server {

// Keeps this node on the map, under a lease. A lease that runs out only lets the others take its
// worlds: the fence is what makes a takeover safe. It is safe to use from many threads.
class Membership {
 public:
  // `on_cut_off` is called on a thread of its own.
  Membership(SharedStore& store, stored::Node self, const HostContext& context,
             std::function<void(bool)> on_cut_off);

  const stored::NodeId& id() const { return id_; }

  // Puts this node on the map, and returns the revision of that write. An earlier run's lease may
  // have to run out first. Fails by throwing.
  std::int64_t Join(const Stop& stop);
  void Start() { loop_.Start(); }
  void MarkAsLeaving();
  void Leave();

  // An error if the lease hasn't been renewed for longer than Etcd::kWaitLimit, or etcd has lost
  // data. Otherwise OK.
  absl::Status trouble() const;

 private:
  void Beat(const Stop& stop);
  void ExpectToFitIn(const Stop& stop);
  void Renew(const Stop& stop);
  // Gives 0 if another process has the name.
  std::int64_t Register(const Stop& stop);
  void Publish(const Stop& stop);
  void MeasureLoad();
  [[noreturn]] void FailAsNamesake() const;

  SharedStore& store_;
  const stored::NodeId id_;
  const HostContext context_;
  const std::function<void(bool)> on_cut_off_;
  const std::chrono::seconds time_to_live_;

  // Only the loop's thread uses these.
  stored::Node record_;
  std::string published_;
  std::int64_t lease_ = 0;
  bool is_registered_ = false;
  Etcd::Attempts attempts_;  // For Register.
  std::optional<Clock::time_point> failing_since_;
  Clock::time_point verified_at_;
  Clock::time_point measured_at_ = Clock::now();
  std::clock_t processor_time_ = std::clock();

  std::atomic<bool> leaving_ = false;
  std::atomic<bool> cut_off_ = false;
  mutable Mutex mutex_;
  absl::Status trouble_ ABSL_GUARDED_BY(mutex_);
  BackgroundLoop loop_{std::chrono::milliseconds(250), [this](const Stop& stop) { Beat(stop); }};
};

}  // namespace orrery::server
