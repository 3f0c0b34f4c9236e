// How orreryd reads sizes, counts and times, from its flags and from variables.

#include <gmock/gmock.h>

#include "orrery/client.h"
#include "support/process.h"

namespace orrery::test {
namespace {

TEST(Flags, ASizeIsReadAsPeopleWriteIt) {
  for (const auto& [text, bytes] : std::map<std::string, std::uint64_t>{{"010MiB", 10 << 20},
                                                                        {"1.5GiB", 3 << 29},
                                                                        {"512Mi", 512 << 20},
                                                                        {"64 MB", 64'000'000},
                                                                        {"2g", 2'000'000'000},
                                                                        {"50000000", 50'000'000}}) {
    const ServerProcess server({"--max-memory", text});
    const RemoteWorld world = OrThrow(OrThrow(Connect(server.address())).Open("default"));
    EXPECT_EQ(OrThrow(world.Stats()).server.memory_limit, bytes) << text;
  }
}

TEST(Flags, ABadValueIsRefusedByNameInAFlagOrAVariable) {
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"--max-memory", "ORRERY_MAX_MEMORY", "-1"},
      {"--max-memory", "ORRERY_MAX_MEMORY", "99EiB"},
      {"--checkpoint-log", "ORRERY_CHECKPOINT_LOG", "nan"},
      {"--max-worlds", "ORRERY_MAX_WORLDS", "10k"},
      {"--threads", "ORRERY_THREADS", "1.5"},
      {"--keepalive", "ORRERY_KEEPALIVE", "soon"},
      {"--log-format", "ORRERY_LOG_FORMAT", "xml"}};
  const std::string serve = " timeout 60 orreryd --in-memory --listen 127.0.0.1:0 ";
  for (const auto& [flag, variable, value] : cases) {
    for (const std::string& command :
         {serve + flag + "=" + value, variable + "=" + value + serve}) {
      const Finished run = RunShell(command, "");
      EXPECT_EQ(run.status, 2) << command;
      EXPECT_THAT(run.err, testing::AllOf(testing::HasSubstr(flag), testing::HasSubstr(value)));
    }
  }
}

}  // namespace
}  // namespace orrery::test
