#include "storage/memory/cgroup.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>

namespace orrery::internal {
namespace {

std::optional<std::size_t> LimitWith(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = testing::TempDir() +
                                     testing::UnitTest::GetInstance()->current_test_info()->name() +
                                     std::to_string(getpid());
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }
  const std::optional<std::size_t> limit = CgroupMemoryLimit(root);
  std::filesystem::remove_all(root);
  return limit;
}

TEST(Cgroup, AServicesLimitIsTheLeastOfItsGroupAndThoseAbove) {
  EXPECT_EQ(LimitWith({{"proc/self/cgroup", "5:cpu:/x\n4:blkio,memory:/a/b\n0::/\n"},
                       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
                       {"sys/fs/cgroup/memory/a/memory.limit_in_bytes", "1000\n"},
                       {"sys/fs/cgroup/memory/a/b/memory.limit_in_bytes", "2000\n"},
                       {"sys/fs/cgroup/memory/x/memory.limit_in_bytes", "5\n"}}),
            1000);
  EXPECT_EQ(LimitWith({{"proc/self/cgroup", "0::/a/b\n"},
                       {"sys/fs/cgroup/a/memory.max", "max\n"},
                       {"sys/fs/cgroup/a/b/memory.max", "3000\n"}}),
            3000);
}

TEST(Cgroup, AContainersLimitIsAtTheTopWhateverItsPath) {
  EXPECT_EQ(LimitWith({{"proc/self/cgroup", "4:memory:/docker/abc\n"},
                       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n"}}),
            4000);
  EXPECT_EQ(LimitWith({{"sys/fs/cgroup/memory.max", "max\n"}}), std::nullopt);
}

}  // namespace
}  // namespace orrery::internal
