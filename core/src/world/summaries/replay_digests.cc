// The digests by which a replay is checked. Logs hold them, so they are part of the format, and
// docs/format.md defines them.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "orrery/internal/encoding.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/replay.h"
#include "world/engine.h"

namespace orrery::internal {
namespace {

template <class T>
std::uint64_t ChecksumOf(const T* values, std::size_t count, std::uint64_t seed) {
  return Checksum({reinterpret_cast<const char*>(values), count * sizeof(T)}, seed);
}

std::uint64_t Chain(std::uint64_t digest, std::uint64_t part) {
  return ChecksumOf(&part, 1, digest);
}

// Estimates of time, in nanoseconds.
constexpr std::size_t kCostOfVisit = 30;
constexpr std::size_t CostOfBytes(std::size_t bytes) { return kCostOfVisit + bytes / 4; }

// Hashes values field by field, so that neither padding nor a C++ struct's order of members affects
// the digest.
class ValueHasher {
 public:
  std::uint64_t OfValues(const Layout& layout, const std::byte* first, std::size_t rows,
                         std::uint64_t digest) {
    for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
      const FieldType type = layout.schema.fields[i].type;
      WithScalar(type.scalar, [&]<class T>() {
        digest = OfField<T>(type, first + layout.offsets[i], layout.size, rows, digest);
      });
    }
    return digest;
  }

  std::uint64_t OfBytes(const void* bytes, std::size_t size, std::uint64_t digest) {
    cost += CostOfBytes(size);
    return ChecksumOf(static_cast<const std::byte*>(bytes), size, digest);
  }

  std::size_t cost = 0;

 private:
  template <class T>
  std::uint64_t OfField(FieldType type, const std::byte* first, std::size_t stride,
                        std::size_t rows, std::uint64_t digest) {
    const std::size_t width = type.elements() * sizeof(T);
    if constexpr (!std::is_trivially_copyable_v<T>) {
      for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t at = 0; at < width; at += sizeof(T)) {
          const std::string_view text = LoadText(type.scalar, first + row * stride + at);
          digest = OfBytes(text.data(), text.size(), digest);
        }
      }
    } else if (type.elements() == 1) {
      digest = OfCells<T>(first, stride, rows, digest);
    } else {
      for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t done = 0; done < type.elements(); done += kPageRows) {
          digest = OfCells<T>(first + row * stride + done * sizeof(T), sizeof(T),
                              std::min<std::size_t>(kPageRows, type.elements() - done), digest);
        }
      }
    }
    return digest;
  }

  template <class T>
  std::uint64_t OfCells(const std::byte* first, std::size_t stride, std::size_t count,
                        std::uint64_t digest) {
    if (!std::is_floating_point_v<T> && stride == sizeof(T))
      return OfBytes(first, count * sizeof(T), digest);
    for (std::size_t i = 0; i < count; ++i) {
      T cell;
      std::memcpy(&cell, first + i * stride, sizeof(T));
      // Processors differ in which NaN they make.
      if constexpr (std::is_floating_point_v<T>)
        cell = std::isnan(cell) ? std::numeric_limits<T>::quiet_NaN() : cell;
      std::memcpy(cells_.data() + i * sizeof(T), &cell, sizeof(T));
    }
    cost += count;
    return OfBytes(cells_.data(), count * sizeof(T), digest);
  }

  std::array<std::byte, kPageRows * sizeof(std::uint64_t)> cells_;
};

std::size_t CostOfValues(const Layout& layout, std::size_t rows) {
  return rows * (CostOfBytes(layout.size) - kCostOfVisit + layout.offsets.size());
}

// The low bits of a page's digest hold its number of rows, which may fall without a write to the
// page.
constexpr std::uint64_t kRowBits = 2 * kPageRows - 1;

