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

  // Pages are small, because an append copies the last page whenever a view shares it.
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
  // The number of the first kept event whose stamp is at least `stamp`, or kept().end if there is
  // none.
  std::uint64_t FirstFrom(Stamp stamp) const;

  // The stamp of the newest event that is no longer kept, or 0.
  Stamp horizon() const { return horizon_; }
  void set_horizon(Stamp horizon) { horizon_ = horizon; }

  // Copies the value. Stamps must not decrease. If it throws, the queue's events are unchanged.
  void Append(const std::byte* value, Stamp stamp);
  // Removes the events from number `end` on. The queue must not have been copied since they were
  // appended.
  void Truncate(std::uint64_t end) noexcept;
  // Forgets the events before this one.
  void ForgetBefore(std::uint64_t number) noexcept;

  // Converts the events to another layout. `convert(old, rows, capacity)` makes each page.
  void Convert(LayoutPtr layout,
               absl::FunctionRef<Page(const Page*, std::size_t, std::size_t)> convert);

  // Excludes the heap memory of text fields.
  std::size_t bytes() const { return pages_.size() * BytesOfPages(); }
  // About how many of its bytes a later copy no longer shares.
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
