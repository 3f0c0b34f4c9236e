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
// And neither NO_COLOR is set.
bool HasColor(int fd);

struct Size {
  int width = 80;
  int height = 24;
};
// Of standard output, or the usual one.
Size TerminalSize();

// With an SGR style such as "1" or "38;5;34", if standard output has colour.
std::string Styled(std::string_view text, std::string_view style);

// Printable text, cut or padded to so many columns.
std::string Fitted(std::string_view text, int width, bool right = false);

// These write to standard error.
void Warn(const std::string& message);
void ReportError(const std::string& message);

// From now on Ctrl-C doesn't end the program, but sets this, and interrupts a read.
void CatchInterrupts();
bool Interrupted();
void ForgetInterrupt();

// The whole terminal, for a live view. It is given back as it was, also on Ctrl-C or SIGTERM.
class Screen {
 public:
  enum class Key { kNone, kQuit, kUp, kDown };

  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  // They must fit.
  void Show(const std::vector<std::string>& lines);

  // Returns early for a key.
  Key Wait(std::chrono::milliseconds time);

 private:
  std::optional<termios> modes_;  // Of standard input, as they were.
};

}  // namespace orrery::cli
