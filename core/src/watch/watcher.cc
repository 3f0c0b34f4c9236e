// Watcher, and the watches of a World.

#include "orrery/internal/fields.h"
#include "orrery/internal/live_query.h"
#include "orrery/world.h"
#include "world/engine.h"

namespace orrery {
namespace {

using internal::Engine;

class EmbeddedWatch final : public internal::WatchSource {
 public:
  EmbeddedWatch(const World& world, std::string_view select, const Parameters& parameters,
                const WatchOptions& options)
      : world_(Engine::SharedBy(world)),
        query_(std::string(select), parameters, options.changed_fields) {
    if (query_.IsOfEvents(world)) revision_ = world.Revision();
  }

  WatchUpdate Next(const Stop& stop) override {
    const std::shared_ptr<Engine> world = world_.lock();
    if (world == nullptr)
      internal::Fail(Reason::kWorldNotFound, "the world that was watched is gone");
    if (world->schedule.ticking)
      internal::Fail(Reason::kLocked,
                     "can't follow a watch during a tick, which is between revisions");
    View now = world->TakeView();
    WatchUpdate update = query_.Step({last_.has_value() ? &*last_ : nullptr, revision_}, now, stop);
    update.failure = world->schedule.failure;
    update.reset |= !std::exchange(begun_, true);
    revision_ = update.revision;
    last_ = update.of_events ? std::nullopt : std::optional(std::move(now));
    return update;
  }

 private:
  std::weak_ptr<Engine> world_;
  internal::LiveQuery query_;
  std::optional<View> last_;
  std::optional<std::uint64_t> revision_;
  bool begun_ = false;
};

}  // namespace

absl::StatusOr<WatchUpdate> Watcher::Next(const Stop& stop) {
  if (!end_.ok()) return end_;
  absl::StatusOr<WatchUpdate> update = internal::Catch([&] {
    WatchUpdate next = source_->Next(stop);
    if (next.reset) columns_ = {internal::CopyRows(next.enter.columns, 0, 0)};
    for (Table* table : {&next.enter, &next.change}) {
      if (table->columns.empty()) *table = columns_;
    }
    return next;
  });
  for (const Reason passing :
       {Reason::kDeadlineExceeded, Reason::kCancelled, Reason::kLocked, Reason::kUnavailable}) {
    if (update.ok() || ReasonOf(update.status()) == passing) return update;
  }
  source_.reset();
  return end_ = update.status();
}

absl::StatusOr<Watcher> World::Watch(std::string_view select, const Parameters& parameters,
                                     const WatchOptions& options) const {
  return internal::Catch(
      [&] { return Watcher(std::make_unique<EmbeddedWatch>(*this, select, parameters, options)); });
}

}  // namespace orrery
