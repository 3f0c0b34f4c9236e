#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "orrery/table.h"
#include "syntax/source.h"

namespace orrery::internal {

// Each is listed in docs/language.md.
namespace warning {
inline constexpr const char* kWriteCoversAll = "WRITE_COVERS_ALL";
inline constexpr const char* kDrawForEachRow = "DRAW_FOR_EACH_ROW";
}  // namespace warning

// The warnings of one statement: each once, and only the first few.
class Warnings {
 public:
  void Add(const char* code, const std::string& message, const Source& source, Span span) {
    if (list_.size() == kMost) return;
    Add({code, MessageOf(source.Pointing(span, MakeError(Reason::kInvalidStatement, message)))});
  }
  void Add(Warning warning) {
    if (list_.size() < kMost && std::ranges::count(list_, warning) == 0)
      list_.push_back(std::move(warning));
  }

  const std::vector<Warning>& list() const { return list_; }

 private:
  static constexpr std::size_t kMost = 10;

  std::vector<Warning> list_;
};

}  // namespace orrery::internal
