#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

#include "orrery/world.h"

namespace orrery {

struct ServerOptions {
  // HOST:PORT. Port 0 takes any that is free.
  std::string listen = "127.0.0.1:7411";

  // As in WorldOptions, for each world.
  unsigned threads = 0;

  // Where the worlds are kept. If it is empty, they are in memory only.
  std::string data_dir = {};

  // If not zero, a commit is acknowledged once the operating system has it, and synced this much
  // later. A power cut may then take it back.
  std::chrono::milliseconds sync_interval = {};

  // A checkpoint is written once the log since the last one is this large, or would take this long
  // to replay; but not before it has outgrown that checkpoint, or twice the time that it took.
  std::uint64_t checkpoint_log_bytes = 64 << 20;
  std::chrono::milliseconds checkpoint_replay = std::chrono::milliseconds(500);

  // For each world: how much memory may go to the revisions from which a watch can resume.
  std::size_t watch_history_bytes = 64 << 20;

  // How long Shutdown lets the calls that are under way go on.
  std::chrono::milliseconds drain_timeout = std::chrono::seconds(8);

  // Is told, from any thread, of trouble that no caller hears of, such as a failed tick.
  std::function<void(const std::string&)> warn = {};
};

struct HostOptions {
  std::string name = "default";

  // Otherwise they are refused with kReadOnly.
  bool allow_writes = false;
  bool allow_ticks = false;

  // With a data directory. C++ can't be replayed, so there is no log: a crash loses all that came
  // after the last checkpoint, acknowledged or not.
  std::chrono::milliseconds checkpoint_interval = std::chrono::minutes(1);
};

// Hosts worlds, starting with one called `default`, and serves them over gRPC.
class Server {
 public:
  // Recovers the data directory's worlds first. Fails with UNAVAILABLE if it can't listen there,
  // and with kInUse if another server has the directory. A damaged world only fails its own calls.
  static absl::StatusOr<Server> Start(const ServerOptions& options);

  // Start, and also serves a world that this program owns and ticks. That must outlive the server
  // and stay the same World. Poll, Shutdown and the destructor belong to its thread.
  //
  // If the data directory has a world of that name, `world` becomes that one; so it must be new,
  // and its systems and listeners be added afterwards (kAlreadyExists).
  static absl::StatusOr<Server> Host(World& world, const ServerOptions& options = {},
                                     const HostOptions& host = {});

  Server(Server&& other) noexcept;
  Server& operator=(Server&& other) noexcept;
  ~Server();  // Shuts down.

  // HOST:PORT, with the real port.
  const std::string& address() const;

  // Call it between ticks. Clients' writes are applied here, on this thread, and their reads get a
  // view; until then they wait. With no client it costs a few loads. kLocked in a tick or
  // iteration.
  absl::Status Poll();
  // The same, for a loop that would otherwise sleep.
  absl::Status PollUntil(std::chrono::steady_clock::time_point time);

  // Refuses new calls, lets the others finish, stops the worlds and writes their checkpoints.
  void Shutdown();

 private:
  class Running;

  explicit Server(std::unique_ptr<Running> running);

  std::unique_ptr<Running> running_;
};

}  // namespace orrery
