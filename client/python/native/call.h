#pragma once

#include <exception>
#include <optional>
#include <thread>

#include "absl/functional/function_ref.h"

#include "module.h"
#include "orrery/internal/failure.h"
#include "orrery/stop.h"

namespace orrery::python {

// One call from Python, which runs without the GIL. It periodically retakes the GIL to run signal
// handlers and `heed`. An exception from either stops the work, and is raised once the work has
// unwound.
class Call {
 public:
  explicit Call(std::optional<double> timeout = {}, py::object heed = py::none());
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() = default;

  // The innermost Call that is inside Run on this thread.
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

  // Only `work` may call Check and WithGil, and only on its own thread. Check fails if the call
  // must stop.

  // Fails if it is time to stop.
  void Check();
  // Runs Python code. If the code raises, returns the exception as text, and Run raises it later.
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

// Calls a Python function of no or one argument. Use it whenever the core's frames are on the
// stack: if Python ends a daemon thread inside the function at exit, the thread blocks here instead
// of unwinding them.
void CallPython(py::handle function, py::handle argument = {});

}  // namespace orrery::python
