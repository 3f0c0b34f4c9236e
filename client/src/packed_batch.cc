#include "packed_batch.h"

#include <iterator>

#include "codec/command.h"
#include "connection/call_pipeline.h"
#include "open_world.h"
#include "orrery/internal/failure.h"

namespace orrery::internal {

void PackedBatch::Add(const Batch& steps) {
  const std::size_t bytes_of_flags = codec::PackCommand(Program()).size();
  const std::string command = codec::PackCommand(ProgramOf(steps));
  for (std::size_t at = bytes_of_flags; at < command.size(); at += kChunkBytes)
    pieces_.push_back(command.substr(at, kChunkBytes));
}

void PackedBatch::Add(PackedBatch&& later) {
  std::ranges::move(later.pieces_, std::back_inserter(pieces_));
  later = {};
}

std::uint64_t PackedBatch::Apply(const RemoteWorld& world, bool dry_run, const Stop& stop) && {
  OpenWorld& open = *world.world_;
  const std::string flags = codec::PackCommand(Program{.dry_run = dry_run, .omits_handles = true});
  std::size_t bytes = flags.size();
  for (const std::string& piece : pieces_) bytes += piece.size();
  Encoder head;
  head.Number(bytes);

  std::vector<v1::Call> parts(1);
  v1::CommitRequest& first = open.Address(parts[0].mutable_commit());
  first.set_count(1);
  first.set_commands(head.bytes + flags);
  for (std::string& piece : pieces_) {
    parts.back().mutable_commit()->set_more(true);
    parts.emplace_back().mutable_commit()->set_commands(std::move(piece));
  }
  CallPipeline pipeline(open.connection(), open.target());
  pipeline.Push(std::move(parts));
  return OrThrow(open.FinishWrite(pipeline, {}, stop)).revision;
}

}  // namespace orrery::internal
