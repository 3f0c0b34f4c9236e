#include "hosting/request_window.h"

#include <thread>

#include "orrery/internal/failure.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using std::chrono::milliseconds;

TEST(RequestWindow, ARepeatThatItMayHaveForgottenIsNotAppliedAgain) {
  RequestWindow window(std::chrono::hours(1), 1000);
  std::uint64_t writes = 0;
  const auto send = [&](const std::string& id, RequestWindow::Clock::duration age) {
    return internal::Catch([&] {
      return window
          .Once({id, std::chrono::ceil<milliseconds>(age)},
                [&] { return Outcome{{.revision = ++writes}}; })
          ->result.revision;
    });
  };
  const auto start = RequestWindow::Clock::now();
  for (int i = 1; i <= 10; ++i) OrThrow(send(std::to_string(i), {}));
  EXPECT_EQ(OrThrow(send("10", RequestWindow::Clock::now() - start)), 10U);
  EXPECT_FAILS(send("1", RequestWindow::Clock::now() - start), kOutcomeUnknown,
               "can no longer tell");
  EXPECT_EQ(writes, 10U);

  // This one was first sent after all that has been forgotten, so it never arrived.
  std::this_thread::sleep_for(milliseconds(5));
  EXPECT_EQ(OrThrow(send("lost", milliseconds(1))), 11U);
}

}  // namespace
}  // namespace orrery::server
