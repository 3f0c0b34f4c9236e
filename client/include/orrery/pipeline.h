#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

#include "orrery/batch.h"
#include "orrery/stop.h"

namespace orrery {

// Sends batches without waiting for each reply. They are applied in order, each as its own commit,
// and one that fails doesn't stop the next. It belongs to one thread at a time.
//
//   Pipeline pipeline = world.OpenPipeline();
//   for (const Batch& batch : batches) OrThrow(pipeline.Send(batch));
//   while (pipeline.pending() > 0) OrThrow(pipeline.Receive());
//
// A batch whose result was never received may or may not have been applied. A dry run or a batch
// that only reads fails with kConflict if a broken connection lost its result, and later ones have
// been applied.
//
// For a player whose watches are getting updates, a result comes with the next update, which may be
// 50 ms later. That spares both sides a message for each input.
class Pipeline {
 public:
  static constexpr std::size_t kMaxPending = 1 << 20;

  Pipeline(Pipeline&& other) noexcept;
  Pipeline& operator=(Pipeline&& other) noexcept;
  ~Pipeline();

  // If this fails, nothing was queued. Trouble with the connection is for Receive to mend or
  // report. The batch leaves within a millisecond, with those that follow it by then. This waits
  // while the server has 8,192 batches, or 4 MiB of them, still to answer; and before a batch that
  // would make over 8 MiB wait there for all the client's pipelines.
  absl::Status Send(const Batch& batch) { return Send({&batch, 1}); }
  // Several leave at once.
  absl::Status Send(std::span<const Batch> batches);

  // Waits for the result of the oldest batch that is pending. If it is stopped, or the connection
  // can't be mended, all pending batches are given up: each then fails, with kOutcomeUnknown if it
  // was sent.
  absl::StatusOr<BatchResult> Receive(const Stop& stop = {});

  std::size_t pending() const;

 private:
  friend class RemoteWorld;

  struct State;

  explicit Pipeline(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace orrery
