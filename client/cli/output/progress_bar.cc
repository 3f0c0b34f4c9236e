#include "output/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "orrery/internal/text.h"
#include "output/terminal.h"

namespace orrery::cli {
namespace {

constexpr char kWipeLine[] = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)), visible_(IsTerminal(STDERR_FILENO)) {}

ProgressBar::~ProgressBar() {
  if (visible_) std::cerr << kWipeLine << std::flush;
}

void ProgressBar::Show(std::uint64_t bytes, double done) {
  constexpr int kWidth = 30;
  const auto now = std::chrono::steady_clock::now();
  if (!visible_ || (now < next_ && done < 1)) return;
  next_ = now + std::chrono::milliseconds(100);
  const int percent = done > 0 ? static_cast<int>(std::min(done, 1.0) * 100) : 0;
  const int filled = percent * kWidth / 100;
  std::cerr << kWipeLine << label_ << " [" << std::string(filled, '#')
            << std::string(kWidth - filled, '.') << "] " << percent << "%  "
            << internal::FormatBytes(bytes) << std::flush;
}

}  // namespace orrery::cli
