#include "state/checkpoint.h"

#include "orrery/internal/failure.h"
#include "state/notes.h"

namespace orrery::server {

std::uint64_t LoadCheckpoint(internal::ByteSource source, const std::string& what, unsigned threads,
                             StateMachine& machine) {
  std::optional<std::uint64_t> sequence;
  const auto take = [&](std::string_view note) { ReadNote(note, machine, sequence); };
  machine.ReplaceWorld(internal::LoadWorld(source, what, {.threads = threads, .note = take}));
  if (!sequence.has_value())
    internal::Fail(Reason::kDataLoss, what, " is a backup, not a checkpoint; use `orrery restore`");
  return *sequence;
}

}  // namespace orrery::server
