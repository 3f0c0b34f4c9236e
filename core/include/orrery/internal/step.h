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
  // Structs of key.type, packed fields, or the fields of a single row. With nothing, kRegister
  // demands that the type be exactly `declaration`.
  std::variant<std::monostate, Page, std::vector<Column>, Fields> data = {};
  std::optional<Schema> declaration = {};  // Creates the type if the world lacks it.
  std::uint32_t version = 0;               // If not 0, the type must have it.
  // If set, the columns, as a command has them. They are unpacked only when the step's turn comes.
  std::string_view packed_columns = {};
  // By column: if not null, its numbers, which it lacks itself. Only World::Apply takes these.
  std::vector<const std::byte*> lent = {};
};

// One operation, done `rows` times.
struct Step {
  Op op;
  std::size_t rows = 0;
  absl::InlinedVector<Entity, 2> entities =
      {};  // One a row, for the operations that have a target.
  std::vector<ComponentKey> removed = {};
  absl::InlinedVector<StepValues, 1> values = {};
  std::string text = {};  // Statements, a procedure, or a line with a name for each row.
  Parameters parameters = {};
  std::shared_ptr<const ast::Script> script = {};  // `text`, if it has been parsed.
  std::vector<Value> arguments = {};
};

// Those of a kSetName, one for each row.
std::vector<std::string_view> NamesOf(const Step& step);

// What a scan gave, as a condition for a later write.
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
  bool omits_handles = false;  // Of its Spawn steps, from its result.
  // It is one Set that IsSeries, and each of its rows counts as a commit.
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

// Begins to fetch the rows of entities that the next batches will write, so that the waits overlap.
void Prefetch(const Reader& world, std::span<const Entity> entities);

// Whether a Set of many rows leaves what a commit for each row would, but for the revision: it only
// overwrites values, and no hook or listener sees them. It also prefetches those.
bool IsSeries(const Reader& world, const Step& set);

// Parses the statements ahead of Apply. If a world is given, scripts that it ran lately are not
// parsed again.
void Prepare(Program& program, const Reader* world = nullptr);

// For one that is prepared: whether it could change that world.
bool Writes(const Program& program, const Reader& world);

}  // namespace internal
}  // namespace orrery
