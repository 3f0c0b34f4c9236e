#pragma once

#include "hosting/catalog/served_worlds.h"

namespace orrery::server {

// The world that a new server or cluster starts with.
inline constexpr char kFirstWorld[] = "default";

// A world whose turn is held, so that it can be removed.
struct HeldWorld {
  // Calls `drop` while the world's storage is idle. If that succeeds, the world is no longer
  // served.
  void Retire(ServedWorlds& served, absl::FunctionRef<void()> drop) const;

  WorldPtr world = nullptr;
  Committer* committer = nullptr;
  std::shared_ptr<void> turn = nullptr;
};

// The durable record of which worlds exist, and of the requests that made and dropped them. It also
// makes sure that the worlds are served. Every call fails by throwing.
class WorldCatalog {
 public:
  using Request = RequestWindow::Request;

  virtual ~WorldCatalog() = default;

  // Any thread may call these five.
  virtual bool is_durable() const = 0;
  virtual std::vector<std::string> Names() const = 0;
  // The worlds that this server should serve and can't, and why.
  virtual std::map<std::string, absl::Status> Faults() const = 0;
  // For a name that this server doesn't serve. OK if there is no such world.
  virtual absl::Status WhyNotServed(const std::string& name) const = 0;
  // Fails unless a new world could have that name.
  virtual void ExpectVacant(const std::string& name) const = 0;

  // Only one thread at a time may call the rest. Recall and Remember are as in RequestWindow. Add
  // and Drop store their own requests for the same length of time.
  virtual OutcomePtr Recall(const Attempt& attempt, const Stop& stop) = 0;
  virtual void Remember(Request request) = 0;
  // The new world may take the place of one that nothing was written to.
  virtual void Add(const std::string& name, StateMachine machine, const Request& request,
                   const Stop& stop, const HeldWorld& replaced) = 0;
  virtual void Drop(const HeldWorld& held, const Request& request, const Stop& stop) = 0;
  // For a world that is not served here. Returns null if this catalog can't drop it.
  virtual OutcomePtr DropUnserved(const std::string& name, std::uint64_t epoch,
                                  const Attempt& attempt, const Stop& stop) = 0;
  // Call it now and then. It removes what dropped worlds left, and warns instead of failing.
  virtual void Sweep() = 0;
};

// What is kept of a request that made or dropped a world.
WorldCatalog::Request RequestOf(const Attempt& attempt, std::uint64_t revision,
                                std::uint64_t epoch);

absl::Status WorldWasDropped(const std::string& name);
// The world exists, but this node doesn't serve it now. A call that meets this is routed again.
absl::Status WorldIsElsewhere(const std::string& name);
bool IsElsewhere(const absl::Status& error);
[[noreturn]] void FailAsTaken(const std::string& name, const char* advice = "");
[[noreturn]] void FailAsReplaced(const std::string& name);
void ExpectRoomForWorld(std::size_t worlds, const ServerOptions& options);

}  // namespace orrery::server
