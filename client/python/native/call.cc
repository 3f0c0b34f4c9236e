#include "call.h"

#include <unistd.h>

#include <utility>

#include "orrery/internal/interrupt.h"

namespace orrery::python {
namespace {

constexpr auto kBetweenHeeds = std::chrono::milliseconds(50);

constinit thread_local Call* innermost = nullptr;

// At exit, Python ends a daemon thread by unwinding it from wherever it takes the GIL. The frames
// above can't be unwound without the GIL, so the thread waits here for the process to end.
template <class F>
auto UnlessExiting(F python) {
  try {
    return python();
  } catch (...) {
    while (true) pause();
  }
}

void TakeGil(PyThreadState* state) {
  UnlessExiting([&] { PyEval_RestoreThread(state); });
}

}  // namespace

void CallPython(py::handle function, py::handle argument) {
  const auto result = py::reinterpret_steal<py::object>(UnlessExiting(
      [&] { return PyObject_CallFunctionObjArgs(function.ptr(), argument.ptr(), nullptr); }));
  if (!result) throw py::error_already_set();
}

Call::Call(std::optional<double> timeout, py::object heed)
    : heed_(std::move(heed)), next_heed_(Stop::Clock::now() + kBetweenHeeds) {
  constexpr double kForEver = 1e9;
  if (timeout.has_value() && !(*timeout >= 0))
    internal::Fail(Reason::kInvalidValue, "a timeout must be 0 or more seconds");
  if (timeout.value_or(kForEver) < kForEver) {
    stop_ = Stop::After(
        std::chrono::duration_cast<Stop::Clock::duration>(std::chrono::duration<double>(*timeout)));
  }
  stop_.cancelled = [this] { return std::this_thread::get_id() == thread_ && Heed(); };
}

Call& Call::Current() { return *innermost; }

bool Call::Heed() {
  if (raised_ == nullptr && Stop::Clock::now() >= next_heed_) {
    WithGil([&] {
      if (UnlessExiting(PyErr_CheckSignals) != 0) throw py::error_already_set();
      if (!heed_.is_none()) CallPython(heed_);
    });
    next_heed_ = Stop::Clock::now() + kBetweenHeeds;
  }
  return raised_ != nullptr;
}

void Call::Check() {
  const internal::Interrupt interrupt(stop_);
  internal::CheckInterrupt();
}

std::optional<std::string> Call::WithGil(absl::FunctionRef<void()> code) {
  const internal::Uninterrupted inner_calls_have_their_own;
  std::optional<std::string> failure;
  TakeGil(state_);
  try {
    code();
  } catch (const std::exception& error) {
    failure = error.what();
    failure->resize(std::min(failure->size(), failure->find("\n\nAt:")));
    if (raised_ == nullptr) raised_ = std::current_exception();
  }
  state_ = PyEval_SaveThread();
  return failure;
}

void Call::WithoutGil(absl::FunctionRef<void()> work) {
  Call* const outer = std::exchange(innermost, this);
  state_ = PyEval_SaveThread();
  const absl::Status status = internal::CatchAnything(work);
  TakeGil(state_);
  innermost = outer;
  if (raised_ != nullptr) std::rethrow_exception(std::exchange(raised_, nullptr));
  OrThrow(status);
}

}  // namespace orrery::python
