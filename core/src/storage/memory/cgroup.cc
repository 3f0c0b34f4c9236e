#include "storage/memory/cgroup.h"

#include <algorithm>
#include <fstream>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

#include "orrery/internal/failure.h"

namespace orrery::internal {

std::optional<std::size_t> CgroupMemoryLimit(const std::string& root) {
  std::optional<std::size_t> least;
  // Read every ancestor too: in a container, the group's own directory is mounted at the top,
  // whatever its path.
  const auto read_upwards = [&](const char* mount, std::string group, const char* file) {
    for (group += '/'; group.starts_with('/');) {
      group.resize(group.rfind('/'));
      if (std::size_t bytes = 0; std::ifstream(Cat(root, mount, group, "/", file)) >> bytes)
        least = std::min(bytes, least.value_or(bytes));
    }
  };
  std::string unified;
  std::string of_memory;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3) continue;
    if (parts[1].empty()) unified = parts[2];
    if (absl::StrContains(Cat(",", parts[1], ","), ",memory,")) of_memory = parts[2];
  }
  read_upwards("/sys/fs/cgroup", unified, "memory.max");
  read_upwards("/sys/fs/cgroup/memory", of_memory, "memory.limit_in_bytes");
  return least;
}

}  // namespace orrery::internal
