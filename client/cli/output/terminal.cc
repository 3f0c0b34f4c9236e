#include "output/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/format.h"

namespace orrery::cli {
namespace {

using internal::Cat;

std::atomic<bool> interrupted = false;

void Catch(int signal) {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = true; };
  sigaction(signal, &action, nullptr);
}

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void Report(const char* word, const char* style, const std::string& message) {
  std::cout.flush();
  std::cerr << (HasColor(STDERR_FILENO) ? Cat("\x1b[", style, "m", word, "\x1b[m") : word) << ' '
            << PrintableLines(message) << '\n';
}

}  // namespace

bool IsTerminal(int fd) { return isatty(fd) != 0 && Variable("TERM") != "dumb"; }
bool HasColor(int fd) { return IsTerminal(fd) && Variable("NO_COLOR").empty(); }

Size TerminalSize() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
    return {};
  return {size.ws_col, size.ws_row};
}

std::string Styled(std::string_view text, std::string_view style) {
  static const bool kColor = HasColor(STDOUT_FILENO);
  return kColor && !style.empty() ? Cat("\x1b[", style, "m", text, "\x1b[m") : std::string(text);
}

std::string Fitted(std::string_view text, int width, bool right) {
  if (width <= 0) return "";
  std::string fitted = internal::Printable(text);
  if (DisplayWidth(fitted) > static_cast<std::size_t>(width)) {
    std::size_t end = 0;
    for (std::size_t used = 0, length = 0;; end += length) {
      length = internal::CharacterLength(std::string_view(fitted).substr(end));
      if ((used += DisplayWidth(fitted.substr(end, length))) >= static_cast<std::size_t>(width) ||
          length == 0)
        break;
    }
    fitted.replace(end, std::string::npos, "…");
  }
  return fitted.insert(right ? 0 : fitted.size(),
                       width - std::min<std::size_t>(width, DisplayWidth(fitted)), ' ');
}

void Warn(const std::string& message) { Report("warning:", "1;33", message); }
void ReportError(const std::string& message) { Report("error:", "1;31", message); }

void CatchInterrupts() { Catch(SIGINT); }
bool Interrupted() { return interrupted; }
void ForgetInterrupt() { interrupted = false; }

Screen::Screen() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) Catch(signal);
  if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) {
    modes_ = modes;
    modes.c_lflag &= ~(ICANON | ECHO);
    modes.c_cc[VSUSP] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  }
  // Alternate screen; no cursor; no wrapping.
  std::cout << "\x1b[?1049h\x1b[?25l\x1b[?7l" << std::flush;
}

Screen::~Screen() {
  std::cout << "\x1b[?7h\x1b[?25h\x1b[?1049l" << std::flush;
  if (modes_.has_value()) tcsetattr(STDIN_FILENO, TCSAFLUSH, &*modes_);
}

void Screen::Show(const std::vector<std::string>& lines) {
  std::string frame;
  for (int row = 0, rows = TerminalSize().height; row < rows; ++row)
    frame += Cat("\x1b[", row + 1, "H\x1b[K", row < std::ssize(lines) ? lines[row] : "");
  std::cout << frame << std::flush;
}

Screen::Key Screen::Wait(std::chrono::milliseconds time) {
  pollfd input{modes_.has_value() ? STDIN_FILENO : -1, POLLIN};
  if (Interrupted() || poll(&input, 1, static_cast<int>(time.count())) <= 0)
    return Interrupted() ? Key::kQuit : Key::kNone;
  std::array<char, 16> bytes{};
  const std::string_view key(bytes.data(),
                             std::max<ssize_t>(0, read(STDIN_FILENO, bytes.data(), bytes.size())));
  if (key.empty() || key == "\x1b" || key.starts_with('q')) return Key::kQuit;
  if (key == "k" || key.ends_with('A')) return Key::kUp;
  return key == "j" || key.ends_with('B') ? Key::kDown : Key::kNone;
}

}  // namespace orrery::cli
