#pragma once

#include <histedit.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::cli {

// Reads lines from the terminal, with editing, history and completion.
class LineEditor {
 public:
  struct Completions {
    std::size_t typed = 0;  // How many bytes before the cursor a word would replace.
    std::vector<std::string> words;
  };
  using Completer = std::function<Completions(std::string_view before_cursor)>;

  explicit LineEditor(Completer completer);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  // Returns a line without its newline, or nothing at the end of input or on Ctrl-C.
  std::optional<std::string> Read(std::string prompt);

  void Remember(const std::string& entry);

 private:
  static LineEditor& Of(EditLine* editor);
  unsigned char Complete();

  Completer completer_;
  std::string history_path_;
  std::string prompt_;
  History* history_;
  EditLine* editor_;
};

}  // namespace orrery::cli
