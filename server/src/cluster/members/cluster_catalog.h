#pragma once

#include "cluster/members/reconciler.h"
#include "cluster/store/world_records.h"

namespace orrery::server {

// The worlds of a cluster. A new one is stored, and then loaded by the node that is to own it.
class ClusterCatalog final : public WorldCatalog {
 public:
  ClusterCatalog(SharedStore& store, const MapFollower& follower, const Reconciler& reconciler,
                 const stored::NodeId& self, const HostContext& context, ServedWorlds& served)
      : records_(store, self),
        follower_(follower),
        reconciler_(reconciler),
        self_(self),
        context_(context),
        served_(served) {}

  // Makes kFirstWorld, unless the cluster has ever had a world.
  void SetUp(const Stop& stop);

  bool is_durable() const override { return true; }
  std::vector<std::string> Names() const override;
  std::map<std::string, absl::Status> Faults() const override;
  absl::Status WhyNotServed(const std::string& name) const override;
  void ExpectVacant(const std::string& name) const override;

  OutcomePtr Recall(const Attempt& attempt, const Stop& stop) override {
    return records_.Recall(attempt, stop);
  }
  // A request that failed left no trace, so its repeat may simply try again.
  void Remember(Request /*request*/) override {}
  void Add(const std::string& name, StateMachine machine, const Request& request, const Stop& stop,
           const HeldWorld& replaced) override;
  void Drop(const HeldWorld& held, const Request& request, const Stop& stop) override;
  OutcomePtr DropUnserved(const std::string& name, std::uint64_t epoch, const Attempt& attempt,
                          const Stop& stop) override;
  // BlobCollector removes what dropped worlds left.
  void Sweep() override {}

 private:
  void Retire(const HeldWorld& held, absl::FunctionRef<void()> drop);

  WorldRecords records_;
  const MapFollower& follower_;
  const Reconciler& reconciler_;
  const stored::NodeId self_;
  const HostContext context_;
  ServedWorlds& served_;
};

}  // namespace orrery::server
