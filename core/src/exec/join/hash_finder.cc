#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "eval/random.h"
#include "exec/join/finder.h"

namespace orrery::internal {
namespace {

// The hash of a row with a null or a NaN, which equals nothing.
constexpr std::uint64_t kNoHash = 0;

// An i64 and a u64 that are equal have the same bits.
template <class T>
std::uint64_t BitsOf(T value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return std::hash<std::string_view>()(value);
  } else if constexpr (std::is_same_v<T, Entity>) {
    return value.bits();
  } else if constexpr (std::is_same_v<T, CalendarDate>) {
    return static_cast<std::uint64_t>(value.days());
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<std::uint64_t>(value + 0.0);
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

class HashFinder final : public Finder {
 public:
  HashFinder(const JoinPlan& plan, const std::vector<Piece>& pieces, Evaluator& evaluator)
      : keys_(plan.keys) {
    std::size_t count = 0;
    for (const Piece& piece : pieces) count += piece.count();
    memory_.Add(count * 28);
    std::vector<std::uint64_t> hashes(count);
    std::uint64_t* next = hashes.data();
    for (const Piece& piece : pieces) {
      ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
        Hash(&JoinPlan::Key::inner, slice, nullptr, evaluator,
             std::exchange(next, next + slice.count));
      });
    }
    mask_ = std::bit_ceil(count + 1) - 1;
    starts_.resize(mask_ + 3);
    for (const std::uint64_t hash : hashes)
      starts_[(hash >> 1 & mask_) + 2] += hash != kNoHash ? 1 : 0;
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    rows_.resize(starts_.back());
    for (std::uint32_t row = 0; row < count; ++row) {
      if (hashes[row] != kNoHash) rows_[starts_[(hashes[row] >> 1 & mask_) + 1]++] = row;
    }
    // Sort each bucket by hash, so that one key's rows are contiguous even if a rare key shares a
    // common key's bucket.
    const auto before = [&](std::uint32_t a, std::uint32_t b) {
      return std::pair(hashes[a], a) < std::pair(hashes[b], b);
    };
    for (std::size_t bucket = 0; bucket <= mask_; ++bucket) {
      const auto first = rows_.begin() + starts_[bucket];
      const auto end = rows_.begin() + starts_[bucket + 1];
      if (!std::is_sorted(first, end, before)) std::sort(first, end, before);
    }
    hashes_.reserve(rows_.size());
    for (const std::uint32_t row : rows_) hashes_.push_back(hashes[row]);
  }

  bool Find(const Request& request, Evaluator& evaluator, Visitor visit) const override {
    std::vector<std::uint64_t> hashes(request.owners.count);
    if (!TryRows([&] {
          Hash(&JoinPlan::Key::outer, request.owners, request.wanted, evaluator, hashes.data());
        }))
      return false;
    for (std::uint32_t owner = 0; owner < hashes.size(); ++owner) {
      if (request.wanted[owner] == 0) continue;
      const std::size_t bucket = hashes[owner] >> 1 & mask_;
      const auto [first, end] = std::equal_range(
          hashes_.begin() + starts_[bucket], hashes_.begin() + starts_[bucket + 1], hashes[owner]);
      visit(owner, std::span(rows_).subspan(first - hashes_.begin(), end - first), false);
    }
    return true;
  }

 private:
  void Hash(NodePtr JoinPlan::Key::*side, const Slice& slice, const Flag* active,
            Evaluator& evaluator, std::uint64_t* hashes) const {
    std::fill_n(hashes, slice.count, 1);
    for (const JoinPlan::Key& key : keys_) {
      const Vec values = evaluator.Evaluate(*(key.*side), slice, active);
      WithLane((key.*side)->lane, [&]<class T>() {
        for (std::size_t i = 0; i < slice.count; ++i) {
          const T value = values.as<T>()[i];
          bool unequal =
              hashes[i] == kNoHash || values.IsNull(i) || (active != nullptr && active[i] == 0);
          if constexpr (std::is_floating_point_v<T>) unequal |= std::isnan(value);
          if constexpr (std::is_same_v<T, std::string_view>) Spend(value.size() / 8);
          hashes[i] = unequal ? kNoHash : Derive(hashes[i], BitsOf(value)) | 1;
        }
      });
    }
  }

  const std::vector<JoinPlan::Key>& keys_;
  MemoryCharge memory_;
  std::size_t mask_ = 0;
  std::vector<std::uint32_t> starts_;  // Where each bucket starts in rows_ and hashes_.
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint64_t> hashes_;
};

}  // namespace

std::unique_ptr<Finder> MakeHashFinder(const JoinPlan& plan, const std::vector<Piece>& pieces,
                                       Evaluator& evaluator) {
  return std::make_unique<HashFinder>(plan, pieces, evaluator);
}

bool TryRows(absl::FunctionRef<void()> work) {
  const absl::Status status = Catch(work);
  if (ReasonOf(status) == Reason::kArithmetic || ReasonOf(status) == Reason::kInvalidValue)
    return false;
  OrThrow(status);
  return true;
}

}  // namespace orrery::internal
