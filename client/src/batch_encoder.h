#pragma once

#include <string_view>
#include <vector>

#include "codec/command.h"
#include "connection/call_pipeline.h"
#include "open_world.h"

namespace orrery::internal {

// Turns batches into calls for one world. It belongs to one thread at a time.
class BatchEncoder {
 public:
  explicit BatchEncoder(OpenWorld& world) : world_(world) {}

  // Gives the types that the batch proves to exist if it commits, unless that is known already. If
  // it fails, by throwing, it has pushed nothing.
  std::vector<const Layout*> Push(const Batch& batch, CallPipeline& pipeline);

 private:
  codec::SentType LookUp(const Layout& type);
  std::vector<v1::Call> PartsOf(const Program& program, std::string_view command) const;

  OpenWorld& world_;
  Encoder command_;  // Only its memory is kept from one batch to the next.
  // The last type that had been seen, which it then stays.
  const Layout* seen_type_ = nullptr;
  std::uint64_t seen_layout_ = 0;
};

}  // namespace orrery::internal
