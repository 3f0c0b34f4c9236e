#include "shell/line_editor.h"

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "orrery/internal/text.h"
#include "output/format.h"
#include "output/terminal.h"

namespace orrery::cli {
namespace {

// Empty if there is nowhere to keep the history.
std::string HistoryPath() {
  if (const char* given = std::getenv("ORRERY_HISTORY")) return given;
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (state == nullptr && home == nullptr) return "";
  const auto directory =
      (state != nullptr ? state : std::filesystem::path(home) / ".local/state") / "orrery";
  std::error_code ignored;
  std::filesystem::create_directories(directory, ignored);
  return directory / "history";
}

// Saving the history changes the file's mode, so treat a device such as /dev/null as no history.
std::string UnlessSpecial(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored) ? "" : path;
}

void PrintInColumns(const std::vector<std::string>& words) {
  constexpr std::size_t kMostShown = 200;
  std::size_t width = 0;
  for (const std::string& word : words) width = std::max(width, DisplayWidth(word) + 2);
  const std::size_t across = std::max<std::size_t>(1, (TerminalSize().width - 1) / width);
  for (std::size_t i = 0; i < std::min(words.size(), kMostShown); ++i)
    std::cout << (i % across == 0 ? "\n" : "") << Fitted(words[i], static_cast<int>(width));
  std::cout << (words.size() > kMostShown ? "…\n" : "\n") << std::flush;
}

}  // namespace

LineEditor::LineEditor(Completer completer)
    : completer_(std::move(completer)),
      history_path_(UnlessSpecial(HistoryPath())),
      history_(history_init()) {
  constexpr int kEntries = 2000;
  // Statements are UTF-8, and in the C locale the editor would drop all but ASCII.
  std::setlocale(LC_CTYPE, "");
  if (MB_CUR_MAX == 1) std::setlocale(LC_CTYPE, "C.UTF-8");
  HistEvent event;
  ::history(history_, &event, H_SETSIZE, kEntries);
  ::history(history_, &event, H_SETUNIQUE, 1);
  ::history(history_, &event, H_LOAD, history_path_.c_str());
  editor_ = el_init("orrery", stdin, stdout, stderr);
  el_set(editor_, EL_CLIENTDATA, this);
  el_set(editor_, EL_EDITOR, "emacs");
  el_set(editor_, EL_SIGNAL, 1);
  el_set(editor_, EL_HIST, ::history, history_);
  el_set(
      editor_, EL_PROMPT, +[](EditLine* editor) { return Of(editor).prompt_.c_str(); });
  el_set(
      editor_, EL_ADDFN, "complete", "Complete a word",
      +[](EditLine* editor, int /*key*/) { return Of(editor).Complete(); });
  for (const auto& [key, action] : {std::pair("^I", "complete"),
                                    {"^R", "em-inc-search-prev"},
                                    {"^W", "ed-delete-prev-word"},
                                    {"\\e[3~", "ed-delete-next-char"}})
    el_set(editor_, EL_BIND, key, action, nullptr);
  el_source(editor_, nullptr);
}

LineEditor::~LineEditor() {
  el_end(editor_);
  history_end(history_);
}

LineEditor& LineEditor::Of(EditLine* editor) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

std::optional<std::string> LineEditor::Read(std::string prompt) {
  prompt_ = std::move(prompt);
  int size = 0;
  const char* text = el_gets(editor_, &size);
  if (text == nullptr || size <= 0) return std::nullopt;
  std::string line = text;
  if (line.ends_with('\n')) line.pop_back();
  return line;
}

void LineEditor::Remember(const std::string& entry) {
  HistEvent event;
  ::history(history_, &event, H_ENTER, entry.c_str());
  ::history(history_, &event, H_SAVE, history_path_.c_str());
}

unsigned char LineEditor::Complete() {
  const LineInfo& line = *el_line(editor_);
  const std::string before(line.buffer, line.cursor);
  // Treat the tab as indentation, as in pasted text.
  if (before.empty() || before.back() == '\t' || before.find_first_not_of(' ') == std::string::npos)
    return el_insertstr(editor_, "  "), CC_REFRESH;
  const auto [typed, words] = completer_(before);
  if (words.empty()) return CC_ERROR;
  std::string shared = words[0];
  for (const std::string& word : words)
    shared.erase(std::mismatch(shared.begin(), shared.end(), word.begin(), word.end()).first,
                 shared.end());
  while (!internal::IsUtf8(shared)) shared.pop_back();
  if (words.size() > 1 && shared.size() <= typed) {
    PrintInColumns(words);
    return CC_REDISPLAY;
  }
  const auto characters =
      std::count_if(before.end() - typed, before.end(), [](char c) { return (c & 0xC0) != 0x80; });
  el_deletestr(editor_, static_cast<int>(characters));
  el_insertstr(editor_, shared.c_str());
  return CC_REFRESH;
}

}  // namespace orrery::cli
