#pragma once

#include <exception>
#include <optional>
#include <thread>

#include "absl/functional/function_ref.h"

#include "module.h"
#include "orrery/internal/failure.h"
#include "orrery/stop.h"

namespace orrery::python {

// One call from Python, which works without the GIL. Now and then it takes the GIL back, to run
// signal handlers and `heed`. What those raise stops the work, and is raised once that has unwound.
class Call {
 public:
  explicit Call(std::optional<double> timeout = {}, py::object heed = py::none());
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() = default;

  // The innermost that is in Run on this thread.
  static Call& Current();

  const Stop& stop() const { return stop_; }

  template <class F>
  auto Run(F work) {
    if constexpr (std::is_void_v<std::invoke_result_t<F>>) {
      WithoutGil(work);
    } else {
      std::optional<std::invoke_result_t<F>> result;
      WithoutGil([&] { result.emplace(work()); });
      return *std::move(result);
    }
  }

  // These two are for `work`, on its own thread.

  // Fails if it is time to stop.
  void Check();
  // Runs Python code. If that raises, it gives the exception as text, and Run will raise it.
  std::optional<std::string> WithGil(absl::FunctionRef<void()> code);

 private:
  void WithoutGil(absl::FunctionRef<void()> work);
  bool Heed();

  const std::thread::id thread_ = std::this_thread::get_id();
  py::object heed_;
  Stop stop_;
  Stop::Clock::time_point next_heed_;
  PyThreadState* state_ = nullptr;
  std::exception_ptr raised_;
};

// Calls a Python function of no or one argument. Use it for any that runs under the core's frames:
// at exit, a daemon thread that Python ends inside the function stops here.
void CallPython(py::handle function, py::handle argument = {});

}  // namespace orrery::python
