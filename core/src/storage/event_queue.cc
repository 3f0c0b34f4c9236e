#include "storage/event_queue.h"

#include <cstring>

#include "orrery/internal/interrupt.h"

namespace orrery::internal {

std::uint64_t EventQueue::FirstFrom(Stamp stamp) const {
  Range open = kept_;
  while (open.size() > 0) {
    const std::uint64_t middle = open.begin + open.size() / 2;
    open = StampOfEvent(middle) < stamp ? Range{middle + 1, open.end} : Range{open.begin, middle};
  }
  return open.begin;
}

void EventQueue::Append(const std::byte* value, Stamp stamp) {
  const std::size_t page = (kept_.end - origin_) / kRowsOfPage;
  const std::size_t row = RowOf(kept_.end);
  if (page == pages_.size() || !pages_[page].values.unique() || !pages_[page].stamps.unique()) {
    Pages fresh{row == 0 ? Page::ForRows(layout_, kRowsOfPage)
                         : pages_[page].values.Clone(layout_, row, kRowsOfPage),
                Page::ForBytes(kRowsOfPage * sizeof(Stamp), alignof(Stamp))};
    if (row > 0) std::memcpy(fresh.stamps.data(), pages_[page].stamps.data(), row * sizeof(Stamp));
    pages_.resize(page + 1);
    pages_[page] = std::move(fresh);
  }
  pages_[page].values.CopyIn(*layout_, row, value, 1);
  reinterpret_cast<Stamp*>(pages_[page].stamps.data())[row] = stamp;
  ++kept_.end;
}

void EventQueue::Truncate(std::uint64_t end) noexcept {
  while (kept_.end > end) {
    --kept_.end;
    pages_[(kept_.end - origin_) / kRowsOfPage].values.Pop(*layout_, RowOf(kept_.end));
  }
  while (pages_.size() * kRowsOfPage >= end - origin_ + kRowsOfPage) pages_.pop_back();
}

void EventQueue::ForgetBefore(std::uint64_t number) noexcept {
  if (number <= kept_.begin) return;
  horizon_ = std::max(horizon_, StampOfEvent(number - 1));
  kept_.begin = number;
  const std::size_t unused = (number - origin_) / kRowsOfPage;
  pages_.erase(pages_.begin(), pages_.begin() + static_cast<std::ptrdiff_t>(unused));
  origin_ += unused * kRowsOfPage;
}

void EventQueue::Convert(LayoutPtr layout,
                         absl::FunctionRef<Page(const Page*, std::size_t, std::size_t)> convert) {
  // The first page may begin with forgotten events, which a loaded world lacks. Copy only the kept
  // events, so that the forgotten ones can't make the conversion fail.
  EventQueue fresh(layout_, kept_.begin);
  for (std::uint64_t number = kept_.begin; number < kept_.end; ++number) {
    Spend(16 + layout_->size / 8);
    fresh.Append(ValueOf(number), StampOfEvent(number));
  }
  for (std::size_t page = 0; page < fresh.pages_.size(); ++page)
    fresh.pages_[page].values =
        convert(&fresh.pages_[page].values, fresh.RowsIn(page), kRowsOfPage);
  pages_ = std::move(fresh.pages_);
  origin_ = fresh.origin_;
  layout_ = std::move(layout);
}

std::size_t EventQueue::BytesApart(const EventQueue& newer) const {
  if (&newer == this) return 0;
  const std::size_t forgotten = (std::max(newer.origin_, origin_) - origin_) / kRowsOfPage;
  std::size_t bytes = pages_.size() * sizeof(Pages);
  for (std::size_t page = 0; page < pages_.size(); ++page) {
    if (page == forgotten) page = pages_.size() - 1;
    bytes += BytesOfPages() + pages_[page].values.TextBytes();
  }
  return bytes;
}

}  // namespace orrery::internal
