#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

#include "orrery/batch.h"
#include "orrery/stop.h"

namespace orrery {

// Sends batches without waiting for each reply. They are applied in order, each as its own commit,
// and a failed batch doesn't stop the next. Only one thread at a time may use a Pipeline.
//
//   Pipeline pipeline = world.OpenPipeline();
//   for (const Batch& batch : batches) OrThrow(pipeline.Send(batch));
//   while (pipeline.pending() > 0) OrThrow(pipeline.Receive());
//
// A batch whose result was never received may or may not have been applied. A dry run or a
// read-only batch fails with kConflict if a broken connection lost its result and later batches
// have already been applied.
//
// For a player whose watches are getting updates, a result comes with the next update, which may be
// 50 ms later. That saves both sides a message for each input.
class Pipeline {
 public:
  static constexpr std::size_t kMaxPending = 1 << 20;

  Pipeline(Pipeline&& other) noexcept;
  Pipeline& operator=(Pipeline&& other) noexcept;
  ~Pipeline();

  // Queues a batch, or fails and queues nothing. Receive repairs or reports a broken connection.
  // The batch is sent within a millisecond, together with any that follow it in that time. Send
  // blocks while 8,192 batches, or 4 MiB of them, are unanswered. It also blocks if the batch would
  // leave over 8 MiB from all the client's pipelines waiting in the server.
  absl::Status Send(const Batch& batch) { return Send({&batch, 1}); }
  // Queues several batches, and sends them without that delay.
  absl::Status Send(std::span<const Batch> batches);

  // Waits for the result of the oldest pending batch. If `stop` ends the wait, or the connection
  // can't be restored, all pending batches are abandoned. Each then fails, with kOutcomeUnknown if
  // it was sent.
  absl::StatusOr<BatchResult> Receive(const Stop& stop = {});

  std::size_t pending() const;

 private:
  friend class RemoteWorld;

  struct State;

  explicit Pipeline(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace orrery
