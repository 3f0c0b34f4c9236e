#include "orrery/replica.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/narrowing.h"
#include "orrery/internal/result_copy.h"
#include "structs.h"
#include "watch/remote_watch.h"
#include "watch/replica_thread.h"

namespace orrery {

using internal::Catch;
using internal::Fail;

namespace {

const Column& ColumnNamed(const Table& table, const std::string& name, FieldType type) {
  const auto found = std::find_if(table.columns.begin(), table.columns.end(),
                                  [&](const Column& column) { return column.name == name; });
  if (found == table.columns.end())
    Fail(Reason::kSchemaMismatch, "the replica's query has no column named ", name);
  if (found->type != type && !internal::IsNarrower(type, found->type))
    Fail(Reason::kSchemaMismatch, name, " is ", found->type.ToString(), " in the replica, not ",
         type.ToString());
  return *found;
}

std::string AbsentIn(const Table& table, const std::string& name, std::size_t first,
                     std::size_t count) {
  std::string flags = ColumnNamed(table, name, {ScalarType::kBool}).data.substr(first, count);
  for (char& flag : flags) flag ^= 1;
  return flags;
}

// Some rows of a table, as a scan for that term would give them.
internal::ComponentRows RowsFor(const internal::Term& term, const Table& table, std::size_t first,
                                std::size_t count) {
  const Schema& schema = term.type->schema;
  internal::ComponentRows rows{.id = ComponentId{1}, .name = schema.name};
  if (schema.fields.empty()) {
    rows.absent = AbsentIn(table, schema.name, first, count);
    return rows;
  }
  bool only_entities = true;
  for (const Field& field : schema.fields) {
    const Column& column = ColumnNamed(table, schema.name + "." + field.name, field.type);
    Column& some = rows.columns.emplace_back(Column{column.name, column.type});
    internal::AppendRows(column, first, count, some);
    if (some.type != field.type) some = internal::ConvertNumbers(some, field.type, column.name);
    only_entities &= field.type.scalar == ScalarType::kEntity;
  }
  const auto flags = std::find_if(table.columns.begin(), table.columns.end(),
                                  [&](const Column& column) { return column.name == schema.name; });
  if (flags != table.columns.end()) {
    rows.absent = AbsentIn(table, schema.name, first, count);
    return rows;
  }
  // An entity field may be null even if its component is present.
  const bool may_be_absent =
      (term.optional || !only_entities) &&
      std::none_of(rows.columns.begin(), rows.columns.end(),
                   [](const Column& column) { return column.nulls.empty(); });
  for (std::size_t row = 0; may_be_absent && row < count; ++row) {
    rows.absent +=
        static_cast<char>(std::all_of(rows.columns.begin(), rows.columns.end(),
                                      [&](const Column& column) { return column.IsNull(row); }));
  }
  return rows;
}

}  // namespace

// Holds the replica's rows, and wakes waiters when they change.
class Replica::Copy final : public internal::ReplicaThread::Follower {
 public:
  explicit Copy(std::unique_ptr<internal::RemoteWatch> watch) : watch_(std::move(watch)) {
    CatchUp();
    if (!IsPassing(status())) internal::Throw(status());
  }

  static bool IsPassing(const absl::Status& status) {
    return status.ok() || ReasonOf(status) == Reason::kUnavailable;
  }

  Stop::Clock::time_point CatchUp() override {
    constexpr int kMostInRow = internal::Lane::kCredit;
    int updates = 0;
    const absl::Status followed = Catch([&] {
      for (; watch_ != nullptr && updates < kMostInRow; ++updates) {
        std::optional<WatchUpdate> update = watch_->Poll();
        if (!update.has_value()) return;
        std::optional<TickFailure> failure = update->failure;
        rows_.Apply(*std::move(update));
        Publish({rows_.revision(), rows_.rows()}, std::move(failure), absl::OkStatus());
      }
    });
    if (!followed.ok()) Publish(snapshot(), failure(), followed);
    if (!IsPassing(followed)) watch_.reset();
    return watch_ == nullptr       ? Stop::Clock::time_point::max()
           : updates == kMostInRow ? Stop::Clock::now()
                                   : watch_->next_poll();
  }

  Snapshot snapshot() const {
    const internal::MutexLock lock(mutex_);
    return snapshot_;
  }

  std::optional<TickFailure> failure() const {
    const internal::MutexLock lock(mutex_);
    return failure_;
  }

  absl::Status status() const {
    const internal::MutexLock lock(mutex_);
    return status_;
  }

