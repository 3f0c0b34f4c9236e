#include "orrery/replica.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/result_copy.h"
#include "structs.h"

namespace orrery {

using internal::Catch;
using internal::Fail;

namespace {

const Column& ColumnNamed(const Table& table, const std::string& name, FieldType type) {
  const auto found = std::find_if(table.columns.begin(), table.columns.end(),
                                  [&](const Column& column) { return column.name == name; });
  if (found == table.columns.end())
    Fail(Reason::kSchemaMismatch, "the replica's query has no column named ", name);
  if (found->type != type)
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
    internal::AppendRows(column, first, count,
                         rows.columns.emplace_back(Column{column.name, column.type}));
    only_entities &= field.type.scalar == ScalarType::kEntity;
  }
  const auto flags = std::find_if(table.columns.begin(), table.columns.end(),
                                  [&](const Column& column) { return column.name == schema.name; });
  if (flags != table.columns.end()) {
    rows.absent = AbsentIn(table, schema.name, first, count);
    return rows;
  }
  // An entity may be null in a component that is there.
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

class Replica::Follower {
 public:
  explicit Follower(Watcher watcher) : watcher_(std::move(watcher)) {
    OrThrow(Follow());
    thread_ = std::thread([this] {
      while (!stopping_ && IsPassing(Follow())) {
      }
    });
  }

  ~Follower() {
    stopping_ = true;
    thread_.join();
  }

  static bool IsPassing(const absl::Status& status) {
    return status.ok() || ReasonOf(status) == Reason::kUnavailable ||
           ReasonOf(status) == Reason::kDeadlineExceeded;
  }

  mutable std::mutex mutex;  // Guards the next two.
  Snapshot snapshot;
  absl::Status status;
  mutable std::condition_variable changed;

 private:
  absl::Status Follow() {
    absl::Status next = Catch([&] {
      copy_.Apply(OrThrow(watcher_.Next({.cancelled = [this] { return stopping_.load(); }})));
    });
    const std::scoped_lock lock(mutex);
    if (next.ok()) snapshot = {copy_.revision(), copy_.rows()};
    status = next;
    changed.notify_all();
    return next;
  }

  Watcher watcher_;
  internal::ResultCopy copy_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

absl::StatusOr<Replica> RemoteWorld::Replicate(std::string_view select,
                                               const Parameters& parameters,
                                               const WatchOptions& options) const {
  return Catch([&] {
    return Replica(
        std::make_unique<Replica::Follower>(OrThrow(Watch(select, parameters, options))));
  });
}

Replica::Replica(std::unique_ptr<Follower> follower) : follower_(std::move(follower)) {}
Replica::Replica(Replica&& other) noexcept = default;
Replica& Replica::operator=(Replica&& other) noexcept = default;
Replica::~Replica() = default;

Replica::Snapshot Replica::Rows() const {
  const std::scoped_lock lock(follower_->mutex);
  return follower_->snapshot;
}

absl::Status Replica::status() const {
  const std::scoped_lock lock(follower_->mutex);
  return follower_->status;
}

absl::Status Replica::WaitFor(std::uint64_t revision, const Stop& stop) const {
  constexpr auto kBetweenChecks = std::chrono::milliseconds(20);
  std::unique_lock lock(follower_->mutex);
  while (follower_->snapshot.revision < revision) {
    if (!Follower::IsPassing(follower_->status)) return follower_->status;
    if (stop.cancelled && stop.cancelled())
      return internal::MakeError(Reason::kCancelled, "the wait was cancelled");
    if (stop.deadline.has_value() && Stop::Clock::now() >= *stop.deadline) {
      return internal::MakeError(
          Reason::kDeadlineExceeded,
          internal::Cat("the replica is still at revision ", follower_->snapshot.revision));
    }
    follower_->changed.wait_for(lock, kBetweenChecks);
  }
  return absl::OkStatus();
}

// The user's callback runs outside Catch, so that what it throws passes.
absl::Status Replica::EachRun(std::span<const internal::Term> terms,
                              absl::FunctionRef<void(const internal::StructRun&)> visit) const {
  if (absl::Status end = status(); !Follower::IsPassing(end)) return end;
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
