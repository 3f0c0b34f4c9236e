// The worlds of tests/formats/N, which has what a release of format N stored. Those files are never
// made anew: they stand for users' data. If a test of them fails, mend the code. A new release
// makes its own with tests/released/pin.sh.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

#include "orrery/client.h"
#include "support/process.h"

namespace orrery::test {

inline constexpr int kNewestFormat = 2;

std::string FolderOfFormat(int format);

// Where a test writes this build's samples: ORRERY_KEEP_FORMAT_IN, or else the scratch directory.
std::string FolderForNewSamples(const ScratchDirectory& scratch);

// For a server of the samples, whose player must stay present while a test looks at them.
class SampleAccess {
 public:
  SampleAccess();

  std::vector<std::string> Flags(const std::string& grace = "1h") const;
  static ClientOptions Admin() { return {.token = "root"}; }
  ClientOptions Player() const;

 private:
  const ScratchDirectory scratch_;
  const std::string secret_file_ = scratch_.path() + "/secret";
};

// Together, these use every part of the format. A checkpoint may come between them. The result is
// the player, who is present for as long as it lasts.
void BeginSamples(const Client& client);
RemoteWorld FinishSamples(const Client& client, const Client& player);

// What a world holds, and what it comes to hold, which also shows its row order and random stream.
template <class W>
std::string Course(W& world) {
  std::string course =
      absl::StrCat("revision ", OrThrow(world.Revision()), " hash ", OrThrow(world.Hash()));
  for (int tick = 0; tick < 5; ++tick) OrThrow(world.Tick(0.5));
  return absl::StrCat(course, " then ", OrThrow(world.Hash()), "\n");
}

// That for each world. For a game, also what a hash leaves out: its events, rules and routines.
std::string CoursesOfAll(const Client& client);

}  // namespace orrery::test
