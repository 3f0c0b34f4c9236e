#include "import/forms/sheet.h"

#include <algorithm>
#include <thread>

#include "orrery/internal/failure.h"
#include "orrery/limits.h"

namespace orrery::cli {

Sheet::Place Sheet::After(Place begin, std::string_view text) {
  const std::uint64_t lines = LineAt(text, text.size()) - 1;
  begin.offset += text.size();
  begin.line += lines;
  begin.column =
      lines == 0 ? begin.column + text.size() : text.size() - 1 - text.find_last_of("\r\n");
  return begin;
}

Sheet::Part Sheet::PartFrom(const Place& begin, std::size_t least) const {
  constexpr std::size_t kUsualRowBytes = 16 << 10;
  for (std::uint64_t wanted = least + kUsualRowBytes;; wanted *= 2) {
    std::string text = file_.Read(begin.offset, std::min(wanted, end_ - begin.offset));
    const bool last = begin.offset + text.size() == end_;
    std::uint64_t state = begin.state;
    const std::size_t size = Cut(text, least, last, state);
    if (size == std::string::npos && !last) continue;
    text.resize(std::min(size, text.size()));
    Place end = After(begin, text);
    end.state = state;
    return {std::move(text), begin, end};
  }
}

void Sheet::RenumberColumns(Rows& rows) {
  std::vector<std::size_t> numbers;
  for (const std::string& header : rows.headers) {
    const auto [found, fresh] = columns_.try_emplace(header, headers_.size());
    if (fresh) headers_.push_back(header);
    numbers.push_back(found->second);
  }
  for (std::size_t b = 0; !numbers.empty() && b < rows.blocks.size(); ++b) {
    std::vector<Cells> own = std::exchange(rows.blocks[b].columns, {});
    std::vector<Cells>& columns = rows.blocks[b].columns;
    for (std::size_t i = 0; i < own.size(); ++i) {
      columns.resize(std::max(columns.size(), numbers[i] + 1));
      columns[numbers[i]] = std::move(own[i]);
    }
  }
}

std::vector<Block> Sheet::ParseAll(std::span<const Part> parts, std::uint64_t& count) {
  std::vector<Rows> parsed(parts.size());
  InParallel(parts.size(), [&](std::size_t i) { parsed[i] = Parse(parts[i]); });
  std::vector<Block> blocks;
  for (Rows& rows : parsed) {
    RenumberColumns(rows);
    for (Block& block : rows.blocks) {
      block.first_row = std::exchange(count, count + block.lines.size());
      blocks.push_back(std::move(block));
    }
  }
  if (count > kMaxEntities)
    internal::Fail(Reason::kLimitExceeded, "a world can have at most ", kMaxEntities, " entities");
  return blocks;
}

bool Sheet::ReadStart(Take take) {
  constexpr std::size_t kStartBytes = 256 << 10;
  const Part part = PartFrom(begin_, kStartBytes);
  std::uint64_t count = 0;
  std::vector<Block> blocks = ParseAll({&part, 1}, count);
  take(blocks);
  return part.end.offset == end_;
}

void Sheet::Read(const Progress& progress, Take take) {
  // The order of rows in a world depends on this, so the number of cores must not decide it.
  constexpr std::size_t kPartBytes = 4 << 20;
  const std::size_t at_once = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  std::uint64_t count = 0;
  Place at = begin_;
  while (at.offset < end_) {
    std::vector<Part> parts;
    while (parts.size() < at_once && at.offset < end_)
      at = parts.emplace_back(PartFrom(at, kPartBytes)).end;
    std::vector<Block> blocks = ParseAll(parts, count);
    take(blocks);
    progress(static_cast<double>(at.offset) / static_cast<double>(end_));
  }
  file_.ExpectUnchanged();
  ExpectEnd(at);
}

}  // namespace orrery::cli
