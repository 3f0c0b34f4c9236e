#include "parallel/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "orrery/internal/call_context.h"
#include "orrery/internal/mutex.h"

namespace orrery::internal {
namespace {

class Job {
 public:
  Job(std::size_t count, absl::FunctionRef<void(std::size_t, unsigned)> task)
      : task_(task), end_(count) {}

  void Help(unsigned worker) {
    current_call = context_;
    Work(worker);
    current_call = {};
  }

  void Work(unsigned worker) {
    for (std::size_t i = next_++; i < end_; i = next_++) {
      try {
        task_(i, worker);
      } catch (...) {
        const MutexLock lock(mutex_);
        if (i < end_) {
          end_ = i;
          error_ = std::current_exception();
        }
      }
    }
  }

  void RethrowError() const {
    if (error_ != nullptr) std::rethrow_exception(error_);
  }

 private:
  absl::FunctionRef<void(std::size_t, unsigned)> task_;
  const CallContext context_ = current_call;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> end_;  // Lowered to the earliest task that has thrown.
  Mutex mutex_;                   // Guards error_, and lowering end_.
  std::exception_ptr error_;
};

class Pool {
 public:
  void Run(Job& job, unsigned helpers) {
    Offer offer{.job = &job, .seats = helpers};
    {
      const MutexLock lock(mutex_);
      StartThreads(helpers);
      offers_.push_back(&offer);
    }
    offered_.NotifyAll();
    job.Work(0);
    const MutexLock lock(mutex_);
    std::erase(offers_, &offer);
    while (offer.working > 0) left_.Wait(mutex_);
  }

 private:
  struct Offer {
    Job* job;
    unsigned seats;
    unsigned working = 0;
  };

  void StartThreads(unsigned wanted) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    try {
      for (; threads_ < wanted; ++threads_) std::thread([this] { Help(); }).detach();
    } catch (const std::system_error&) {
      // The caller does the work that missing threads would have done.
    }
  }

  [[noreturn]] void Help() {
    const MutexLock lock(mutex_);
    while (true) {
      while (offers_.empty()) offered_.Wait(mutex_);
      Offer& offer = *offers_.front();
      const unsigned worker = offer.seats--;
      if (offer.seats == 0) offers_.erase(offers_.begin());
      ++offer.working;
      Unlocked(mutex_, [&] { offer.job->Help(worker); });
      if (--offer.working == 0) left_.NotifyAll();
    }
  }

  Mutex mutex_;  // Also guards each Offer.
  Condition offered_;
  Condition left_;
  std::vector<Offer*> offers_ ABSL_GUARDED_BY(mutex_);
  unsigned threads_ ABSL_GUARDED_BY(mutex_) = 0;
};

unsigned CountCores() {
#ifdef CPU_COUNT
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
    return static_cast<unsigned>(CPU_COUNT(&allowed));
  }
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace

unsigned ThreadsOrAll(unsigned threads) {
  constexpr unsigned kMostThreads = 1024;
  static const unsigned cores = CountCores();
  return std::min(threads == 0 ? cores : threads, kMostThreads);
}

void ParallelFor(std::size_t count, unsigned threads,
                 absl::FunctionRef<void(std::size_t, unsigned)> task) {
  if (threads <= 1 || count <= 1) {
    for (std::size_t i = 0; i < count; ++i) task(i, 0);
    return;
  }
  // Never destroyed, since its threads wait in it until the process ends. A forked child has none
  // of the threads, so it gets a new pool.
  static Pool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { pool = new Pool(); });
    return new Pool();
  }();
  Job job(count, task);
  pool->Run(job, static_cast<unsigned>(std::min<std::size_t>(threads, count) - 1));
  job.RethrowError();
}

}  // namespace orrery::internal
