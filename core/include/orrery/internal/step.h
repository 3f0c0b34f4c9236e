// What a Batch holds. The protocol's codec reads and builds these.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"

#include "orrery/internal/argument.h"
#include "orrery/internal/component_key.h"
#include "orrery/internal/page.h"
#include "orrery/internal/scan.h"
#include "orrery/table.h"

namespace orrery {

class Batch;
class Reader;

namespace internal {

namespace ast {
struct Script;
}

// The n-th entity that a batch spawns, from 1, has index n and generation 0.
constexpr bool IsPlaceholder(Entity entity) { return entity && entity.generation() == 0; }

enum class Op : std::uint8_t {
  kSpawn,
  kDestroy,
  kExchange,
  kSet,
  kSetName,
  kSetResource,
  kRegister,
  kExecute,
  kRearrange,  // All its rows at once.
  kCall,
  kEmit,
};

// One component's values for each row of a step.
struct StepValues {
  using Fields = decltype(Record::fields);

  ComponentKey key;
  // Structs of key.type, packed columns, or the fields of a single row. If there is no data,
  // kRegister requires the type to be exactly `declaration`.
  std::variant<std::monostate, Page, std::vector<Column>, Fields> data = {};
  std::optional<Schema> declaration = {};  // Creates the type if the world lacks it.
  std::uint32_t version = 0;               // If not 0, the type must have this version.
  // If set, the columns in a command's encoding. They are unpacked only when the step runs.
  std::string_view packed_columns = {};
  // For each column: if not null, borrowed numbers to use in place of the column's own data. Only
  // World::Apply accepts these.
  std::vector<const std::byte*> lent = {};
};

// One operation, done `rows` times.
struct Step {
  Op op;
  std::size_t rows = 0;
  absl::InlinedVector<Entity, 2> entities = {};  // One per row, if the operation has a target.
  std::vector<ComponentKey> removed = {};
  absl::InlinedVector<StepValues, 1> values = {};
  std::string text = {};  // Statements, a procedure, or one name per row, on separate lines.
  Parameters parameters = {};
  std::shared_ptr<const ast::Script> script = {};  // `text`, if it has been parsed.
  std::vector<Value> arguments = {};
};

// The names in a kSetName step, one per row.
std::vector<std::string_view> NamesOf(const Step& step);

// The digest of a scan's result, as a condition for a later write.
struct ReadDigest {
  ScanSpec spec;
  std::uint64_t revision = 0;
  std::uint64_t digest = 0;
};

struct Program {
  std::vector<Step> steps;
  std::optional<std::uint64_t> if_revision;
  std::optional<ReadDigest> if_unchanged;
  bool skip_dead = false;
  bool dry_run = false;
  bool omits_handles = false;  // Leaves the handles of Spawn steps out of the result.
  // The program is one Set for which IsSeries holds, and each row counts as a commit.
  bool series = false;
  std::string request_id;
  absl::Status misuse;  // The first fault found while building, which Apply reports.
};

// A Ref is passed as its entity.
template <class... Ts>
std::vector<Value> CallArguments(Ts&&... arguments) {
  std::vector<Value> values;
  values.reserve(sizeof...(Ts));
  (values.emplace_back(
       static_cast<std::conditional_t<
           std::is_convertible_v<Ts, Entity> && !std::is_convertible_v<Ts, Value>, Entity, Ts &&>>(
           arguments)),
   ...);
  return values;
}

Program& ProgramOf(Batch& batch);
const Program& ProgramOf(const Batch& batch);

// Batches of one step, for the calls that Batch doesn't offer.
Batch RegisterBatch(const Layout& type);
Batch RegisterBatch(const Schema& schema);

// Prefetches the rows of entities that the next batches will write, so that cache misses overlap.
void Prefetch(const Reader& world, std::span<const Entity> entities);

// Whether a Set of many rows has the same effect as one commit per row, apart from the revision: it
// only overwrites values, and no hook or listener sees them. Also prefetches those values.
bool IsSeries(const Reader& world, const Step& set);

// Parses the statements ahead of Apply. If a world is given, scripts that it ran lately are not
// parsed again.
void Prepare(Program& program, const Reader* world = nullptr);

// Whether the program could change `world`. Call Prepare first.
bool Writes(const Program& program, const Reader& world);

}  // namespace internal
}  // namespace orrery
