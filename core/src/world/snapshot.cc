// Saving and loading a world.

#include "orrery/internal/snapshot.h"

#include <istream>
#include <ostream>

#include "orrery/internal/interrupt.h"
#include "orrery/world.h"
#include "snapshot/sections.h"
#include "world/engine.h"

namespace orrery {
namespace internal {
namespace {

[[noreturn]] void Refuse(const absl::Status& error, std::string_view what, std::uint64_t offset) {
  const Reason reason = ReasonOf(error);
  if (reason == Reason::kUnsupportedFormat)
    Fail(reason, "can't read ", what, ": ", error.message());
  CheckInterrupt();
  for (const Reason other : {Reason::kOutOfMemory, Reason::kStorageFailed, Reason::kCancelled,
                             Reason::kDeadlineExceeded}) {
    if (reason == other) Throw(error);
  }
  Fail(Reason::kDataLoss, what, " is damaged at offset ", offset, ": ", error.message());
}

}  // namespace

void SaveWorld(const Reader& world, std::span<const std::string> notes, ByteSink sink) {
  Engine& engine = Engine::Of(world);
  const State& state = engine.state();
  engine.locks.ExpectNoWriter("save");
  if (state.progress.phase > 0) Fail(Reason::kLocked, "can't save during a tick");
  for (const ComponentType* type : state.catalog->Sorted()) {
    if (!type->layout->local) continue;
    Fail(Reason::kInvalidRequest, "can't save the world: ", type->name(),
         " has no ORRERY_COMPONENT, so its values are unknown");
  }
  const Engine::ReadOnlyScope read_only(engine);
  // A world that has reached the memory limit must still be saved, and saving needs only a few
  // megabytes.
  const IgnoreMemoryLimit small;
  const std::uint32_t version = notes.empty() ? OldestFormatFor(state) : kFormatVersion;
  BlockWriter blocks(sink, version);
  Encoder out;
  out.Number(notes.size());
  for (const std::string& note : notes) {
    out.Text(note);
    blocks.Write(out.bytes, 0);
  }
  WriteState(state, version, out, blocks);
  blocks.Write(out.bytes, 1);
  blocks.Finish(out.bytes);
}

World LoadWorld(ByteSource source, std::string_view what, const LoadOptions& options) {
  const Interrupt interrupt(options.stop);
  BlockReader blocks(source);
  absl::StatusOr<State> state = Catch([&] {
    Decoder in("", [&] {
      CheckInterrupt();
      return blocks.Next();
    });
    for (std::uint64_t n = in.Number(); n > 0; --n) {
      options.note ? options.note(in.Text()) : in.SkipText();
    }
    State read = ReadState(in, blocks.version());
    if (!in.AtEnd()) Fail(Reason::kDataLoss, "more follows the last system");
    if (options.to_the_end) blocks.ExpectNoMore();
    return read;
  });
  if (!state.ok()) Refuse(state.status(), what, blocks.offset());
  return Engine::WorldOf(*std::move(state), options.threads);
}

void CheckSnapshotStart(std::string_view start, std::string_view what) {
  if (const absl::Status checked = Catch([&] { CheckHeader(start); }); !checked.ok())
    Refuse(checked, what, 0);
}

WorldIdentity IdentityOf(const World& world) { return Engine::SharedBy(world); }

bool HasIdentity(const World& world, const WorldIdentity& identity) {
  const std::shared_ptr<Engine>& engine = Engine::SharedBy(world);
  return !identity.owner_before(engine) && !engine.owner_before(identity);
}

void ExpectAtRest(const World& world, const char* action) {
  const Engine& engine = Engine::Of(world);
  engine.locks.ExpectNotReadOnly();
  if (engine.locks.locked() || engine.schedule.ticking)
    Fail(Reason::kLocked, "can't ", action, " during a tick or an iteration");
}

World ForkAsItIs(const World& world) {
  return Engine::WorldOf(Engine::Of(world).StateForFork(), Engine::Of(world).threads);
}

void WriteTo(std::ostream& out, std::string_view bytes) {
  if (!out.write(bytes.data(), std::ssize(bytes)))
    Fail(Reason::kStorageFailed, "can't write to the stream");
}

void Flush(std::ostream& out) {
  if (!out.flush()) Fail(Reason::kStorageFailed, "can't write to the stream");
}

std::size_t ReadFrom(std::istream& in, std::span<char> buffer) {
  in.read(buffer.data(), std::ssize(buffer));
  if (in.bad() || (in.fail() && !in.eof()))
    Fail(Reason::kStorageFailed, "can't read from the stream");
  return in.gcount();
}

}  // namespace internal

absl::Status Reader::Save(std::ostream& out) const {
  return internal::Catch([&] {
    internal::SaveWorld(*this, {},
                        [&](std::string_view bytes, double) { internal::WriteTo(out, bytes); });
    internal::Flush(out);
  });
}

absl::StatusOr<World> World::Load(std::istream& in, unsigned threads) {
  return internal::Catch([&] {
    return internal::LoadWorld(
        [&](std::span<char> buffer) { return internal::ReadFrom(in, buffer); }, "the saved world",
        {.threads = threads, .to_the_end = false});
  });
}

}  // namespace orrery
