#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "orrery/world.h"

namespace orrery {

// A call that ran statements, and took long. Its text may be anything that a client sent.
struct SlowStatement {
  std::string method;  // As the protocol names it.
  std::string world;
  std::string caller;      // The name of its token, if it had one.
  std::string statements;  // The start of their text, without parameters.
  double seconds = 0;      // Includes the wait for the world, but not for the disk or the client.
  absl::Status status;
};

// Who is let in as a player, and how much each may ask for. See docs/players.md.
struct PlayerOptions {
  // If either is set, the bearer of a JWT is a player. The first holds public keys in PEM, and the
  // second a secret for HS256.
  std::string key_file = {};
  std::string secret_file = {};
  // If set, what a token must have as its `iss`, and among its `aud`.
  std::string issuer = {};
  std::string audience = {};

  // For each player, over all connections. Past these, a call is refused with kLimitExceeded.
  std::size_t calls_per_second = 200;  // Two seconds' worth may come at once.
  std::size_t watches = 16;
  std::size_t streams = 8;                // A client library has one.
  std::size_t argument_bytes = 16 << 10;  // Of one call.
  // The time limit for one call, and for all of a player's calls in a second. The player's watches
  // get the same amount again. Zero is no limit.
  std::chrono::milliseconds timeout = std::chrono::milliseconds(100);

  // After a restart, how long a player has to come back before ON DISCONNECT runs.
  std::chrono::milliseconds grace = std::chrono::seconds(10);
};

// See docs/cluster.md.
struct ClusterOptions {
  // HOST:PORT of etcd's members. If any is given, the server is a node, and has no data directory.
  std::vector<std::string> etcd = {};
  std::string etcd_prefix = "/orrery/";  // Prefix of all the cluster's keys.
  // PEM files. With the CA file, the node uses TLS to etcd; with the other two, it also presents a
  // client certificate.
  std::string etcd_ca_file = {};
  std::string etcd_cert_file = {};
  std::string etcd_key_file = {};
  std::uint64_t etcd_quota_bytes = std::uint64_t{2} << 30;  // etcd's --quota-backend-bytes.

  // Where checkpoints go: s3://BUCKET/PREFIX, or a directory that all nodes mount. The address and
  // credentials of S3 come from the environment, as for Amazon's own tools.
  std::string blobs = {};

  std::string node = {};       // By default, the host's name and the port.
  std::string advertise = {};  // HOST:PORT for the other nodes. By default, `listen`.
  // Who signed the other nodes' certificates. By default tls_client_ca_file, or the system's CAs.
  std::string node_ca_file = {};
  // A node that is silent for so long loses its worlds.
  std::chrono::milliseconds lease = std::chrono::seconds(3);
};

struct ServerOptions {
  // HOST:PORT. Port 0 picks any free port.
  std::string listen = "127.0.0.1:7411";

  // If either is set, each call needs a bearer token: this one, which may do anything, or one whose
  // hash is in the file. See docs/security.md.
  std::string token = {};
  std::string tokens_file = {};

  // PEM files. With a certificate and key, the server accepts only TLS. With a client CA as well,
  // it accepts only clients whose certificate that CA signed.
  std::string tls_cert_file = {};
  std::string tls_key_file = {};
  std::string tls_client_ca_file = {};

  // Without tokens or client certificates, any address but loopback is refused unless this is set.
  bool allow_anonymous = false;

  // HOST:PORT, at which Prometheus gets /metrics. If it is empty, metrics are off.
  std::string metrics_listen = {};

  // Past these, a call is refused with kLimitExceeded. See also SetMemoryLimit.
  std::size_t max_worlds = 10'000;
  std::size_t max_connections = 4'096;  // Counts those with an open stream.
  std::size_t max_streams = 8'192;      // A call or a watch on a shared stream counts as one.
  std::size_t max_watches = 4'096;
  // For a script, a batch, a tick or one step of a watch. Zero is no limit.
  std::chrono::milliseconds statement_timeout = std::chrono::minutes(5);

