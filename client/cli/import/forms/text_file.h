#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::cli {

// Warnings that an import prints besides its result.
using Notes = std::vector<std::string>;

// A file as UTF-8 without a byte-order mark, any part of which can be read any number of times. A
// pipe, and a file in another encoding, are held in memory for that.
class TextFile {
 public:
  // The path `-` is standard input. If `encoding` is empty, it is detected from the bytes.
  TextFile(const std::string& path, const std::string& encoding, Notes& notes);
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;

  std::uint64_t size() const { return end_ - begin_; }
  // Returns fewer bytes at the end of the file.
  std::string Read(std::uint64_t offset, std::uint64_t bytes) const;

  // Fails if something has written to the file since it was opened.
  void ExpectUnchanged() const;

 private:
  struct Descriptor {
    ~Descriptor();
    int number;
  };

  bool IsUtf8() const;
  void Hold(std::string text);

  Descriptor file_;
  struct stat opened_ {};
  bool held_ = false;
  std::string text_;  // The contents, if they are held in memory.
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = 0;
};

// The line, from 1, that has this offset.
std::uint64_t LineAt(std::string_view text, std::size_t offset);

// Returns the offset of the line that is `count` lines after the line at `at`.
std::size_t SkipLines(std::string_view text, std::size_t at, std::uint64_t count);

// Quotes and shortens a cell's text for a message.
std::string Shown(std::string_view text);

}  // namespace orrery::cli
