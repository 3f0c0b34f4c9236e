#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace orrery::internal {

// The least memory limit of this process's control group and those above it, in version 1 or 2.
// /proc and /sys are looked for under `root`.
std::optional<std::size_t> CgroupMemoryLimit(const std::string& root = "");

}  // namespace orrery::internal
