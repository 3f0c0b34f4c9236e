#pragma once

#include "cluster/store/shared_store.h"
#include "state/state_machine.h"

namespace orrery::server {

// Makes and drops a cluster's worlds. Each is one transaction, which also keeps the request, so
// that any node knows a repeat. Every call may wait, and fails by throwing.
class WorldRecords {
 public:
  using Request = RequestWindow::Request;

  // The precondition for creating a world.
  enum class Place {
    kVacant,
    kUnwritten,     // Or the world of that name is at revision 0, and is replaced.
    kEmptyCluster,  // No world has ever been made.
  };

  // `writer` is this process's node, if it is one.
  WorldRecords(SharedStore& store, stored::NodeId writer)
      : store_(store), writer_(std::move(writer)) {}

  // As in RequestWindow.
  OutcomePtr Recall(const Attempt& attempt, const Stop& stop);
  // Returns false if the precondition `place` doesn't hold.
  bool Create(const std::string& name, const StateMachine& machine, const stored::Owner& owner,
              Place place, const Request& request, const Stop& stop);
  // False if there is no such world.
  bool Drop(const std::string& name, std::uint64_t epoch, const Request& request, const Stop& stop);

 private:
  bool AddConditions(const std::string& name, Place place, EtcdTransaction& transaction,
                     const Stop& stop);
  void AddRemoval(std::uint64_t epoch, EtcdTransaction& transaction) const;
  bool Commit(EtcdTransaction& transaction, const Request& request, const Stop& stop);
  std::string KeyOfRequest(const std::string& id) const;

  SharedStore& store_;
  const stored::NodeId writer_;
};

// The value of an epoch's Unused key once nothing can refer to its blobs.
std::string Tombstone();

}  // namespace orrery::server
