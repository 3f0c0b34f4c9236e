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
  // The CAs that may have signed the server's certificate. If empty, the system's CAs are trusted.
  std::string ca_file = {};

  // For a server that wants a client certificate.
  std::string cert_file = {};
  std::string key_file = {};

  // The name that the server's certificate must have, if not the address's host.
  std::string server_name = {};
};

struct ClientOptions {
  // The timeout of each call whose Stop has no deadline. For a streaming read, it applies to each
  // part. Zero means no timeout.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);

  // How long a call keeps trying to reach a server that it has lost.
  std::chrono::milliseconds reconnect_timeout = std::chrono::seconds(10);

  // Sent with each call. Without TLS, whoever sees the traffic can read it.
  std::string token = {};

  std::optional<TlsOptions> tls = {};
  // A connection is pinged after this much silence. If no answer comes within 10 s, calls and
  // watches move to a new connection. Values under 5 s count as 5 s, and zero disables pings.
  std::chrono::milliseconds keepalive = std::chrono::seconds(10);
  // In a cluster, calls go straight to a world's owner once the owner is known and reachable. If
  // false, they all go through the address that was given.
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
  // Why the world is not served, if it isn't. Then only `name`, `node` and `standby` are also set.
  std::string fault = {};
  // In a cluster: its owner and its standby, if it has them.
  std::string node = {};
  std::string standby = {};
  // Empty while the standby loads the world.
  std::optional<std::uint64_t> standby_lag_revisions = {};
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
  std::string fault = {};  // Why the node didn't answer, if it didn't.
};

struct ClusterInfo {
  std::vector<NodeInfo> nodes;  // Sorted by name. Empty for a standalone server.
  std::vector<WorldInfo> worlds;
};

// A connection to one server or cluster. Copies share it, and it may be used from many threads.
//
// If the connection breaks, a call reconnects and is sent again; the server applies a write only
// once. A call that can't get through fails with kUnavailable, or with kOutcomeUnknown if it is a
// write that may have arrived.
class Client {
 public:
  // Fails with kWorldNotFound if no world has that name.
  absl::StatusOr<RemoteWorld> Open(std::string_view name) const;

  // kAlreadyExists if the name is taken. A name has up to 64 letters, digits, '_', '-' and '.'.
  absl::StatusOr<RemoteWorld> Create(std::string_view name, std::uint64_t seed = 0) const;

  // See World::Fork. A durable server writes a checkpoint of the copy before it answers.
  absl::StatusOr<RemoteWorld> Fork(std::string_view from, std::string_view to,
                                   std::optional<std::uint64_t> seed = std::nullopt) const;

  // Creates a paused world from the whole of a stream that Save wrote. The name must be unused, or
  // name a `default` world that was never written to. Client and server both hold the stream's
  // bytes in memory meanwhile.
  absl::StatusOr<RemoteWorld> Restore(std::string_view name, std::istream& in,
                                      const TransferProgress& progress = {}) const;

  absl::Status Drop(std::string_view name) const;

  // See diff.h.
  absl::StatusOr<WorldDiff> Diff(std::string_view left, std::string_view right,
                                 const DifferenceSink& rows = {}, const Stop& stop = {}) const;

  // Lists the worlds, sorted by name.
  absl::StatusOr<std::vector<WorldInfo>> Worlds() const;
  // Lists the worlds and the cluster's nodes.
  absl::StatusOr<ClusterInfo> Cluster() const;
  // Returns once `node` owns the world. Calls to the world wait meanwhile, and none of them fails.
  absl::Status Move(std::string_view world, std::string_view node) const;

  // OK if the server is taking calls. It asks once, and doesn't wait for a server to come back.
  absl::Status Health() const;

 private:
  friend class internal::Connection;

  explicit Client(std::shared_ptr<internal::Connection> connection)
      : connection_(std::move(connection)) {}

  std::shared_ptr<internal::Connection> connection_;
};

// `address` is HOST:PORT, or a comma-separated list of the addresses of a cluster's nodes. Fails at
// once with kUnavailable if no server is serving there, or if TLS fails. A wrong token is not
// detected until the first call, which fails with kUnauthenticated.
absl::StatusOr<Client> Connect(std::string_view address, const ClientOptions& options = {});

}  // namespace orrery
