// What a player may learn of an outcome.

#pragma once

#include <optional>
#include <string>

#include "state/attempt.h"

namespace orrery::server {

// The error's public words, or else fixed ones. What follows from the contents of a world becomes
// kCallFailed, since even its reason could tell whether an entity is alive or a key is taken.
absl::Status Redacted(const absl::Status& error);

// For one that has become kCallFailed in this process, what it said before.
std::optional<std::string> HiddenCauseOf(const absl::Status& redacted);

// Leaves the revision and the rows: no counts, handles or warnings.
void Redact(Outcome& outcome);

}  // namespace orrery::server
