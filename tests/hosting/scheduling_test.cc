// The pool, and the queues on it.

#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <set>

#include "scheduling/serial_queue.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using namespace std::chrono_literals;

class Scheduling : public testing::Test {
 protected:
  // Gives what the job is told.
  std::future<absl::Status> Post(WaitLimit patience = {}) {
    std::packaged_task<absl::Status(const absl::Status&)> job(std::identity{});
    std::future<absl::Status> told = job.get_future();
    queue->Post(std::move(job), std::move(patience));
    return told;
  }

  std::shared_ptr<void> HoldTurn() {
    std::promise<std::shared_ptr<void>> hold;
    queue->Post([&](const absl::Status&) { hold.set_value(queue->HoldTurn()); });
    return hold.get_future().get();
  }

  void TearDown() override { pool.Stop(); }

  Pool pool{2};
  const std::shared_ptr<SerialQueue> queue = std::make_shared<SerialQueue>(pool);
};

TEST_F(Scheduling, LongTasksHoldUpNoOtherAndNeitherDoesOneThatHasDeferredWork) {
  constexpr int kTasks = 6;
  std::latch all_running(2 * kTasks);
  for (int i = 0; i < kTasks; ++i) {
    pool.Post(Pool::Kind::kCall, [&] {
      pool.Defer([&] { all_running.count_down(); });
      all_running.arrive_and_wait();
    });
  }
  pool.Stop();
  EXPECT_TRUE(all_running.try_wait());
}

TEST_F(Scheduling, TimersRunInOrderUnlessTheyAreCancelled) {
  std::promise<Clock::time_point> ran;
  bool cancelled_ran = false;
  const Clock::time_point start = Clock::now();
  pool.At(start + 1h, Pool::Kind::kCall, [&] { cancelled_ran = true; });
  pool.Cancel(pool.At(start + 200ms, Pool::Kind::kCall, [&] { cancelled_ran = true; }));
  pool.At(start + 250ms, Pool::Kind::kCall, [&] { ran.set_value(Clock::now()); });
  EXPECT_GE(ran.get_future().get(), start + 250ms);
  pool.Stop();
  EXPECT_FALSE(cancelled_ran);
}

TEST_F(Scheduling, JobsRunOneAtATimeInTheOrderOfEachSender) {
  constexpr int kJobs = 2000;
  std::array<int, 4> next = {};
  int out_of_order = 0;
  {
    std::vector<std::jthread> senders;
    for (int& its_next : next) {
      senders.emplace_back([&] {
        for (int i = 0; i < kJobs; ++i)
          queue->Post([&, i](const absl::Status&) { out_of_order += its_next++ != i; });
      });
    }
  }
  Post().wait();
  EXPECT_EQ(out_of_order, 0);
  EXPECT_THAT(next, testing::Each(kJobs));
}

TEST_F(Scheduling, AJobLeavesABusyQueueAtItsDeadlineOrWhenItIsCancelled) {
  std::shared_ptr<void> busy = HoldTurn();
  const auto gone = std::make_shared<Cancellation>();
  const auto stopped = std::make_shared<Cancellation>();
  std::future<absl::Status> patient = Post({.deadline = Clock::now() + 1h});
  std::future<absl::Status> of_gone = Post({.cancellation = gone});
  std::future<absl::Status> of_stopped = Post({.cancellation = stopped});
  EXPECT_FAILS(Post({.deadline = Clock::now() + 10ms}).get(), kDeadlineExceeded, "was busy");
  gone->Cancel(Cancellation::Cause::kCallerGone);
  stopped->Cancel(Cancellation::Cause::kAdmin);
  EXPECT_FAILS(of_gone.get(), kCancelled, "changed nothing");
  EXPECT_FAILS(of_stopped.get(), kCancelledByAdmin, "an admin");
  EXPECT_FAILS(Post({.cancellation = gone}).get(), kCancelled, "changed nothing");
  EXPECT_EQ(patient.wait_for(0s), std::future_status::timeout);
  busy.reset();
  EXPECT_EQ(patient.get(), absl::OkStatus());
}

TEST_F(Scheduling, AnAlarmGoesFirstButAlarmsWithoutPauseLetJobsIn) {
  std::string order;
  std::shared_ptr<void> busy = HoldTurn();
  bool over = false;
  std::function<void()> alarm = [&] {
    if (order.empty()) order += "alarm ";
    if (!over) queue->SetAlarm(Clock::now(), alarm);
  };
  for (const char* name : {"one ", "two "})
    queue->Post([&, name](const absl::Status&) { order += name; });
  queue->Post([&](const absl::Status&) { over = true; });
  queue->SetAlarm(Clock::now(), alarm);
  busy.reset();
  Post().wait();
  pool.Stop();
  EXPECT_EQ(order, "alarm one two ");
}

}  // namespace
}  // namespace orrery::server
