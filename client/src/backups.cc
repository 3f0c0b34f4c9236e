// RemoteWorld::Save and Client::Restore.

#include "open_world.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/snapshot.h"

namespace orrery {

using internal::Catch;

absl::Status RemoteWorld::Save(std::ostream& out, const TransferProgress& progress) const {
  return Catch([&] {
    std::vector<v1::Call> call(1);
    world_->Address(call[0].mutable_backup());
    internal::CallPipeline pipeline(world_->connection());
    pipeline.Push(std::move(call));
    std::uint64_t bytes = 0;
    const auto take = [&](v1::Reply& reply) {
      const v1::BackupResponse& part = reply.backup();
      world_->Note(part.header());
      internal::WriteTo(out, part.data());
      if (progress) progress(bytes += part.data().size(), part.done());
      return absl::OkStatus();
    };
    OrThrow(pipeline.Pop({}, {take}));
    internal::Flush(out);
  });
}

absl::StatusOr<RemoteWorld> Client::Restore(std::string_view name, std::istream& in,
                                            const TransferProgress& progress) const {
  return Catch([&] {
    std::vector<v1::Call> parts;
    std::uint64_t total = 0;
    for (bool more = true; more;) {
      v1::RestoreRequest& part = *parts.emplace_back().mutable_restore();
      std::string& data = *part.mutable_data();
      data.resize(internal::kChunkBytes);
      data.resize(internal::ReadFrom(in, data));
      if (total == 0) internal::CheckSnapshotStart(data, "the backup");
      total += data.size();
      part.set_more(more = data.size() == internal::kChunkBytes);
    }
    parts.front().mutable_restore()->set_world(codec::Utf8(name, "the world name"));
    internal::CallPipeline pipeline(connection_);
    pipeline.Push(std::move(parts), [&](std::size_t sent) {
      const std::uint64_t bytes = std::min(total, sent * internal::kChunkBytes);
      if (progress) progress(bytes, static_cast<double>(bytes) / static_cast<double>(total));
    });
    v1::Header header;
    const auto take = [&](v1::Reply& reply) {
      header = reply.world().header();
      return absl::OkStatus();
    };
    OrThrow(pipeline.Pop({}, {take, [] {}}));
    return RemoteWorld(
        std::make_shared<internal::OpenWorld>(connection_, std::string(name), header));
  });
}

}  // namespace orrery
