// What a player may learn of an outcome.

#pragma once

#include <optional>
#include <string>

#include "state/attempt.h"

namespace orrery::server {

// Keeps the error's public message, or else uses a fixed one. An error that depends on a world's
// contents becomes kCallFailed, since even its reason could reveal whether an entity is alive or a
// key is taken.
absl::Status Redacted(const absl::Status& error);

// The original message of an error that this process redacted to kCallFailed.
std::optional<std::string> HiddenCauseOf(const absl::Status& redacted);

// Keeps only the revision and the rows: no counts, handles or warnings.
void Redact(Outcome& outcome);

}  // namespace orrery::server
