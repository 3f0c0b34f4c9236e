#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "codec/command.h"
#include "codec/data.h"
#include "connection/call_pipeline.h"

namespace orrery::internal {

// What the copies of one RemoteWorld share. It is safe to use from many threads.
class OpenWorld {
 public:
  OpenWorld(std::shared_ptr<Connection> connection, std::string name, const v1::Header& header)
      : connection_(std::move(connection)),
        name_(std::move(name)),
        epoch_(header.epoch()),
        revision_(header.revision()) {}

  const std::shared_ptr<Connection>& connection() const { return connection_; }
  const std::string& name() const { return name_; }
  std::uint64_t revision() const { return revision_; }

  // Addresses a request to this world as it was opened...
  template <class Request>
  Request& Address(Request* request) const {
    request->set_epoch(epoch_);
    return AddressAnyEpoch(request);
  }
  // ...or to whichever world now has its name, for a call that neither takes nor returns handles or
  // ids.
  template <class Request>
  Request& AddressAnyEpoch(Request* request) const {
    request->set_world(name_);
    return *request;
  }

  void Note(const v1::Header& header) { revision_ = header.revision(); }

  // The C++ types that are known to have existed in this world.
  const codec::Seen& seen() const { return seen_; }
  void MarkSeen(const Layout& type);

  // Returns a C++ type's layout number, and whether the type has been seen. Fails by throwing.
  codec::SentType LookUp(const Layout& type);
  CallPipeline::Target target() const { return {name_, epoch_}; }

  // Finishes the oldest call of a pipeline, which is a batch or a tick. If it committed, marks
  // `types` as seen.
  absl::StatusOr<BatchResult> FinishWrite(CallPipeline& pipeline,
                                          const std::vector<const Layout*>& types, const Stop& stop,
                                          std::size_t spawns = 0);

 private:
  // Fails if another C++ type was seen under its name.
  bool HasSeen(const Layout& type);

  const std::shared_ptr<Connection> connection_;
  const std::string name_;
  const std::uint64_t epoch_;
  std::atomic<std::uint64_t> revision_;

  Mutex mutex_;
  std::map<std::string, const Layout*> types_ ABSL_GUARDED_BY(mutex_);  // By component name.
  std::unordered_map<const Layout*, codec::SentType> sent_ ABSL_GUARDED_BY(mutex_);
  const codec::Seen seen_ = [this](const Layout& type) { return HasSeen(type); };
};

// What to read for a struct.
Projection ProjectionOf(const Layout& type);

// Copies columns that ProjectionOf asked for into `count` structs. Fails if the columns don't match
// the struct's fields.
void FillStructs(const Layout& type, const std::vector<Column>& columns, std::size_t count,
                 std::byte* structs);

}  // namespace orrery::internal
