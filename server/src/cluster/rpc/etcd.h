#pragma once

#include "cluster/rpc/channel.h"
#include "cluster/rpc/transaction.h"
#include "orrery/server.h"
#include "scheduling/pool.h"

namespace orrery::server {

// A client of etcd. It stays with one member until that fails, and then takes the next. Its errors
// are kUnavailable, and a request that failed may still be applied, even much later. It is safe to
// use from many threads.
class Etcd {
 public:
  // Long enough for etcd to elect another leader. After that, callers get an error.
  static constexpr auto kWaitLimit = std::chrono::seconds(4);

  Etcd(const ClusterOptions& options, StreamPoller& poller);

  // A member may have forwarded a request to a leader that is gone, so the first attempt has a
  // short timeout. Later timeouts grow, in case etcd is merely slow. A caller that retries keeps
  // this between attempts.
  struct Attempts {
    int timeouts = 0;
  };

  // One attempt. `method` is as in "KV/Txn".
  absl::Status Call(const char* method, const google::protobuf::MessageLite& request,
                    google::protobuf::MessageLite& response, const Stop& stop,
                    Attempts* attempts = nullptr);
  // Retries the transaction, so applying it twice must be harmless. Fails by throwing: with
  // kHistoryLost if it reads at a revision that has been compacted.
  etcd::TxnResponse Run(const EtcdTransaction& transaction, const Stop& stop,
                        Clock::duration wait_limit = kWaitLimit, Attempts* attempts = nullptr);
  // For an etcd that no longer has what it acknowledged. Every later call fails, and says so.
  void Distrust() { has_lost_data_ = true; }
  bool has_lost_data() const { return has_lost_data_; }
  // The stream ends when this client switches to another member.
  std::shared_ptr<MessageStream> Open(const char* method, MessageStream::Listener listener);

 private:
  absl::Status Explain(const absl::Status& error, const Channel& member) const;

  std::vector<std::unique_ptr<Channel>> members_;
  std::atomic<std::uint64_t> switches_ = 0;
  std::atomic<std::int64_t> newest_revision_ = 0;  // Of a transaction.
  std::atomic<bool> has_lost_data_ = false;
};

}  // namespace orrery::server
