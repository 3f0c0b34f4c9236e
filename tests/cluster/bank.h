#pragma once

#include <array>
#include <thread>

#include "support/cluster.h"

namespace orrery::test {

// Clients that work one world of a cluster without pause, and keep what they were told. A breach is
// a failure of the test that runs.
class Bank {
 public:
  Bank(const TestCluster& cluster, const std::string& name, std::uint64_t seed);

  // Whether each of its clients has had an answer since the mark.
  using Mark = std::vector<std::uint64_t>;
  Mark mark() const { return {answers_.begin(), answers_.end()}; }
  bool HasMovedOn(const Mark& since) const;

  // Stops the clients, and checks their history against the world. Gives a line for people.
  std::string Audit();

 private:
  enum class Fate { kApplied, kRefused, kUnknown };
  struct Transfer {
    Fate fate;
    std::uint64_t revision = 0;
  };
  static constexpr int kTellers = 3;

  void Pay(int teller, const RemoteWorld& world, std::uint64_t seed);
  void Read(const std::vector<RemoteWorld>& worlds);
  void Tick();
  void Listen(Watcher& watcher);
  void NoteRevision(std::uint64_t revision);
  void CheckLedger();

  const TestCluster& cluster_;
  const std::string name_;
  const RemoteWorld world_;
  std::optional<Replica> replica_;
  std::atomic<bool> ending_ = false;
  std::atomic<std::uint64_t> newest_ = 0;  // Of all revisions that any client was told of.
  std::array<std::atomic<std::uint64_t>, kTellers + 2> answers_ = {};

  // Each belongs to one thread, until the audit.
  std::array<std::vector<Transfer>, kTellers> transfers_;
  std::uint64_t ticks_applied_ = 0;
  std::uint64_t ticks_unknown_ = 0;
  std::vector<std::pair<std::int64_t, std::uint64_t>>
      heard_;  // Each event's serial number and revision.
  std::atomic<std::int64_t> events_heard_ = 0;
  std::atomic<std::int64_t> events_in_all_ = -1;

  std::vector<std::jthread> clients_;
  std::jthread listener_;
};

}  // namespace orrery::test
