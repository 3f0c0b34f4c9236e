// Worlds that live in an orreryd.
//
//   orrery::Client client = OrThrow(orrery::Connect("localhost:7411"));
//   orrery::RemoteWorld world = OrThrow(client.Open("default"));

#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "orrery/orrery.h"
#include "orrery/remote_world.h"

namespace orrery {

// The files are in PEM.
struct TlsOptions {
  // Who may have signed the server's certificate. If it is empty, those that the system trusts.
  std::string ca_file = {};

  // For a server that wants a client certificate.
  std::string cert_file = {};
  std::string key_file = {};

  // The name that the server's certificate must have, if not the address's host.
  std::string server_name = {};
};

struct ClientOptions {
  // The deadline of each call that is not given a Stop with one; for a read that streams, of each
  // of its parts. Zero is none.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);

  // How long a call goes on trying to reach a server that it has lost.
  std::chrono::milliseconds reconnect_timeout = std::chrono::seconds(10);

  // Sent with each call. Without TLS, whoever sees the traffic can read it.
  std::string token = {};

  std::optional<TlsOptions> tls = {};
  // A connection that has been silent so long is pinged. If it doesn't answer within 10 s, calls
  // and watches go on over a new one. Less than 5 s counts as that; zero is never.
  std::chrono::milliseconds keepalive = std::chrono::seconds(10);
  // In a cluster, calls go straight to a world's owner once it is known and can be reached.
  // Otherwise they all go through the address that was given.
  bool direct = true;
};

struct WorldInfo {
  std::string name;
  std::uint64_t revision = 0;
  std::uint64_t entities = 0;
  std::uint64_t tick = 0;
  std::uint64_t seed = 0;
  std::uint64_t bytes = 0;
  bool running = false;
  std::string fault =
      {};  // If the world is not served, why not. Only its name and nodes are then set.
  // In a cluster: its owner and its standby, if it has them.
  std::string node = {};
  std::string standby = {};
  std::optional<std::uint64_t> standby_lag_revisions = {};  // None while that loads the world.
};

// One server of a cluster.
struct NodeInfo {
  std::string name;
  std::string address;
  std::string version;
  bool leaving = false;
  // The shares of its memory limit and of its cores that are in use, roughly.
  double memory_ratio = 0;
  double cpu_ratio = 0;
  std::string fault = {};  // If it didn't answer, why not.
};

struct ClusterInfo {
  std::vector<NodeInfo> nodes;  // By name. A server on its own has none.
  std::vector<WorldInfo> worlds;
};

// A connection to one server or cluster. Copies share it, and it may be used from many threads.
//
// If the connection breaks, a call reconnects and is sent again; the server applies a write only
// once. A call that can't get through fails with kUnavailable, or with kOutcomeUnknown if it is a
// write that may have arrived.
class Client {
 public:
  // kWorldNotFound if there is none of that name.
  absl::StatusOr<RemoteWorld> Open(std::string_view name) const;

  // kAlreadyExists if the name is taken. A name has up to 64 letters, digits, '_', '-' and '.'.
  absl::StatusOr<RemoteWorld> Create(std::string_view name, std::uint64_t seed = 0) const;

  // See World::Fork. A durable server writes a checkpoint of the copy before it answers.
  absl::StatusOr<RemoteWorld> Fork(std::string_view from, std::string_view to,
                                   std::optional<std::uint64_t> seed = std::nullopt) const;

  // Makes a world, paused, from all of a stream that Save wrote. The name must be free, or be that
  // of a `default` that nothing was written to. Both sides hold the stream's bytes meanwhile.
  absl::StatusOr<RemoteWorld> Restore(std::string_view name, std::istream& in,
                                      const TransferProgress& progress = {}) const;

  absl::Status Drop(std::string_view name) const;

  // See diff.h.
  absl::StatusOr<WorldDiff> Diff(std::string_view left, std::string_view right,
                                 const DifferenceSink& rows = {}, const Stop& stop = {}) const;

  // By name.
  absl::StatusOr<std::vector<WorldInfo>> Worlds() const;
  // Those, and the nodes.
  absl::StatusOr<ClusterInfo> Cluster() const;
  // Returns once that node owns the world. Calls to it wait meanwhile, and none fails.
  absl::Status Move(std::string_view world, std::string_view node) const;

  // OK if the server is taking calls. It asks once, and doesn't wait for a server to come back.
  absl::Status Health() const;

 private:
  friend class internal::Connection;

  explicit Client(std::shared_ptr<internal::Connection> connection)
      : connection_(std::move(connection)) {}

  std::shared_ptr<internal::Connection> connection_;
};

// `address` is HOST:PORT, or those of several nodes of a cluster with commas between. Fails at once
// with kUnavailable if no server is serving there, or TLS fails. A wrong token shows in the first
// call after that, as kUnauthenticated.
absl::StatusOr<Client> Connect(std::string_view address, const ClientOptions& options = {});

}  // namespace orrery
