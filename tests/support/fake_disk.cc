#include "support/fake_disk.h"

#include <filesystem>

#include "orrery/internal/failure.h"

namespace orrery::test {

using Lock = std::scoped_lock<std::mutex>;

class FakeDisk::OpenFile final : public server::File {
 public:
  OpenFile(FakeDisk& disk, std::shared_ptr<Node> node) : disk_(disk), node_(std::move(node)) {}

  std::uint64_t Size() override {
    const Lock lock(disk_.mutex_);
    return node_->bytes.size();
  }

  std::size_t Read(std::uint64_t offset, std::span<char> buffer) override {
    const Lock lock(disk_.mutex_);
    return offset >= node_->bytes.size() ? 0
                                         : node_->bytes.copy(buffer.data(), buffer.size(), offset);
  }

  void Write(std::uint64_t offset, std::string_view bytes) override {
    const Lock lock(disk_.mutex_);
    const auto put = [&](std::string_view some) {
      node_->bytes.resize(std::max<std::size_t>(node_->bytes.size(), offset + some.size()));
      node_->bytes.replace(offset, some.size(), some);
    };
    put(bytes.substr(0, bytes.size() / 2));
    disk_.Step();
    put(bytes);
  }

  void Truncate(std::uint64_t size) override {
    const Lock lock(disk_.mutex_);
    disk_.Step();
    node_->bytes.resize(size);
  }

  void Sync() override {
    const Lock lock(disk_.mutex_);
    disk_.Step();
    node_->synced_bytes = node_->bytes;
  }

 private:
  FakeDisk& disk_;
  std::shared_ptr<Node> node_;
};

void FakeDisk::FailFrom(std::size_t n, std::size_t count) {
  const Lock lock(mutex_);
  steps_before_failing_ = n;
  failures_left_ = count;
}

void FakeDisk::Step() {
  if (steps_before_failing_ > 0) {
    --steps_before_failing_;
  } else if (failures_left_ > 0) {
    --failures_left_;
    has_failed_ = true;
    internal::Fail(Reason::kStorageFailed, "No space left on device");
  }
}

std::shared_ptr<FakeDisk::Node> FakeDisk::Survivor(const Node& node, std::mt19937* chance) {
  const auto lucky = [&] { return chance != nullptr && (*chance)() % 2 == 0; };
  auto survivor = std::make_shared<Node>();
  std::string& bytes = survivor->bytes = node.synced_bytes;
  if (node.bytes.size() > bytes.size() && lucky()) {
    const std::size_t safe = bytes.size();
    bytes += node.bytes.substr(
        safe, lucky() ? std::string::npos : (*chance)() % (node.bytes.size() - safe));
    // Blocks need not reach the disk in order.
    if (lucky()) std::fill_n(bytes.data() + safe, (bytes.size() - safe) / 2, '\0');
  }
  for (const auto& [name, entry] : lucky() ? node.entries : node.synced_entries)
    survivor->entries[name] = Survivor(*entry, chance);
  survivor->synced_bytes = bytes;
  survivor->synced_entries = survivor->entries;
  return survivor;
}

std::unique_ptr<FakeDisk> FakeDisk::AfterPowerCut(unsigned seed) const {
  const Lock lock(mutex_);
  std::mt19937 chance(seed);
  auto disk = std::make_unique<FakeDisk>();
  disk->root_ = Survivor(*root_, seed == 0 ? nullptr : &chance);
  return disk;
}

std::shared_ptr<FakeDisk::Node> FakeDisk::Find(const std::string& path) const {
  std::shared_ptr<Node> node = root_;
  for (const std::filesystem::path& name : std::filesystem::path(path).relative_path()) {
    const auto entry = node->entries.find(name);
    if (entry == node->entries.end()) internal::Fail(Reason::kStorageFailed, "there is no ", path);
    node = entry->second;
  }
  return node;
}

std::pair<FakeDisk::Node::Entries*, std::string> FakeDisk::EntryOf(const std::string& path) const {
  const std::filesystem::path whole = path;
  return {&Find(whole.parent_path())->entries, whole.filename()};
}

std::unique_ptr<server::File> FakeDisk::Open(const std::string& path, Mode mode) {
  const Lock lock(mutex_);
  if (mode == Mode::kCreate || mode == Mode::kLock) {
    Step();
    const auto [entries, name] = EntryOf(path);
    (*entries)[name] = std::make_shared<Node>();
  }
  return std::make_unique<OpenFile>(*this, Find(path));
}

std::vector<std::string> FakeDisk::List(const std::string& directory) {
  const Lock lock(mutex_);
  std::vector<std::string> names;
  const std::shared_ptr<Node> node = Find(directory);
  for (const auto& entry : node->entries) names.push_back(entry.first);
  return names;
}

void FakeDisk::MakeDirectory(const std::string& path) {
  const Lock lock(mutex_);
  Step();
  const auto [entries, name] = EntryOf(path);
  entries->emplace(name, std::make_shared<Node>());
}

void FakeDisk::Rename(const std::string& from, const std::string& to) {
  const Lock lock(mutex_);
  Step();
  const auto [sources, old_name] = EntryOf(from);
  const auto [targets, new_name] = EntryOf(to);
  if (targets->contains(new_name) && !targets->at(new_name)->entries.empty()) {
    internal::Fail(Reason::kStorageFailed, to, " is not empty");
  }
  (*targets)[new_name] = Find(from);
  sources->erase(old_name);
}

void FakeDisk::Remove(const std::string& path) {
  const Lock lock(mutex_);
  Step();
  const auto [entries, name] = EntryOf(path);
  entries->erase(name);
}

void FakeDisk::SyncDirectory(const std::string& path) {
  const Lock lock(mutex_);
  Step();
  const std::shared_ptr<Node> node = Find(path);
  node->synced_entries = node->entries;
}

}  // namespace orrery::test
