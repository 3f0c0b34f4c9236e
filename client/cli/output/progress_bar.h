#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace orrery::cli {

// One line on standard error that shows how far a transfer is, if that is a terminal. It is wiped
// at the end.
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
