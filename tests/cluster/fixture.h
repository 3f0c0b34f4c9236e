#pragma once

#include <gmock/gmock.h>

#include "cluster/store/shared_store.h"
#include "orrery/v1/service.pb.h"
#include "support/cluster.h"
#include "support/raw_client.h"
#include "support/rows.h"

namespace orrery::test {

inline const std::vector<std::string> kShortLease = {"--lease", "2s"};
// For tests in which no node dies, however busy the machine is.
inline const std::vector<std::string> kLongLease = {"--lease", "1m"};

inline constexpr char kCounter[] = "CREATE COMPONENT N (value i64); SPAWN N";

// One plain gRPC call, which is never sent again. Gives its last response.
template <class Response, class Request>
absl::StatusOr<Response> CallOnce(const std::string& address, const std::string& method,
                                  const Request& request, const std::string& token = "") {
  const RawResult result = CallRaw(address, method, {request.SerializeAsString()}, token);
  if (!result.status.ok()) return result.status;
  Response response;
  EXPECT_TRUE(response.ParseFromString(result.responses.back()));
  return response;
}

// Gives the revision.
inline absl::StatusOr<std::uint64_t> ExecuteOnce(const std::string& address,
                                                 const std::string& script,
                                                 const std::string& request_id = "") {
  v1::ExecuteRequest request;
  request.set_world("default");
  request.set_statements(script);
  request.mutable_retry()->set_request_id(request_id);
  const auto response = CallOnce<v1::WriteResponse>(address, "Execute", request);
  if (!response.ok()) return response.status();
  return response->header().revision();
}

// A look at a cluster's keys.
class Inspector {
 public:
  explicit Inspector(TestCluster& cluster)
      : store_({.etcd = cluster.etcd().addresses(), .blobs = cluster.blobs()},
               server::SharedStore::Use::kExisting, {}) {}

  const server::Keys& keys() const { return store_.keys(); }
  etcd::TxnResponse Run(const server::EtcdTransaction& transaction) {
    return store_.etcd().Run(transaction, {});
  }
  template <class Message>
  Message Get(const std::string& key) {
    return server::ValueOf<Message>(server::FoundAt(Run(server::EtcdTransaction().Get({key})), 0));
  }
  int Count(const std::string& prefix) {
    return Run(server::EtcdTransaction().Get(server::KeyRange::Under(prefix)))
        .responses(0)
        .range()
        .kvs_size();
  }
  std::vector<std::string> Objects() { return store_.blobs().objects().List({}); }
  server::ObjectStore& objects() { return store_.blobs().objects(); }

 private:
  server::SharedStore store_;
};

}  // namespace orrery::test
