#pragma once

#include <atomic>

#include "cluster/blobs/object_store.h"
#include "internal/cluster.pb.h"
#include "orrery/internal/snapshot.h"
#include "state/command.h"

namespace orrery::server {

// A blob's name identifies its world and its writer, so that the collector can tell whether
// anything may still refer to it.
struct BlobName {
  enum class Kind { kCheckpoint, kRecords };

  // Null unless the object is a part of a blob.
  static std::optional<BlobName> OfObject(const std::string& object);
  // Such as 5f…-120-88-9a…-arena.checkpoint.
  std::string text() const;

  Kind kind;
  std::string world;
  std::uint64_t epoch;
  std::uint64_t sequence;  // Of the last record that it includes.
  std::int64_t fence;      // Of its writer. A world's first checkpoint has 0.
  std::uint64_t nonce = NewEpoch();
};

// Checkpoints and large commands. A blob is cut into objects, so that each fits in one request, and
// only one is in memory at a time. It is safe to use from many threads. Every call may wait, and
// fails by throwing.
class BlobStore {
 public:
  using Sink = absl::FunctionRef<void(std::string_view)>;

  explicit BlobStore(std::unique_ptr<ObjectStore> objects) : objects_(std::move(objects)) {}

  ObjectStore& objects() const { return *objects_; }
  std::uint64_t failures() const { return failures_; }

  stored::Blob Write(const BlobName& name, absl::FunctionRef<void(Sink)> produce, const Stop& stop);
  void Read(const stored::Blob& blob, absl::FunctionRef<void(internal::ByteSource)> consume,
            const Stop& stop);

 private:
  void CountIfItFails(absl::FunctionRef<void()> request);

  const std::unique_ptr<ObjectStore> objects_;
  std::atomic<std::uint64_t> failures_ = 0;
};

}  // namespace orrery::server
