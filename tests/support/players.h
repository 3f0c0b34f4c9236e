// A fixture for tests of players, on a real durable server.

#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "orrery/client.h"
#include "support/process.h"
#include "support/rows.h"

namespace orrery::test {

class PlayersTest : public testing::Test {
 protected:
  PlayersTest() { std::ofstream(secret_file) << secret << '\n'; }

  // It may be called again once the server has gone.
  void Start(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--data-dir", scratch.path() + "/data", "--token", "root"});
    if (std::ranges::count(flags, "--player-key") == 0)
      flags.insert(flags.end(), {"--player-secret-file", secret_file});
    server.reset();
    server.emplace(flags, address);
    address = server->address();
    admin = OrThrow(As("root").Open("default"));
  }

  // As `orreryd player-token` takes them.
  std::string Mint(const std::string& arguments) const {
    const Finished made =
        RunShell("orreryd player-token " + arguments + " --player-secret-file " + secret_file, "");
    EXPECT_EQ(made.status, 0) << made.err;
    return made.out.substr(0, made.out.find('\n'));
  }

  Client As(const std::string& token) const { return OrThrow(Connect(address, {.token = token})); }
  RemoteWorld Join(const std::string& name) const {
    return OrThrow(As(Mint(name)).Open("default"));
  }

  void Define(const std::string& script) { OrThrow(admin->Execute(script)); }
  std::string Ask(const std::string& select) { return Rows(*admin, select); }
  bool Becomes(const std::string& select, const std::string& rows) {
    return Eventually([&] { return Ask(select) == rows; });
  }

  ScratchDirectory scratch;
  const std::string secret = std::string(40, 'k');
  const std::string secret_file = scratch.path() + "/secret";
  std::string address = "127.0.0.1:0";
  std::optional<ServerProcess> server;
  std::optional<RemoteWorld> admin;
};

// The next update that has something to say.
inline absl::StatusOr<WatchUpdate> NextNews(Watcher& watcher) {
  for (;;) {
    absl::StatusOr<WatchUpdate> update = watcher.Next();
    if (!update.ok() || !update->empty() || update->failure.has_value()) return update;
  }
}

}  // namespace orrery::test
