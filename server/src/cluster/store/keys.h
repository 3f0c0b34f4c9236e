#pragma once

#include "absl/strings/numbers.h"

#include "cluster/rpc/transaction.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {

// The layout of a cluster's keys in etcd; see docs/format.md.
class Keys {
 public:
  explicit Keys(const std::string& prefix)
      : prefix_(prefix.ends_with('/') ? prefix : prefix + "/") {}

  std::string Cluster() const { return prefix_ + "cluster"; }

  // The map is the only range of keys that every node watches.
  static constexpr char kNodes[] = "nodes/";
  static constexpr char kWorlds[] = "worlds/";
  static constexpr char kOwners[] = "owners/";
  static constexpr char kStandbys[] = "standbys/";
  std::string Map() const { return prefix_ + "map/"; }
  std::string Node(const std::string& name) const { return Map() + kNodes + name; }
  std::string World(const std::string& name) const { return Map() + kWorlds + name; }
  std::string Owner(const std::string& world) const { return Map() + kOwners + world; }
  std::string Standby(const std::string& world) const { return Map() + kStandbys + world; }
  // It is written whenever a world is made or dropped.
  std::string Catalog() const { return Map() + "catalog"; }

  // A group is kept under the number of its last record.
  std::string Log(std::uint64_t epoch) const { return prefix_ + "logs/" + Hex(epoch) + "/"; }
  std::string Group(std::uint64_t epoch, std::uint64_t last) const {
    return Log(epoch) + Hex(last);
  }
  KeyRange GroupsAfter(std::uint64_t epoch, std::uint64_t sequence) const {
    return {Group(epoch, sequence + 1), KeyRange::Under(Log(epoch)).end};
  }

  std::string AllUnused() const { return prefix_ + "unused/"; }
  std::string Unused(std::uint64_t epoch) const { return AllUnused() + Hex(epoch); }
  std::string Requests() const { return prefix_ + "requests/"; }

  // Written only to make etcd count freed pages; see Compactor.
  std::string Pulse() const { return prefix_ + "pulse"; }

  static std::string Hex(std::uint64_t number) {
    return absl::StrCat(absl::Hex(number, absl::kZeroPad16));
  }
  // The number at the end of a Group or Unused key.
  static std::uint64_t NumberIn(const std::string& key) {
    std::uint64_t number = 0;
    return absl::SimpleHexAtoi(key.substr(key.rfind('/') + 1), &number) ? number : 0;
  }

 private:
  std::string prefix_;
};

template <class Message>
Message ValueOf(const etcd::KeyValue& entry) {
  Message message;
  if (!message.ParseFromString(entry.value()))
    internal::Fail(Reason::kDataLoss, "the value of etcd's key ", internal::Printable(entry.key()),
                   " is damaged");
  return message;
}

}  // namespace orrery::server
