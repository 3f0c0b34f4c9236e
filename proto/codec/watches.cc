#include "codec/watches.h"

#include <algorithm>

#include "codec/inspect.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/scan.h"

namespace orrery::codec {

// The protocol's numbers are those of Difference::Kind.
static_assert(v1::Difference::KIND_FIELD == static_cast<int>(Difference::Kind::kField));

void Encode(const WatchUpdate& update, Form form,
            absl::FunctionRef<void(v1::WatchResponse&)> emit) {
  v1::WatchResponse message;
  message.set_reset(update.reset);
  message.set_of_events(update.of_events);
  message.set_gap(update.gap);
  auto revision = update.revisions.begin();
  // A message has at most one part of each list, and a part's worth of patches.
  const auto make_room = [&](bool taken) {
    if (!taken) return;
    message.set_more(true);
    emit(message);
    message.Clear();
  };
  if (update.reset || !update.enter.empty()) {
    ForEachRun(
        update.enter, [&](std::vector<Column>& run, std::size_t rows, std::size_t /*bytes*/) {
          make_room(message.has_enter());
          Encode(run, rows, form, *message.mutable_enter());
          if (!update.of_events) return;
          const auto first = std::exchange(revision, revision + static_cast<std::ptrdiff_t>(rows));
          message.mutable_revisions()->Add(first, revision);
        });
  }
  if (!update.change.empty()) {
    ForEachRun(update.change,
               [&](std::vector<Column>& run, std::size_t rows, std::size_t /*bytes*/) {
                 make_room(message.has_change());
                 Encode(run, rows, form, *message.mutable_change());
               });
  }
  std::size_t patch_bytes = 0;
  for (const Table& patch : update.patches) {
    ForEachRun(patch, [&](std::vector<Column>& run, std::size_t rows, std::size_t /*bytes*/) {
      make_room(patch_bytes >= internal::kChunkBytes);
      if (message.patches().empty()) patch_bytes = 0;
      v1::Table& part = *message.add_patches();
      Encode(run, rows, form, part);
      patch_bytes += part.ByteSizeLong();
    });
  }
  for (std::span<const Entity> rest = update.leave; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), internal::kChunkBytes / sizeof(Entity));
    make_room(message.has_leave());
    Encode(rest.first(count), form, *message.mutable_leave());
    rest = rest.subspan(count);
  }
  emit(message);
}

void Decode(v1::WatchResponse& response, WatchUpdate& update) {
  update.revision = response.header().revision();
  update.reset |= response.reset();
  update.of_events |= response.of_events();
  update.gap |= response.gap();
  update.revisions.insert(update.revisions.end(), response.revisions().begin(),
                          response.revisions().end());
  if (response.has_enter()) internal::AppendTable(Decode(*response.mutable_enter()), update.enter);
  if (response.has_change())
    internal::AppendTable(Decode(*response.mutable_change()), update.change);
  for (v1::Table& patch : *response.mutable_patches()) update.patches.push_back(Decode(patch));
  AppendHandles(response.leave(), update.leave);
}

void Encode(const Difference& difference, v1::Difference& out) {
  out.set_kind(static_cast<v1::Difference::Kind>(difference.kind));
  out.set_subject(difference.subject);
  if (difference.entity) out.set_entity(difference.entity.ToString());
  Encode(Mended(difference.left), *out.mutable_left());
  Encode(Mended(difference.right), *out.mutable_right());
}

Difference Decode(const v1::Difference& difference) {
  return {static_cast<Difference::Kind>(difference.kind()), difference.subject(),
          difference.entity().empty() ? Entity() : DecodeEntity(difference.entity()),
          Decode(difference.left()), Decode(difference.right())};
}

void Encode(const WorldDiff& diff, v1::DiffResponse& out) {
  Encode(diff.left, *out.mutable_left());
  Encode(diff.right, *out.mutable_right());
  for (const Difference& resource : diff.resources) Encode(resource, *out.add_resources());
  for (const DifferenceCount& count : diff.counts) {
    v1::DiffResponse::Count& to = *out.add_counts();
    to.set_kind(static_cast<v1::Difference::Kind>(count.kind));
    to.set_subject(count.subject);
    to.set_entities(count.entities);
    to.set_only_left(count.only_left);
    to.set_only_right(count.only_right);
  }
}

WorldDiff Decode(const v1::DiffResponse& response) {
  WorldDiff diff{Decode(response.left()), Decode(response.right()), {}, {}};
  for (const v1::Difference& resource : response.resources())
    diff.resources.push_back(Decode(resource));
  for (const auto& count : response.counts()) {
    diff.counts.push_back({static_cast<Difference::Kind>(count.kind()), count.subject(),
                           count.entities(), count.only_left(), count.only_right()});
  }
  return diff;
}

}  // namespace orrery::codec
