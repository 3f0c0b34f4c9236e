// The terminal, where there is one.

#pragma once

#include <termios.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::cli {

// Whether a descriptor is a terminal that can move its cursor.
bool IsTerminal(int fd);
// Whether the descriptor is such a terminal, and NO_COLOR is not set.
bool HasColor(int fd);

struct Size {
  int width = 80;
  int height = 24;
};
// The size of standard output's terminal, or 80 by 24 if it is unknown.
Size TerminalSize();

// With an SGR style such as "1" or "38;5;34", if standard output has colour.
std::string Styled(std::string_view text, std::string_view style);

// Printable text, cut or padded to `width` columns.
std::string Fitted(std::string_view text, int width, bool right = false);

// These write to standard error.
void Warn(const std::string& message);
void ReportError(const std::string& message);

// After CatchInterrupts, Ctrl-C doesn't end the program. It interrupts a read, and makes
// Interrupted return true.
void CatchInterrupts();
bool Interrupted();
void ForgetInterrupt();

// The whole terminal, for a live view. The terminal is restored afterwards, even on Ctrl-C or
// SIGTERM.
class Screen {
 public:
  enum class Key { kNone, kQuit, kUp, kDown };

  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  // The lines must fit the terminal.
  void Show(const std::vector<std::string>& lines);

  // Returns early if a key is pressed.
  Key Wait(std::chrono::milliseconds time);

 private:
  std::optional<termios> modes_;  // The original modes of standard input.
};

}  // namespace orrery::cli
