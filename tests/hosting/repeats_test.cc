// What the windows of recent writes answer.

#include <gtest/gtest.h>

#include "orrery/internal/failure.h"
#include "state/state_machine.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using internal::Catch;

OutcomePtr AtRevision(std::uint64_t revision, std::size_t spawned = 0) {
  return std::make_shared<const Outcome>(
      Outcome{{.revision = revision, .spawned = std::vector<Entity>(spawned, Entity(1, 1))}});
}

Attempt Numbered(std::uint64_t writer, std::uint64_t sequence, std::uint64_t acknowledged = 0) {
  return {.first_sent = Clock::now(),
          .writer = writer,
          .sequence = sequence,
          .acknowledged = acknowledged};
}

TEST(RequestWindow, ARepeatThatItMayHaveForgottenIsNotAppliedAgain) {
  RequestWindow window(1000);
  const Clock::time_point start = Clock::now();
  for (std::uint64_t i = 1; i <= 10; ++i)
    window.Remember({std::to_string(i), 0, Clock::now(), AtRevision(i)});
  EXPECT_EQ(window.Recall({"10", start})->result.revision, 10U);
  EXPECT_FAILS(Catch([&] { window.Recall({"1", start}); }), kOutcomeUnknown, "can no longer tell");
  // This one was first sent after all that has been forgotten, so it never arrived.
  EXPECT_EQ(window.Recall({"lost", Clock::now() + std::chrono::seconds(1)}), nullptr);
}

TEST(SequenceWindow, AQuietWritersResultOutlastsAnyNumberOfOthersWrites) {
  constexpr std::uint64_t kInFlight = 40;
  SequenceWindow window(1 << 20);
  const Attempt quiet = Numbered(1000, 1);
  window.Remember(quiet, AtRevision(7), Clock::now());
  const OutcomePtr any = AtRevision(8);
  for (std::uint64_t sequence = 1; sequence <= 5'000; ++sequence) {
    for (std::uint64_t writer = 0; writer < 64; ++writer) {
      window.Remember({.writer = writer,
                       .sequence = sequence,
                       .acknowledged = sequence / kInFlight * kInFlight},
                      any, Clock::now());
    }
  }
  EXPECT_EQ(window.Recall(quiet, 0)->result.revision, 7U);
  EXPECT_LT(window.bytes(), 64 * 2 * kInFlight * sizeof(SequenceWindow::Write));
}

TEST(SequenceWindow, AWriterIsForgottenAfterTheStatedTimeAndNotBefore) {
  SequenceWindow window;
  const Attempt quiet = Numbered(1, 1);
  const Clock::time_point start = Clock::now();
  window.Remember(quiet, AtRevision(1), start);
  window.Remember(Numbered(2, 1), AtRevision(2), start + kRepeatWindow);
  EXPECT_EQ(window.Recall(quiet, 0)->result.revision, 1U);
  window.Remember(Numbered(2, 2), AtRevision(3), start + kRepeatWindow + std::chrono::seconds(1));
  EXPECT_FAILS(Catch([&] { window.Recall(quiet, 0); }), kOutcomeUnknown, "can no longer tell");
}

TEST(SequenceWindow, AWriteThatWasOvertakenIsNeverApplied) {
  SequenceWindow window;
  window.Remember(Numbered(1, 3), AtRevision(1), Clock::now());
  EXPECT_FAILS(Catch([&] { window.Recall(Numbered(1, 2), 0); }), kConflict, "was not applied");
  EXPECT_EQ(window.Recall(Numbered(1, 4), 0), nullptr);
}

TEST(SequenceWindow, WithoutRoomItGivesUpLargeResultsBeforeItForgetsAnyWrite) {
  SequenceWindow window(100'000);
  for (std::uint64_t writer = 1; writer <= 5; ++writer)
    window.Remember(Numbered(writer, 1), AtRevision(writer, 10'000), Clock::now());
  EXPECT_FAILS(window.Recall(Numbered(1, 1), 0)->error, kResultNotKept, "committed as revision 1");
  EXPECT_EQ(window.Recall(Numbered(5, 1), 0)->result.spawned.size(), 10'000U);
}

}  // namespace
}  // namespace orrery::server
