#include <gmock/gmock.h>

#include "support/rows.h"

namespace orrery::test {
namespace {

class Warned : public testing::Test {
 protected:
  Warned() {
    OrThrow(
        world.Execute("CREATE COMPONENT A (n i32, to entity); CREATE COMPONENT T; CREATE RESOURCE "
                      "R (n i32); SPAWN 3 OF A"));
  }

  // All of them, each as its code and message.
  std::string Of(const std::string& script) {
    std::string all;
    for (const StatementResult& result : OrThrow(world.Execute(script))) {
      for (const Warning& warning : result.warnings)
        all += warning.code + ": " + warning.message + "\n";
    }
    return all;
  }

  World world;
};

TEST_F(Warned, OfAWriteInALoopThatNamesNoEntity) {
  EXPECT_EQ(Of("FOR EACH $a WITH A { UPDATE A.n += 1 }"),
            "WRITE_COVERS_ALL: this names no entity, so it covers all that fit, once for each $a; "
            "for that one alone, write $a-> before each component\n"
            "  FOR EACH $a WITH A { UPDATE A.n += 1 }\n"
            "                       ^^^^^^^^^^^^^^^\n");
  EXPECT_EQ(Rows(world, "SELECT A.n"), "3 | 3 | 3");
  EXPECT_THAT(Of("FOR EACH $a WITH A { ADD T WITH A }"), testing::HasSubstr("ADD ... TO $a"));
  EXPECT_THAT(Of("FOR EACH $a WITH A { REMOVE T }"), testing::HasSubstr("REMOVE ... FROM $a"));
  EXPECT_THAT(Of("FOR EACH $a WITH A { DESTROY WHERE A.n < 0 }"), testing::HasSubstr("DESTROY $a"));
  EXPECT_EQ(Of("FOR EACH $a WITH A { UPDATE R.n += 1, $a->A.n = 0; UPDATE A.n = 1 WHERE A.to = $a; "
               "ADD T TO $a } REPEAT 2 { UPDATE A.n += 1 }"),
            "");
}

TEST_F(Warned, OfADrawInAWhereThatEachRowMakesAnew) {
  EXPECT_THAT(Of("UPDATE A.n = 1 WHERE id = pick(SELECT id WITH A)"),
              testing::StartsWith("DRAW_FOR_EACH_ROW: "));
  EXPECT_EQ(Of("LET $one = pick(SELECT id WITH A); UPDATE A.n = 1 WHERE id = $one"), "");
}

TEST_F(Warned, EachTimeAndWhenADefinitionIsMade) {
  const std::string loop = "FOR EACH $a WITH A { UPDATE A.n = 1 }";
  const std::string first = Of(loop);
  EXPECT_EQ(Of(loop), first);
  EXPECT_THAT(Of("CREATE SYSTEM s { " + loop + " }"),
              testing::HasSubstr("in system s, this names"));
  EXPECT_THAT(Of("CREATE PROCEDURE p() { " + loop + " }"), testing::HasSubstr("in procedure p, "));
  EXPECT_EQ(Of("CALL p()"), "");
}

}  // namespace
}  // namespace orrery::test