  absl::Status WaitFor(std::uint64_t revision, const Stop& stop) const {
    constexpr auto kBetweenChecks = std::chrono::milliseconds(20);
    const internal::MutexLock lock(mutex_);
    while (snapshot_.revision < revision) {
      if (!IsPassing(status_)) return status_;
      if (stop.cancelled && stop.cancelled())
        return internal::MakeError(Reason::kCancelled, "the wait was cancelled");
      if (stop.deadline.has_value() && Stop::Clock::now() >= *stop.deadline) {
        return internal::MakeError(
            Reason::kDeadlineExceeded,
            internal::Cat("the replica is still at revision ", snapshot_.revision));
      }
      changed_.Wait(mutex_, Stop::Clock::now() + kBetweenChecks);
    }
    return absl::OkStatus();
  }

 private:
  void Publish(Snapshot snapshot, std::optional<TickFailure> failure, absl::Status status) {
    const internal::MutexLock lock(mutex_);
    std::swap(snapshot_, snapshot);
    failure_ = std::move(failure);
    status_ = std::move(status);
    changed_.NotifyAll();
  }

  // Only the replica thread uses these. The watch is null once it has ended.
  std::unique_ptr<internal::RemoteWatch> watch_;
  internal::ResultCopy rows_;

  mutable internal::Mutex mutex_;
  mutable internal::Condition changed_;
  Snapshot snapshot_ ABSL_GUARDED_BY(mutex_);
  std::optional<TickFailure> failure_ ABSL_GUARDED_BY(mutex_);
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

// Keeps a Copy registered with the connection's replica thread.
struct Replica::State {
  ~State() { thread->Remove(copy); }

  std::shared_ptr<internal::ReplicaThread> thread;
  std::shared_ptr<Copy> copy = nullptr;
};

absl::StatusOr<Replica> RemoteWorld::Replicate(std::string_view select,
                                               const Parameters& parameters,
                                               const WatchOptions& options) const {
  return Catch([&] {
    auto state = std::make_unique<Replica::State>();
    state->thread = world_->connection()->replica_thread();
    state->copy = std::make_shared<Replica::Copy>(std::make_unique<internal::RemoteWatch>(
        world_, select, parameters, options, state->thread->observer()));
    state->thread->Add(state->copy);
    return Replica(std::move(state));
  });
}

Replica::Replica(std::unique_ptr<State> state) : state_(std::move(state)) {}
Replica::Replica(Replica&& other) noexcept = default;
Replica& Replica::operator=(Replica&& other) noexcept = default;
Replica::~Replica() = default;

Replica::Snapshot Replica::Rows() const { return state_->copy->snapshot(); }
absl::Status Replica::status() const { return state_->copy->status(); }

std::optional<TickFailure> Replica::failure() const { return state_->copy->failure(); }

absl::Status Replica::WaitFor(std::uint64_t revision, const Stop& stop) const {
  return state_->copy->WaitFor(revision, stop);
}

// The user's callback runs outside Catch, so that its exceptions propagate.
absl::Status Replica::EachRun(std::span<const internal::Term> terms,
                              absl::FunctionRef<void(const internal::StructRun&)> visit) const {
  if (absl::Status end = status(); !Copy::IsPassing(end)) return end;
  const std::shared_ptr<const Table> table = Rows().rows;
  const auto id =
      std::find_if(table->columns.begin(), table->columns.end(), [](const Column& column) {
        return column.name == "id" && column.type == FieldType{ScalarType::kEntity};
      });
  std::vector<internal::Structs> structs;
  for (const internal::Term& term : terms) structs.emplace_back(*term.type);
  for (std::size_t first = 0; first == 0 || first < table->size(); first += internal::kPageRows) {
    const std::size_t count = std::min<std::size_t>(internal::kPageRows, table->size() - first);
    internal::RowChunk chunk{std::vector<Entity>(count), {}};
    if (id != table->columns.end())
      std::copy_n(id->Values<Entity>().data() + first, count, chunk.entities.data());
    absl::Status loaded = Catch([&] {
      for (std::size_t i = 0; i < terms.size(); ++i) {
        chunk.components.push_back(RowsFor(terms[i], *table, first, count));
        if (count > 0) structs[i].Load(chunk.components[i], count);
      }
    });
    if (!loaded.ok()) return loaded;
    VisitRuns(chunk, structs, [&](const internal::StructRun& run) {
      for (std::size_t i = 0; i < terms.size(); ++i) {
        if (run.columns[i] == nullptr && !terms[i].optional) return;
      }
      visit(run);
    });
  }
  return absl::OkStatus();
}

}  // namespace orrery
