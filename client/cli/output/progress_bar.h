#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace orrery::cli {

// Shows a transfer's progress on one line of standard error, if that is a terminal. The line is
// erased at the end.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Show(std::uint64_t bytes, double done);

 private:
  std::string label_;
  bool visible_;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace orrery::cli
