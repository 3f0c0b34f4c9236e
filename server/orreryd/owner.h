#pragma once

#include <string>

// A data directory's files can be read only by their owner, so whoever else writes to it locks the
// service out. Its owner is that of its FORMAT file.

namespace orrery::daemon {

// Whether the directory exists, and is not this user's.
bool BelongsToAnother(const std::string& data_dir);

// If run as root, switches permanently to the directory's owner. Fails for any other user but the
// owner.
void BecomeOwnerOf(const std::string& data_dir);

}  // namespace orrery::daemon
