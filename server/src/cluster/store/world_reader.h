#pragma once

#include "cluster/store/etcd_log.h"
#include "cluster/store/shared_store.h"
#include "durable/world_storage.h"
#include "state/records.h"

namespace orrery::server {

// Builds a world from its checkpoint and its log, and keeps it up to date. It belongs to one thread
// at a time. Every call may wait, and fails by throwing; a later CatchUp then starts over if it
// must.
class WorldReader {
 public:
  // The epoch 0 stands for whichever world has the name.
  WorldReader(SharedStore& store, std::string name, std::uint64_t epoch, unsigned threads)
      : store_(store), name_(std::move(name)), epoch_(epoch), threads_(threads) {}

  // Applies all that etcd has now, and gives etcd's revision. Fails with kWorldNotFound.
  std::int64_t CatchUp(const Stop& stop);
  // Applies one entry from a watch of the log. Returns false if earlier groups are missing.
  bool Apply(const etcd::KeyValue& entry, const Stop& stop);

  bool is_loaded() const { return loaded_ != nullptr; }
  // These need the world to be loaded.
  StateMachine& machine() const { return loaded_->machine; }
  std::uint64_t epoch() const { return epoch_; }
  std::uint64_t sequence() const { return loaded_->sequence; }
  // These measure the log since the newest checkpoint that the reader knows of.
  WorldStorage::Extent extent() const;
  LogSize size() const;

 private:
  struct Applied {
    std::uint64_t last;
    std::size_t bytes;
    std::size_t bytes_in_etcd;
    Clock::duration time;
  };
  struct Loaded {
    StateMachine machine;
    Replayer replayer{machine};
    std::uint64_t sequence = 0;
    std::uint64_t checkpoint_bytes = 0;
    std::deque<Applied> groups;
  };

  std::int64_t ReadAtOneRevision(const Stop& stop);
  void Load(const stored::World& record, const Stop& stop);
  void Replay(std::string_view records, std::uint64_t last, const Stop& stop);
  void ForgetUpTo(std::uint64_t sequence);

  SharedStore& store_;
  const std::string name_;
  std::uint64_t epoch_;
  const unsigned threads_;
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace orrery::server
