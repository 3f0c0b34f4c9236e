#pragma once

#include <string>

#include "support/cli.h"

namespace orrery::test {

class Import : public CliTest {
 protected:
  // Into a new world, which has run `schema`. Then `out` is its schema and its rows.
  Finished Fresh(const std::string& bytes, const std::string& flags,
                 const std::string& schema = "") {
    Write("file", bytes);
    Write("schema", schema);
    const std::string world = "w" + std::to_string(++worlds_);
    return Run("set -e; export ORRERY_WORLD=" + world + "; { orrery create " + world +
               "; orrery exec -f schema; orrery import file " + flags +
               "; } >/dev/null; orrery schema; orrery -o csv query 'SELECT * ORDER BY id'");
  }

  std::string Refusal(const std::string& bytes, const std::string& flags,
                      const std::string& schema = "") {
    const Finished run = Fresh(bytes, flags, schema);
    EXPECT_EQ(run.status, 1) << bytes << run.out;
    EXPECT_EQ(Json("orrery stats -w w" + std::to_string(worlds_)).at(0)["revision"],
              schema.empty() ? 0 : 1);
    return run.err;
  }

  // The rows that `Fresh` prints, without the schema and the header.
  std::string RowsOf(const std::string& bytes, const std::string& flags,
                     const std::string& schema = "") {
    const Finished run = Fresh(bytes, flags, schema);
    EXPECT_EQ(run.status, 0) << bytes.substr(0, 200) << run.err;
    return run.out.substr(run.out.find('\n', run.out.find("id,name")) + 1);
  }

 private:
  int worlds_ = 0;
};

}  // namespace orrery::test
