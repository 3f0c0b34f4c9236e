#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"

#include "orrery/internal/page.h"
#include "orrery/internal/state_head.h"
#include "orrery/schema.h"

namespace orrery::internal {

// The latest events of one type, each with the stamp of its write. They are numbered from the first
// that was ever emitted. A copy shares their pages.
class EventQueue {
 public:
  // The events with the numbers from `begin` to before `end`.
  struct Range {
    std::uint64_t size() const { return end - begin; }

    std::uint64_t begin;
    std::uint64_t end;
  };

  // Events are added to a copy of the last page, once a view shares it. So pages are small.
  static constexpr std::uint64_t kRowsOfPage = 256;

  // `first` is the number that its first event will have.
  explicit EventQueue(LayoutPtr layout, std::uint64_t first = 0)
      : layout_(std::move(layout)), kept_{first, first}, origin_(first) {}

  Range kept() const { return kept_; }

  const std::byte* ValueOf(std::uint64_t number) const {
    return PagesOf(number).values.data() + RowOf(number) * layout_->size;
  }
  Stamp StampOfEvent(std::uint64_t number) const {
    return reinterpret_cast<const Stamp*>(PagesOf(number).stamps.data())[RowOf(number)];
  }
  // The number of the first kept event whose stamp is at least this, or else of the next.
  std::uint64_t FirstFrom(Stamp stamp) const;

  // Of the newest event that is no longer kept, or 0.
  Stamp horizon() const { return horizon_; }
  void set_horizon(Stamp horizon) { horizon_ = horizon; }

  // Copies the value. Stamps never fall. If it throws, the queue has the events that it had.
  void Append(const std::byte* value, Stamp stamp);
  // Takes back what was appended since `kept().end` was this. No copy may have been made since.
  void Truncate(std::uint64_t end) noexcept;
  // Forgets the events before this one.
  void ForgetBefore(std::uint64_t number) noexcept;

  // Gives it another layout. `convert(old, rows, capacity)` makes each page.
  void Convert(LayoutPtr layout,
               absl::FunctionRef<Page(const Page*, std::size_t, std::size_t)> convert);

  // Without their text.
  std::size_t bytes() const { return pages_.size() * BytesOfPages(); }
  // About how much of it a later copy no longer shares.
  std::size_t BytesApart(const EventQueue& newer) const;

  std::uint64_t keep = EventInfo().keep;
  std::uint64_t floor = 0;  // No system reads an event before this one.

 private:
  struct Pages {
    Page values;
    Page stamps;
  };

  const Pages& PagesOf(std::uint64_t number) const {
    return pages_[(number - origin_) / kRowsOfPage];
  }
  std::size_t RowOf(std::uint64_t number) const { return (number - origin_) % kRowsOfPage; }
  std::size_t RowsIn(std::size_t page) const {
    return std::min(kRowsOfPage, kept_.end - origin_ - page * kRowsOfPage);
  }
  std::size_t BytesOfPages() const { return kRowsOfPage * (layout_->size + sizeof(Stamp)); }

  LayoutPtr layout_;
  std::vector<Pages> pages_;
  Range kept_;
  std::uint64_t origin_;  // The number of the first page's first row.
  Stamp horizon_ = 0;
};

}  // namespace orrery::internal
