#include "import/forms/block.h"

#include <atomic>
#include <future>
#include <thread>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"

namespace orrery::cli {

void Block::MakeRoom(std::size_t column, const Cell& cell) {
  // Allow for base64 and escapes, which make a cell longer than its value.
  if (cell.text.size() > 4 * kMaxTextBytes) {
    internal::Fail(Reason::kLimitExceeded, "a cell of ", internal::FormatBytes(cell.text.size()),
                   " is longer than a value may be: ", Shown(cell.text));
  }
  if (column >= columns.size()) columns.resize(column + 1);
}

const Cells& Block::operator[](std::size_t column) const {
  static const Cells kNone;
  return column < columns.size() ? columns[column] : kNone;
}

Block& AddRow(std::vector<Block>& blocks, std::uint64_t line) {
  if (blocks.empty() || blocks.back().full()) blocks.emplace_back();
  blocks.back().lines.push_back(line);
  return blocks.back();
}

void RejectCell(std::uint64_t line, std::string_view header, std::string_view why) {
  internal::Fail(Reason::kInvalidValue, "line ", line, ", column ", Shown(header), ": ", why);
}

void InParallel(std::size_t count, absl::FunctionRef<void(std::size_t)> work) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<std::size_t> next = 0;
  const auto take = [&] {
    for (std::size_t i = 0; (i = next++) < count;) {
      try {
        work(i);
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  };
  {
    std::vector<std::future<void>> others;
    while (others.size() + 1 < std::min<std::size_t>(count, std::thread::hardware_concurrency()))
      others.push_back(std::async(std::launch::async, take));
    take();
  }
  for (const std::exception_ptr& error : errors) {
    if (error != nullptr) std::rethrow_exception(error);
  }
}

}  // namespace orrery::cli
