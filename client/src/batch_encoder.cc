#include "batch_encoder.h"

#include <algorithm>

#include "codec/writes.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"

namespace orrery::internal {
namespace {

// Estimates the packed size. Nearly exact if the values are structs without text.
std::size_t LikelyBytes(const Program& program) {
  constexpr std::size_t kBytesOfHead = 16;
  std::size_t bytes = kBytesOfHead;
  for (const Step& step : program.steps) {
    bytes += kBytesOfHead + step.entities.size() * sizeof(Entity);
    for (const StepValues& values : step.values)
      bytes += kBytesOfHead + (values.key.type == nullptr ? 0 : step.rows * values.key.type->size);
  }
  return bytes;
}

// Fails if two different types have the same name.
std::vector<const Layout*> TypesWrittenBy(const Program& program) {
  std::vector<const Layout*> types;
  for (const Step& step : program.steps) {
    for (const StepValues& values : step.values) {
      const Layout* type = values.key.type;
      if (type == nullptr) continue;
      const auto same_name = std::find_if(types.begin(), types.end(), [&](const Layout* other) {
        return other == type || other->schema.name == type->schema.name;
      });
      if (same_name == types.end()) {
        types.push_back(type);
      } else if ((*same_name)->key != type->key) {
        RefuseNamesake(**same_name, *type);
      }
    }
  }
  return types;
}

}  // namespace

std::vector<const Layout*> BatchEncoder::Push(const Batch& batch, CallPipeline& pipeline) {
  constexpr std::size_t kMostBytesInRun = 64 << 10;
  const Program& program = ProgramOf(batch);
  bool all_seen = true;
  const auto look_up = [&](const Layout& type) {
    const codec::SentType sent = LookUp(type);
    all_seen &= sent.seen;
    return sent;
  };
  command_.bytes.clear();
  command_.bytes.reserve(LikelyBytes(program));
  codec::PackCommand(program, look_up, command_);
  std::vector<const Layout*> types;
  if (!all_seen) types = TypesWrittenBy(program);
  if (program.dry_run) types.clear();

  if (command_.bytes.size() <= kMostBytesInRun && program.request_id.empty() &&
      !program.if_unchanged.has_value()) {
    pipeline.PushCommand(command_.bytes);
  } else {
    pipeline.Push(PartsOf(program, std::exchange(command_.bytes, {})));
  }
  return types;
}

codec::SentType BatchEncoder::LookUp(const Layout& type) {
  if (&type == seen_type_) return {seen_layout_, true};
  const codec::SentType sent = world_.LookUp(type);
  if (sent.seen) std::tie(seen_type_, seen_layout_) = std::pair(&type, sent.layout);
  return sent;
}

std::vector<v1::Call> BatchEncoder::PartsOf(const Program& program,
                                            std::string_view command) const {
  std::vector<v1::Call> parts;
  for (std::size_t at = 0; at < command.size(); at += kChunkBytes) {
    const std::string_view piece = command.substr(at, kChunkBytes);
    v1::CommitRequest& part = *parts.emplace_back().mutable_commit();
    internal::Encoder length;
    if (at == 0) length.Number(command.size());
    part.mutable_commands()->reserve(length.bytes.size() + piece.size());
    part.mutable_commands()->append(length.bytes).append(piece);
    part.set_more(at + piece.size() < command.size());
  }
  v1::CommitRequest& first = world_.Address(parts.front().mutable_commit());
  first.set_count(1);
  first.mutable_retry()->set_request_id(codec::Utf8(program.request_id, "the request id"));
  if (program.if_unchanged.has_value())
    codec::Encode(*program.if_unchanged, world_.seen(), *first.mutable_if_unchanged());
  return parts;
}

}  // namespace orrery::internal
