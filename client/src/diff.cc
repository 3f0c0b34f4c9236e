// Client::Diff.

#include "codec/watches.h"
#include "connection/call_pipeline.h"
#include "orrery/client.h"
#include "orrery/internal/failure.h"

namespace orrery {

absl::StatusOr<WorldDiff> Client::Diff(std::string_view left, std::string_view right,
                                       const DifferenceSink& rows, const Stop& stop) const {
  return internal::Catch([&] {
    std::vector<v1::Call> call(1);
    v1::DiffRequest& request = *call[0].mutable_diff();
    request.set_left(codec::Utf8(left, "the world name"));
    request.set_right(codec::Utf8(right, "the world name"));
    request.set_rows(static_cast<bool>(rows));
    internal::CallPipeline pipeline(connection_);
    pipeline.Push(std::move(call));
    WorldDiff diff;
    const auto take = [&](v1::Reply& reply) {
      for (const v1::Difference& row : reply.diff().rows()) {
        if (rows) OrThrow(rows(codec::Decode(row)));
      }
      if (reply.diff().has_left()) diff = codec::Decode(reply.diff());
      return absl::OkStatus();
    };
    OrThrow(pipeline.Pop(stop, {take}));
    return diff;
  });
}

}  // namespace orrery
