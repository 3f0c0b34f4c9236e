#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "import/forms/block.h"
#include "import/forms/text_file.h"

namespace orrery::cli {

// What the first line of an export has.
struct Preamble {
  std::string types;  // Statements.
  std::vector<std::string> systems;
  std::vector<std::string> resource_headers;
  Block resources;  // One row.
};

// Receives the fraction of some work that is done.
using Progress = std::function<void(double)>;

// The rows of a file, whatever its form. A Sheet stores no rows: each pass splits the file into
// parts of a few MB, and parses them in parallel. The file must outlive the Sheet.
class Sheet {
 public:
  virtual ~Sheet() = default;

  using Take = absl::FunctionRef<void(std::span<Block>)>;

  // Passes all blocks to `take` in order, several at a time.
  void Read(const Progress& progress, Take take);
  // Reads only the rows of the first few hundred KB. Returns whether that was the whole file.
  bool ReadStart(Take take);

  // If rows name their own columns, the headers are complete only after the first pass.
  const std::vector<std::string>& headers() const { return headers_; }
  std::uint64_t header_line() const { return header_line_; }
  bool is_json() const { return delimiter_ == 0; }
  char delimiter() const { return delimiter_; }
  const std::optional<Preamble>& preamble() const { return preamble_; }

 protected:
  // A place between two rows.
  struct Place {
    std::uint64_t offset = 0;
    std::uint64_t line = 1;
    std::uint64_t column = 0;  // The bytes before it in its line.
    std::uint64_t state = 0;   // What the format's parser must know about the preceding text.
  };
  struct Part {
    std::string text;
    Place begin;
    Place end;
  };
  struct Rows {
    std::vector<Block> blocks;
    std::vector<std::string> headers = {};  // Set if the rows name their own columns.
  };

  explicit Sheet(const TextFile& file) : file_(file), end_(file.size()) {}

  // Returns the size of the shortest prefix of `text` that is whole rows and at least `least`
  // bytes, or npos if there is none. Advances `state` only if there is such a prefix, or if `last`
  // says that the text ends the file.
  virtual std::size_t Cut(std::string_view text, std::size_t least, bool last,
                          std::uint64_t& state) const = 0;
  // It is called from many threads.
  virtual Rows Parse(const Part& part) const = 0;
  // Fails if the file can't end there.
  virtual void ExpectEnd(const Place& /*end*/) const {}

  Part PartFrom(const Place& begin, std::size_t least) const;
  // The place after a text that begins at `begin`.
  static Place After(Place begin, std::string_view text);

  const TextFile& file_;
  Place begin_;  // Where the rows begin.
  std::uint64_t end_;
  std::vector<std::string> headers_;
  std::uint64_t header_line_ = 1;
  char delimiter_ = 0;
  std::optional<Preamble> preamble_;

 private:
  void RenumberColumns(Rows& rows);
  // `count` is the number of rows so far, and is advanced.
  std::vector<Block> ParseAll(std::span<const Part> parts, std::uint64_t& count);

  absl::flat_hash_map<std::string, std::size_t> columns_;
};

}  // namespace orrery::cli
