// Reads components as packed columns, by field name: the form in which they cross the wire.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"

#include "orrery/changes.h"
#include "orrery/filter.h"
#include "orrery/table.h"

namespace orrery {

class Batch;
class Reader;

namespace internal {

// About how many bytes of rows go into one chunk, part or message.
inline constexpr std::size_t kChunkBytes = 256 << 10;

struct Projection {
  ComponentKey key;
  // The fields to read; all if unset. Each must exist with this type, or as a wider number whose
  // values fit.
  std::optional<std::vector<Field>> fields = {};
  bool optional = false;
  bool for_update = false;    // Refused for a type that has a ref.
  bool each_isotope = false;  // For ReadEntity: stands for all the isotopes that the entity has.
};

struct ScanSpec {
  Filter filter;
  std::vector<Projection> components;
};

struct ComponentRows {
  ComponentId id = ComponentId::kNone;  // kNone if the world has no such type.
  std::string name;
  std::uint32_t version = 0;
  std::vector<Column> columns;
  std::string absent;  // One byte per row: 1 if the entity lacks it. Empty if none does.

  bool Has(std::size_t row) const { return absent.empty() || absent[row] == 0; }
  Record RecordAt(std::size_t row) const;
};

struct RowChunk {
  std::vector<Entity> entities;
  std::vector<ComponentRows> components;  // One for each projection.
};

using ChunkSink = absl::FunctionRef<void(RowChunk&)>;

// These fail by throwing.
ComponentChanges ReadChanges(const Reader& world, const ComponentKey& key, std::uint64_t since);

// Reports the errors of a query that don't depend on the rows, without running it.
void CheckQuery(const Reader& world, std::string_view statements, const Parameters& parameters);

// Passes at least one chunk to `sink`. Returns a digest of all that it read if `digest`, else 0.
std::uint64_t Scan(const Reader& world, const ScanSpec& spec, bool digest, ChunkSink sink);

// One row. Without projections, it has every component that the entity has.
RowChunk ReadEntity(const Reader& world, Entity entity,
                    std::optional<std::span<const Projection>> components);

ComponentRows ReadResource(const Reader& world, const Projection& resource);

// For Each by id: calls `fn` for each row of a chunk, and adds a Set to `changes` for each record
// that `fn` changes.
using RecordVisitor = std::function<void(Entity, std::span<Record>)>;
ScanSpec RecordScan(const Filter& filter, const std::vector<ComponentId>& ids);
void VisitRecords(const RowChunk& chunk, const RecordVisitor& fn, Batch& changes);

}  // namespace internal
}  // namespace orrery
