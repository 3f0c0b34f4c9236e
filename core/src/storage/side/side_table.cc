#include "orrery/internal/side_table.h"

#include <vector>

#include "parallel/runs.h"
#include "storage/page_observer.h"

namespace orrery::internal {

SideTable::SideTable(LayoutPtr layout)
    : stride_(layout->size),
      packed_(layout->schema.options.storage == Storage::kSparse && stride_ > 0),
      layout_(std::move(layout)) {
  page_bits_ = PageBits(stride_, packed_);
  page_mask_ = (1U << page_bits_) - 1;
}

std::size_t SideTable::BytesApart(const SideTable& other) const {
  return internal::BytesApart(blocks_.pages(), other.blocks_.pages()) +
         owners_.BytesApart(other.owners_) +
         internal::BytesApart(pages_.pages(), other.pages_.pages());
}

std::uint64_t SideTable::BitsFrom(std::uint32_t first) const {
  const auto word = [&](std::uint32_t index) {
    const Block* block = BlockOf(index);
    return block == nullptr ? 0 : block->present[index % kBlockSlots / 64];
  };
  const std::uint32_t shift = first % 64;
  return shift == 0 ? word(first) : word(first) >> shift | word(first + 64) << (64 - shift);
}

std::uint64_t SideTable::HasEach(std::span<const std::uint32_t> indices) const {
  if (CountConsecutive(indices) == indices.size()) return BitsFrom(indices[0]);
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < indices.size(); ++i) bits |= std::uint64_t{Has(indices[i])} << i;
  return bits;
}

std::size_t SideTable::RunLength(std::span<const std::uint32_t> indices) const {
  const bool first_has = Has(indices[0]);
  if (!first_has || stride_ == 0) {
    std::size_t length = 1;
    while (length < indices.size() && Has(indices[length]) == first_has) ++length;
    return length;
  }
  const std::uint32_t place = packed_ ? WordOf(indices[0]) - 1 : indices[0];
  const std::uint32_t page_rows = 1U << page_bits_;
  indices = indices.first(std::min<std::size_t>(indices.size(), page_rows - place % page_rows));
  if (packed_) {
    const std::span<const std::uint32_t> owners = owners_.RestOfPage(place);
    return CountMatching(
        indices.first(std::min({indices.size(), owners.size(), std::size_t{size_ - place}})),
        [first = owners.data()](std::size_t i) { return first[i]; });
  }
  const std::size_t consecutive = CountConsecutive(indices);
  std::size_t length = 1;
  while (length < consecutive) {
    const int held = std::countr_one(BitsFrom(place + static_cast<std::uint32_t>(length)));
    length += held;
    if (held < 64) break;
  }
  return std::min(length, consecutive);
}

Page SideTable::RenewBlock(const Page& old) const {
  return CopyOrZero(old, stride_ == 0 ? sizeof(Block::present) : sizeof(Block), alignof(Block));
}

Page SideTable::RenewPage(const Page& old, PageObserver* observer) const {
  const std::size_t rows = std::size_t{1} << page_bits_;
  Page fresh = old ? old.Clone(layout_, rows, rows) : Page::ForRows(layout_, rows);
  if (!old) fresh.FillIn(*layout_, 0, Page::Blank(layout_).data(), rows);
  if (old && observer != nullptr) observer->OnPageCopied(old);
  return fresh;
}

void SideTable::Shrink() {
  std::vector<bool> used_blocks(blocks_.size());
  std::vector<bool> used_pages(pages_.size());
  ForEach([&](std::uint32_t index) {
    used_blocks[index / kBlockSlots] = true;
    if (stride_ > 0) used_pages[(packed_ ? WordOf(index) - 1 : index) >> page_bits_] = true;
  });
  blocks_.DropIf([&](std::size_t at) { return !used_blocks[at]; });
  pages_.DropIf([&](std::size_t at) { return !used_pages[at]; });
  owners_.Truncate(size_);
}

}  // namespace orrery::internal
