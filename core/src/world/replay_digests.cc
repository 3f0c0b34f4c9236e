// The digests by which a replay is checked. Logs hold them, so they are part of the format, and
// docs/format.md defines them.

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

// Parts whose order in memory a load doesn't keep are added up.
class ContentHasher {
 public:
  explicit ContentHasher(const State& state) : state_(state) {}

  ContentDigest Run() {
    std::uint64_t sum = state_.names.digest();
    for (const Cow<Archetype>& archetype : state_.archetypes) {
      cost_ += kCostOfVisit;
      if (archetype->size > 0) sum += OfArchetype(*archetype);
    }
    for (const auto& [id, value] : state_.resources)
      sum +=
          OfValues(*(*state_.catalog)[id].layout, value.data(), 1, static_cast<std::uint64_t>(id));
    for (const ComponentType* type : state_.catalog->annexed()) {
      cost_ += kCostOfVisit;
      if (type->side()) sum += OfSideTable(*type);
    }
    return {sum, std::chrono::nanoseconds(cost_)};
  }

 private:
  // In nanoseconds.
  static constexpr std::size_t kCostOfVisit = 30;
  static constexpr std::size_t kBytesInOne = 4;

  std::uint64_t OfArchetype(const Archetype& archetype) {
    std::uint64_t digest = Checksum(archetype.order);
    for (const PagedColumn& column : archetype.columns) {
      for (std::uint32_t page = 0; page < archetype.pages_in_use(); ++page)
        digest = Chain(digest, OfPage(column, column.pages[page], archetype.RowsIn(page)));
    }
    return digest;
  }

  // The low bits have the number of rows, which may fall without a write to the page.
  std::uint64_t OfPage(const PagedColumn& column, const Page& page, std::uint32_t rows) {
    constexpr std::uint64_t kRowBits = 2 * kPageRows - 1;
    cost_ += kCostOfVisit;
    if (const std::uint64_t known = page.digest(); (known & kRowBits) == rows) return known;
    const std::uint64_t values = column.component == ComponentId::kNone
                                     ? OfBytes(page.data(), std::size_t{rows} * column.stride, 0)
                                     : OfValues(*column.layout, page.data(), rows, 0);
    const std::uint64_t digest = (values & ~kRowBits) | rows;
    page.set_digest(digest);
    return digest;
  }

  std::uint64_t OfSideTable(const ComponentType& type) {
    const SideTable& table = *state_.SideOf(type.id);
    std::uint64_t sum = 0;
    table.ForEach([&](std::uint32_t index) {
      cost_ += kCostOfVisit;
      sum += OfValues(*type.layout, table.Find(index), 1,
                      Chain(static_cast<std::uint64_t>(type.id), index));
    });
    return sum;
  }

  // Field by field, so that neither padding nor a C++ struct's order of members shows.
  std::uint64_t OfValues(const Layout& layout, const std::byte* first, std::size_t rows,
                         std::uint64_t digest) {
    for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
      const FieldType type = layout.schema.fields[i].type;
      WithScalar(type.scalar, [&]<class T>() {
        for (std::size_t element = 0; element < type.elements(); ++element)
          digest = OfCells<T>(type.scalar, first + layout.offsets[i] + element * sizeof(T),
                              layout.size, rows, digest);
      });
    }
    return digest;
  }

  template <class T>
  std::uint64_t OfCells(ScalarType scalar, const std::byte* first, std::size_t stride,
                        std::size_t rows, std::uint64_t digest) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      for (std::size_t row = 0; row < rows; ++row) {
        T cell;
        std::memcpy(&cell, first + row * stride, sizeof(T));
        // Processors differ in which NaN they make.
        if constexpr (std::is_floating_point_v<T>)
          cell = std::isnan(cell) ? std::numeric_limits<T>::quiet_NaN() : cell;
        std::memcpy(cells_.data() + row * sizeof(T), &cell, sizeof(T));
      }
      return OfBytes(cells_.data(), rows * sizeof(T), digest);
    } else {
      for (std::size_t row = 0; row < rows; ++row) {
        const std::string_view text = LoadText(scalar, first + row * stride);
        digest = OfBytes(reinterpret_cast<const std::byte*>(text.data()), text.size(), digest);
      }
      return digest;
    }
  }

  std::uint64_t OfBytes(const std::byte* bytes, std::size_t size, std::uint64_t digest) {
    cost_ += kCostOfVisit + size / kBytesInOne;
    return ChecksumOf(bytes, size, digest);
  }

  const State& state_;
  std::size_t cost_ = 10 * kCostOfVisit;
  std::array<std::byte, kPageRows * sizeof(std::uint64_t)> cells_;
};

}  // namespace

std::uint64_t DigestCounters(const Reader& world) {
  const State& state = Engine::Of(world).state();
  const std::uint64_t counters[] = {state.progress.statements, state.progress.tick,
                                    state.entities.alive(),    state.entities.slots(),
                                    state.names.size(),        state.catalog->size()};
  return ChecksumOf(counters, std::size(counters), 0);
}

ContentDigest DigestContents(const Reader& world) {
  return ContentHasher(Engine::Of(world).state()).Run();
}

}  // namespace orrery::internal
