#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>

#include "durable/file_system.h"

namespace orrery::test {

// A file system in memory that knows what has been synced, and fails when it is told to.
class FakeDisk final : public server::FileSystem {
 public:
  // Makes `count` of the steps that change something fail, from the n-th on, counting from now.
  // A write that fails is half done.
  void FailFrom(std::size_t n, std::size_t count);
  bool has_failed() const { return has_failed_; }

  // What a power cut leaves: all that was synced, and if `seed` is not 0, some of the rest.
  std::unique_ptr<FakeDisk> AfterPowerCut(unsigned seed) const;

  std::unique_ptr<server::File> Open(const std::string& path, Mode mode) override;
  std::vector<std::string> List(const std::string& directory) override;
  void MakeDirectory(const std::string& path) override;
  void Rename(const std::string& from, const std::string& to) override;
  void Remove(const std::string& path) override;
  void SyncDirectory(const std::string& path) override;

 private:
  struct Node {
    using Entries = std::map<std::string, std::shared_ptr<Node>>;

    std::string bytes;
    std::string synced_bytes;
    Entries entries;
    Entries synced_entries;
  };
  class OpenFile;

  static std::shared_ptr<Node> Survivor(const Node& node, std::mt19937* chance);
  // Fails if it is missing.
  std::shared_ptr<Node> Find(const std::string& path) const;
  std::pair<Node::Entries*, std::string> EntryOf(const std::string& path) const;
  void Step();

  mutable std::mutex mutex_;  // Guards the rest, and all nodes.
  std::shared_ptr<Node> root_ = std::make_shared<Node>();
  std::size_t steps_before_failing_ = 0;
  std::size_t failures_left_ = 0;
  bool has_failed_ = false;
};

}  // namespace orrery::test
