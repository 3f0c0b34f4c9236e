#include "durable/request_window.h"

#include "orrery/internal/failure.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

TEST(RequestWindow, ARepeatThatItMayHaveForgottenIsNotAppliedAgain) {
  RequestWindow window(std::chrono::hours(1), 1000);
  std::uint64_t writes = 0;
  const auto send = [&](const std::string& id,
                        std::optional<RequestWindow::Clock::time_point> first_sent) {
    return internal::Catch([&] {
      return window.Once({id, first_sent}, [&] { return Outcome{{.revision = ++writes}}; })
          ->result.revision;
    });
  };
  const auto start = RequestWindow::Clock::now();
  for (int i = 1; i <= 10; ++i) OrThrow(send(std::to_string(i), {}));
  EXPECT_EQ(OrThrow(send("10", start)), 10U);
  EXPECT_FAILS(send("1", start), kOutcomeUnknown, "can no longer tell");
  EXPECT_EQ(writes, 10U);

  // This one was first sent after all that has been forgotten, so it never arrived.
  EXPECT_EQ(OrThrow(send("lost", RequestWindow::Clock::now() + std::chrono::seconds(1))), 11U);
}

}  // namespace
}  // namespace orrery::server
