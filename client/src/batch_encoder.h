#pragma once

#include <string_view>
#include <vector>

#include "codec/command.h"
#include "connection/call_pipeline.h"
#include "open_world.h"

namespace orrery::internal {

// Turns batches into calls for one world. Only one thread at a time may use it.
class BatchEncoder {
 public:
  explicit BatchEncoder(OpenWorld& world) : world_(world) {}

  // Returns the types that must exist if the batch commits, or nothing if all were seen before. If
  // it throws, nothing was pushed.
  std::vector<const Layout*> Push(const Batch& batch, CallPipeline& pipeline);

 private:
  codec::SentType LookUp(const Layout& type);
  std::vector<v1::Call> PartsOf(const Program& program, std::string_view command) const;

  OpenWorld& world_;
  Encoder command_;  // Only its memory is kept from one batch to the next.
  // Caches the last lookup of a type that has been seen. A type never becomes unseen again.
  const Layout* seen_type_ = nullptr;
  std::uint64_t seen_layout_ = 0;
};

}  // namespace orrery::internal
