// Hashes of what a write asks for, which detect a request id that is reused for a different write.
// They are stored, so they must never change.

#pragma once

#include <cstdint>
#include <string_view>

#include "orrery/batch.h"

namespace orrery::server {

// It leaves out what two clients might send differently for the same batch, such as declarations.
std::uint64_t Fingerprint(const internal::Program& program);
std::uint64_t Fingerprint(std::string_view text, const Parameters& parameters = {});

}  // namespace orrery::server
