// A fixture for tests of the `orrery` command.

#pragma once

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <fstream>
#include <sstream>

#include "support/process.h"

namespace orrery::test {

// Scripts run in a directory of their own, beside a server.
class CliTest : public testing::Test {
 protected:
  Finished Run(const std::string& script) const {
    return RunShell("cd " + scratch.path() + "; " + script, server.address());
  }

  std::string Out(const std::string& script) const {
    const Finished run = Run(script);
    EXPECT_EQ(run.status, 0) << script << "\n" << run.err;
    return run.out;
  }

  std::vector<nlohmann::json> Json(const std::string& script) const {
    std::istringstream lines(Out(script + " -o json"));
    std::vector<nlohmann::json> objects;
    for (std::string line; std::getline(lines, line);)
      objects.push_back(nlohmann::json::parse(line));
    return objects;
  }

  void Write(const std::string& name, const std::string& bytes) const {
    std::ofstream(scratch.path() + "/" + name, std::ios::binary) << bytes;
  }

  ScratchDirectory scratch;
  ServerProcess server;
};

}  // namespace orrery::test
