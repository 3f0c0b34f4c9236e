#include "calls/handlers/handlers.h"
#include "codec/writes.h"

namespace orrery::server {

void EndWithWrite(Call& call, const Outcome& outcome, codec::Form form) {
  const absl::Status sent = internal::Catch([&] {
    OrThrow(outcome.failure);
    if (ReasonOf(outcome.error) != Reason::kResultNotKept) OrThrow(outcome.error);
    const absl::Status responded = internal::Catch([&] {
      codec::Encode(outcome.result, form, [&](v1::WriteResponse& part) {
        call.Respond(v1::Reply::kWrite, WithHeader(part, outcome.result.revision, outcome.epoch));
      });
    });
    if (responded.ok()) return OrThrow(outcome.error);
    // Replace the sending error, which would wrongly say that the write left no trace.
    Outcome lost{{.revision = outcome.result.revision}};
    ForgetRows(lost, "it was stopped while its result was being sent");
    internal::Throw(lost.error);
  });
  call.End(sent, 1);
}

void EndWithWorld(Call& call, const Outcome& outcome) {
  if (!outcome.failure.ok()) return call.End(outcome.failure);
  v1::WorldResponse response;
  call.EndWith(v1::Reply::kWorld, WithHeader(response, outcome.result.revision, outcome.epoch));
}

}  // namespace orrery::server
