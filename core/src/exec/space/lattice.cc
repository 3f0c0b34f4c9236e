#include "exec/space/lattice.h"

#include <algorithm>
#include <numeric>

namespace orrery::internal {
namespace {

// Up to this magnitude, the difference of two integers is exact in an f32.
constexpr double kLargest = 1 << 22;

constexpr std::uint32_t kCrowd = 64;

bool IsWhole(double value) {
  return std::abs(value) <= kLargest &&
         value == static_cast<double>(static_cast<std::int32_t>(value));
}

class LatticeFinder final : public Finder {
 public:
  LatticeFinder(const JoinPlan& plan, std::shared_ptr<const Lattice> lattice)
      : lattice_(std::move(lattice)) {
    for (const JoinPlan::Key& key : plan.keys) keys_.push_back(key.outer.get());
  }

  bool Find(const Request& request, Evaluator& evaluator, Visitor visit) const override {
    std::vector<std::uint32_t> cells(request.owners.count);
    if (!TryRows([&] {
          lattice_->Address(keys_, request.owners, request.wanted, evaluator, cells.data());
        }))
      return false;
    for (std::uint32_t owner = 0; owner < cells.size(); ++owner) {
      if (request.wanted[owner] != 0 && cells[owner] != Lattice::kNoCell)
        visit(owner, lattice_->RowsAt(cells[owner]), false);
    }
    return true;
  }

 private:
  const std::shared_ptr<const Lattice> lattice_;
  std::vector<const Node*> keys_;
};

}  // namespace

std::shared_ptr<const Lattice> Lattice::Of(const Coordinates& coordinates, Evaluator& evaluator) {
  return coordinates.EntryFor("lattice", evaluator)->GetOrBuild<Lattice>([&] {
    auto lattice = std::make_shared<Lattice>();
    if (!lattice->Measure(coordinates, evaluator)) return std::shared_ptr<Lattice>();
    lattice->Fill(coordinates, evaluator);
    return lattice;
  });
}

bool Lattice::Measure(const Coordinates& coordinates, Evaluator& evaluator) {
  const std::size_t rows = RowsIn(coordinates.pieces);
  // For each axis, the first row at which the coordinate changes.
  std::array<std::size_t, kMostAxes> first_change = {rows, rows, rows};
  for (std::size_t a = 0; a < coordinates.axes.size(); ++a) {
    double low = kLargest;
    double high = -kLargest;
    bool whole = true;
    std::size_t row = 0;
    for (auto piece = coordinates.pieces.begin(); whole && piece != coordinates.pieces.end();
         ++piece) {
      ForEachSlice(*piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
        ForEachNumber(*coordinates.axes[a], slice, nullptr, evaluator,
                      [&](std::size_t i, double value) {
                        if (std::isnan(value)) return;
                        whole &= IsWhole(value);
                        low = std::min(low, value);
                        high = std::max(high, value);
                        if (low != high) first_change[a] = std::min(first_change[a], row + i);
                      });
        row += slice.count;
      });
    }
    Axis& axis = axes_[a];
    if ((axis.ring = std::isfinite(coordinates.periods[a]))) {
      low = 0;
      high = coordinates.periods[a] - 1;
    }
    if (!whole || !IsWhole(high) || low > high) return false;
    axis.origin = static_cast<std::int64_t>(low);
    axis.extent = static_cast<std::int64_t>(high - low) + 1;
    if ((volume_ *= axis.extent) > std::min<std::size_t>(8 * rows + 1024, kNoCell / 2))
      return false;
  }
  // Give the fastest-changing axis the smallest stride, so that rows that were spawned line by line
  // have ascending addresses.
  std::array<std::size_t, kMostAxes> order = {0, 1, 2};
  std::ranges::stable_sort(order, {}, [&](std::size_t a) { return first_change[a]; });
  std::int64_t stride = 1;
  for (const std::size_t a : order)
    axes_[a].stride = std::exchange(stride, stride * axes_[a].extent);
  return true;
}

void Lattice::Fill(const Coordinates& coordinates, Evaluator& evaluator) {
  const std::size_t rows = RowsIn(coordinates.pieces);
  memory_.Add((2 * rows + volume_) * sizeof(std::uint32_t));
  cells_.resize(rows);
  std::uint32_t* next = cells_.data();
  for (const Piece& piece : coordinates.pieces) {
    ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
      Address(coordinates.axes, slice, nullptr, evaluator, std::exchange(next, next + slice.count));
    });
  }
  Spend(8 * (rows + volume_));
  bool regular = rows == volume_;
  for (std::size_t row = 0; row < rows && regular; ++row) regular = cells_[row] == row;
  if (regular) return std::swap(rows_, cells_);
  starts_.resize(volume_ + 2);
  for (const std::uint32_t cell : cells_) {
    if (cell != kNoCell) crowded_ |= ++starts_[cell + 2] > kCrowd;
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(starts_.back());
  for (std::uint32_t row = 0; row < rows; ++row) {
    if (cells_[row] != kNoCell) rows_[starts_[cells_[row] + 1]++] = row;
  }
}

void Lattice::Address(std::span<const Node* const> nodes, const Slice& slice, const Flag* active,
                      Evaluator& evaluator, std::uint32_t* cells) const {
  std::fill_n(cells, slice.count, 0);
  for (std::size_t a = 0; a < nodes.size(); ++a) {
    ForEachNumber(
        *nodes[a], slice, active, evaluator, [cells, axis = axes_[a]](std::size_t i, double value) {
          const std::int64_t along =
              IsWhole(value) ? static_cast<std::int64_t>(value) - axis.origin : -1;
          const bool inside = cells[i] != kNoCell && along >= 0 && along < axis.extent;
          cells[i] = inside ? cells[i] + static_cast<std::uint32_t>(along * axis.stride) : kNoCell;
        });
  }
}

std::unique_ptr<Finder> MakeLatticeFinder(const JoinPlan& plan, const std::vector<Piece>& pieces,
                                          Evaluator& evaluator) {
  const auto is_number = [](const JoinPlan::Key& key) { return IsNumber(key.inner->lane); };
  if (plan.keys.size() > kMostAxes || !std::ranges::all_of(plan.keys, is_number)) return nullptr;
  std::shared_ptr<const Lattice> lattice =
      Lattice::Of(Coordinates::OfKeys(plan, pieces), evaluator);
  return lattice == nullptr ? nullptr : std::make_unique<LatticeFinder>(plan, std::move(lattice));
}

}  // namespace orrery::internal