  // A peer that is silent for this long is pinged, and dropped if it doesn't answer within the same
  // time.
  std::chrono::milliseconds keepalive = std::chrono::seconds(30);

  // As in WorldOptions, for each world.
  unsigned threads = 0;

  // Where the worlds are kept. If it is empty, they are in memory only.
  std::string data_dir = {};

  // If not zero, a commit is acknowledged once the operating system has it, and synced this much
  // later. A power cut may then lose it.
  std::chrono::milliseconds sync_interval = {};

  // A checkpoint is written once the log since the last one is this large, or would take this long
  // to replay. The first limit is raised to the last checkpoint's size, and the second to four
  // times the time that it took to write.
  std::uint64_t checkpoint_log_bytes = 64 << 20;
  std::chrono::milliseconds checkpoint_replay = std::chrono::milliseconds(500);

  // For each world: how much memory may go to the revisions from which a watch can resume.
  std::size_t watch_history_bytes = 64 << 20;

  // How long Shutdown waits for running calls to finish.
  std::chrono::milliseconds drain_timeout = std::chrono::seconds(8);

  // Called, from any thread, for problems that no caller is told of, such as a failed tick.
  std::function<void(const std::string&)> on_warning = {};

  // Called, from any thread, for each call whose statements took at least `slow_statement`.
  std::function<void(const SlowStatement&)> on_slow_statement = {};
  std::chrono::milliseconds slow_statement = std::chrono::seconds(1);

  PlayerOptions players = {};

  // HOST:PORT, at which browsers get the explorer, and the protocol over a WebSocket. Tokens and
  // TLS apply there too. See docs/explorer.md.
  std::string http_listen = {};
  // Other sites whose pages may connect there, such as "https://game.example.com". Their hosts are
  // also taken as names of this server.
  std::vector<std::string> http_origins = {};

  ClusterOptions cluster = {};

  // Called, from any thread, for what an operator may want to look up later, such as a takeover.
  std::function<void(const std::string&)> on_notice = {};
};

struct HostOptions {
  std::string name = "default";

  // Unless allowed, clients' writes and ticks are refused with kReadOnly.
  bool allow_writes = false;
  bool allow_ticks = false;

  // Used only with a data directory. C++ can't be replayed, so there is no log: a crash loses all
  // that came after the last checkpoint, acknowledged or not.
  std::chrono::milliseconds checkpoint_interval = std::chrono::minutes(1);
};

// Hosts worlds, starting with one called `default`, and serves them over gRPC.
class Server {
 public:
  // Recovers the data directory's worlds first, while its health is NOT_SERVING. Fails with
  // UNAVAILABLE if it can't listen there, and with kInUse if another server has the directory. A
  // damaged world only fails its own calls.
  static absl::StatusOr<Server> Start(const ServerOptions& options);
  // The same, but `stop` may end the recovery.
  static absl::StatusOr<Server> Start(const ServerOptions& options, const Stop& stop);

  // Like Start, but also serves a world that this program owns and ticks. `world` must outlive the
  // server and stay the same World. Call Poll, Shutdown and the destructor on the world's thread.
  //
  // If the data directory has a world of that name, it is loaded into `world`. So `world` must be
  // new (or this fails with kAlreadyExists), and its systems and listeners must be added
  // afterwards.
  static absl::StatusOr<Server> Host(World& world, const ServerOptions& options = {},
                                     const HostOptions& host = {});

  Server(Server&& other) noexcept;
  Server& operator=(Server&& other) noexcept;
  ~Server();  // Shuts down.

  // HOST:PORT, with the real port.
  const std::string& address() const;
  const std::string& metrics_address() const;  // Empty if there is none.
  const std::string& explorer_url() const;     // Likewise.

  // Reads the tokens file and the players' keys again, and ends the streams of each token that is
  // gone or has changed. After an error the old tokens stay valid. It may be called from any
  // thread.
  absl::Status ReloadTokens();

  // Call it between ticks. Clients' writes are applied here, on this thread, and their reads get a
  // view; until then they wait. With no client it costs a few loads. Fails with kLocked during a
  // tick or an iteration.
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