// Cuts a world into pieces of about a page, and calls `visit(key, cost, digest)` for each. A
// piece's key survives a save and a load, but the order of the calls doesn't. `cost` estimates the
// time of `digest()`.
template <class Visit>
void ForEachPiece(const State& state, ValueHasher& hasher, Visit visit) {
  for (const Cow<Archetype>& archetype : state.archetypes) {
    hasher.cost += kCostOfVisit;
    if (archetype->size == 0) continue;
    std::uint64_t key = Checksum(archetype->order);
    for (const PagedColumn& column : archetype->columns) {
      key = Chain(key, static_cast<std::uint64_t>(column.component));
      const bool is_indices = column.component == ComponentId::kNone;
      for (std::uint32_t n = 0; n < archetype->pages_in_use(); ++n) {
        const Page& page = column.pages[n];
        const std::uint32_t rows = archetype->RowsIn(n);
        const bool known = (page.digest() & kRowBits) == rows;
        const std::size_t cost = is_indices ? rows : CostOfValues(*column.layout, rows);
        hasher.cost += kCostOfVisit;
        visit(key + n, known ? 0 : cost, [&] {
          if (known) return page.digest();
          const std::uint64_t values =
              is_indices ? hasher.OfBytes(page.data(), std::size_t{rows} * column.stride, 0)
                         : hasher.OfValues(*column.layout, page.data(), rows, 0);
          page.set_digest((values & ~kRowBits) | rows);
          return page.digest();
        });
      }
    }
  }
  for (const auto& resource : state.resources) {
    const Layout& layout = *(*state.catalog)[resource.first].layout;
    visit(static_cast<std::uint64_t>(resource.first), CostOfValues(layout, 1),
          [&] { return hasher.OfValues(layout, resource.second.data(), 1, 0); });
  }
  for (const ComponentType* type : state.catalog->with_side_storage()) {
    hasher.cost += kCostOfVisit;
    if (!type->side()) continue;
    const SideTable& table = *state.SideTableOf(type->id);
    const std::uint64_t key = Chain(0, static_cast<std::uint64_t>(type->id));
    const std::size_t cost = table.size() * kCostOfVisit * (1 + type->layout->offsets.size()) +
                             CostOfValues(*type->layout, table.size());
    const std::uint32_t pieces =
        table.size() <= kPageRows ? 1 : (state.entities.slots() - 1) / kPageRows + 1;
    for (std::uint32_t n = 0; n < pieces && table.size() > 0; ++n) {
      visit(key + n, cost / pieces + (pieces > 1 ? kPageRows : 0), [&] {
        std::uint64_t sum = 0;
        const auto add = [&](std::uint32_t index) {
          hasher.cost += 1;
          if (table.Has(index)) sum += hasher.OfValues(*type->layout, table.Find(index), 1, index);
        };
        if (pieces == 1) table.ForEach(add);
        for (std::uint32_t i = 0; pieces > 1 && i < kPageRows; ++i) add(n * kPageRows + i);
        return sum;
      });
    }
  }
}

}  // namespace

std::uint64_t DigestCounters(const Reader& world) {
  const State& state = Engine::Of(world).state();
  const std::uint64_t counters[] = {state.progress.statements, state.progress.tick,
                                    state.entities.alive(),    state.entities.slots(),
                                    state.names.size(),        state.catalog->size()};
  return ChecksumOf(counters, std::size(counters), 0);
}

std::chrono::nanoseconds CostOfDigest(const Reader& world) {
  ValueHasher unused;
  std::size_t total = 0;
  ForEachPiece(
      Engine::Of(world).state(), unused,
      [&](std::uint64_t /*key*/, std::size_t cost, const auto& /*digest*/) { total += cost; });
  return std::chrono::nanoseconds(total);
}

ContentDigest DigestContents(const Reader& world, ContentSlice slice) {
  const State& state = Engine::Of(world).state();
  // End the ownership epoch, so that the next write to each page clears its cached digest.
  state.epoch.End();
  ValueHasher hasher;
  std::uint64_t sum = state.names.digest();
  ForEachPiece(state, hasher, [&](std::uint64_t key, std::size_t /*cost*/, const auto& digest) {
    if (key % slice.count == slice.index) sum += Chain(key, digest());
  });
  return {sum, std::chrono::nanoseconds(10 * kCostOfVisit + hasher.cost)};
}

}  // namespace orrery::internal
