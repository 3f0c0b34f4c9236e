// The server and its clients in one process, with queues in place of gRPC. So they also run under
// the sanitizers, and on a disk that fails.

#pragma once

#include <deque>

#include "calls/backend.h"
#include "connections/connection.h"
#include "hosting/catalog/local_catalog.h"
#include "hosting/maintenance.h"
#include "orrery/client.h"
#include "transport.h"

namespace orrery::test {

class LocalServer {
 public:
  // Nothing happens in the background until StartUpkeep.
  explicit LocalServer(ServerOptions options = {},
                       server::FileSystem& files = server::FileSystem::Real());
  LocalServer(const LocalServer&) = delete;
  LocalServer& operator=(const LocalServer&) = delete;
  // It writes no checkpoint.
  ~LocalServer();

  server::Registry& registry() { return *registry_; }
  server::WorldPtr world(const std::string& name = "default") { return registry_->Find(name, 0); }
  const server::Meters& meters() const { return meters_; }

  void StartUpkeep() {
    for (const server::WorldPtr& served : served_.All()) served->Resume();
    maintenance_.emplace(*registry_);
  }
  void Checkpoint(const std::string& name = "default") { world(name)->checkpointer()->WriteLast(); }

  // Calls `read` in the world's turn.
  template <class F>
  auto Read(F read, const std::string& name = "default") {
    const auto job = [&](server::Committer& committer) { return read(committer.world()); };
    return OrThrow(world(name)->queue().Ask(job).get());
  }
  View ViewOf(const std::string& name = "default");

  // It must not be used once the server has gone.
  Client Connect(const ClientOptions& options = {});
  std::unique_ptr<internal::Channel> NewChannel(const std::string& method,
                                                const std::string& token = {});
  // As if the network had failed.
  void CutStreams();

  // One call on a stream of its own, with no second attempt. It gives the last reply that has a
  // response.
  absl::StatusOr<v1::Reply> Call(const v1::Call& call);
  absl::StatusOr<v1::Reply> Call(const std::string& text);

 private:
  class Pipe;
  class PipeChannel;

  const ServerOptions options_;
  server::Meters meters_;
  server::Admission admission_{options_, meters_};
  server::ServedWorlds served_;
  std::optional<server::LocalCatalog> catalog_;
  std::optional<server::Registry> registry_;
  std::optional<server::Backend> backend_;
  server::Pool pool_;
  std::optional<server::Maintenance> maintenance_;

  internal::Mutex mutex_;
  std::vector<std::weak_ptr<Pipe>> pipes_ ABSL_GUARDED_BY(mutex_);
};

// A stream to a LocalServer, message by message.
class RawStream {
 public:
  explicit RawStream(LocalServer& server, const std::string& method = "Multiplex",
                     const std::string& token = {});
  RawStream(const RawStream&) = delete;
  RawStream& operator=(const RawStream&) = delete;
  ~RawStream() { stream_->Cancel(); }

  void Send(const v1::SessionRequest& message);
  // In the text format.
  void Send(const std::string& message);

  // Fails with the reason why the stream ended, or with kDeadlineExceeded.
  absl::StatusOr<v1::Reply> Receive(server::Clock::duration patience = std::chrono::minutes(1));

 private:
  bool TakeEvent(server::Clock::time_point until);

  const std::unique_ptr<internal::Channel> channel_;
  const std::shared_ptr<internal::Stream> stream_;
  bool writable_ = false;
  std::deque<v1::Reply> replies_;
  absl::Status end_;
};

// OK unless it has an error.
absl::Status StatusOf(const v1::Reply& reply);

}  // namespace orrery::test
