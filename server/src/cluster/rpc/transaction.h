#pragma once

#include <string>

#include "internal/etcd.pb.h"

namespace orrery::server {

// The keys from `begin` up to `end`. If `end` is empty, only the key `begin`.
struct KeyRange {
  static KeyRange Under(const std::string& prefix) {
    std::string end = prefix;
    ++end.back();
    return {prefix, end};
  }

  std::string begin;
  std::string end = {};
};

// One transaction of etcd: if all its conditions hold, its steps are done at one revision. Each
// step has a place in the response.
class EtcdTransaction {
 public:
  // A key that doesn't exist has the revision 0.
  EtcdTransaction& IfWrittenAt(const KeyRange& keys, std::int64_t revision) {
    Condition(keys, etcd::Compare::MOD).set_mod_revision(revision);
    return *this;
  }
  EtcdTransaction& IfAbsent(const KeyRange& keys) { return IfWrittenAt(keys, 0); }
  EtcdTransaction& IfPresent(const std::string& key) {
    IfAbsent({key}).request_.mutable_compare()->rbegin()->set_result(etcd::Compare::GREATER);
    return *this;
  }
  EtcdTransaction& IfValueIs(const std::string& key, const std::string& value) {
    Condition({key}, etcd::Compare::VALUE).set_value(value);
    return *this;
  }
  EtcdTransaction& IfLeaseIs(const std::string& key, std::int64_t lease) {
    Condition({key}, etcd::Compare::LEASE).set_lease(lease);
    return *this;
  }

  EtcdTransaction& Put(const std::string& key, std::string value, std::int64_t lease = 0) {
    etcd::PutRequest& put = *request_.add_success()->mutable_put();
    put.set_key(key);
    put.set_value(std::move(value));
    put.set_lease(lease);
    return *this;
  }
  EtcdTransaction& Delete(const KeyRange& keys) {
    Address(keys, *request_.add_success()->mutable_delete_range());
    return *this;
  }
  // A limit of 0 is none, and the revision 0 is the newest.
  EtcdTransaction& Get(const KeyRange& keys, std::int64_t limit = 0, std::int64_t revision = 0) {
    etcd::RangeRequest& range = Address(keys, *request_.add_success()->mutable_range());
    range.set_limit(limit);
    range.set_revision(revision);
    return *this;
  }
  // An inner transaction's conditions guard only its own steps. etcd allows 128 steps, less those
  // of the largest inner transaction.
  static constexpr int kMostInner = 100;
  EtcdTransaction& Nest(EtcdTransaction inner) {
    *request_.add_success()->mutable_txn() = std::move(inner.request_);
    return *this;
  }
  // Reads `key` instead of running the steps, if a condition fails.
  EtcdTransaction& ElseGet(const std::string& key) {
    request_.add_failure()->mutable_range()->set_key(key);
    return *this;
  }

  int steps() const { return request_.success_size(); }
  const etcd::TxnRequest& request() const { return request_; }

 private:
  template <class Message>
  static Message& Address(const KeyRange& keys, Message& message) {
    message.set_key(keys.begin);
    message.set_range_end(keys.end);
    return message;
  }

  etcd::Compare& Condition(const KeyRange& keys, etcd::Compare::Target target) {
    etcd::Compare& compare = Address(keys, *request_.add_compare());
    compare.set_target(target);
    return compare;
  }

  etcd::TxnRequest request_;
};

// What a Get of one key found. If there was none, the entry is empty, with revision 0.
inline const etcd::KeyValue& FoundAt(const etcd::TxnResponse& response, int step) {
  const etcd::RangeResponse& range = response.responses(step).range();
  return range.kvs().empty() ? etcd::KeyValue::default_instance() : range.kvs(0);
}

}  // namespace orrery::server
