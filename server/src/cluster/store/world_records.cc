#include "cluster/store/world_records.h"

#include "cluster/store/cluster_storage.h"
#include "cluster/store/world_reader.h"
#include "orrery/internal/interrupt.h"

namespace orrery::server {

std::string Tombstone() {
  stored::Unused unused;
  unused.set_time_ms(WallTime());
  return unused.SerializeAsString();
}

std::string WorldRecords::KeyOfRequest(const std::string& id) const {
  return store_.keys().Requests() + internal::ToHex(id);
}

OutcomePtr WorldRecords::Recall(const Attempt& attempt, const Stop& stop) {
  RequestWindow window;
  window.horizon().set_time(Clock::now() - kRepeatWindow);
  if (const std::string& id = attempt.request_id;
      !id.empty() && id.size() <= RequestWindow::kMaxIdBytes) {
    const absl::StatusOr<etcd::TxnResponse> found = internal::Catch(
        [&] { return store_.etcd().Run(EtcdTransaction().Get({KeyOfRequest(id)}), stop); });
    if (!found.ok()) internal::Throw(OutcomeUnknownIfRepeat(attempt, found.status()));
    const auto kept = ValueOf<stored::Request>(FoundAt(*found, 0));
    if (!kept.request().empty()) window.Remember(DecodeRequest(kept.request()));
  }
  return window.Recall(attempt);
}

bool WorldRecords::Create(const std::string& name, const StateMachine& machine,
                          const stored::Owner& owner, Place place, const Request& request,
                          const Stop& stop) {
  const Keys& keys = store_.keys();
  const std::uint64_t epoch = machine.settings().epoch;
  EtcdTransaction create;
  if (!AddConditions(name, place, create, stop)) return false;

  // The draft key keeps the collector from deleting the blob. If the collector decides that the
  // draft is abandoned, the world can no longer be created.
  stored::Unused unused;
  unused.set_time_ms(WallTime());
  unused.set_is_draft(true);
  *unused.mutable_writer() = writer_;
  const std::string draft_key = keys.Unused(epoch);
  const std::string draft = unused.SerializeAsString();
  store_.etcd().Run(EtcdTransaction().IfAbsent({draft_key}).Put(draft_key, draft), stop);
  const absl::StatusOr<bool> made = internal::Catch([&] {
    const stored::World record =
        UploadCheckpoint({BlobName::Kind::kCheckpoint, name, epoch, 0, 0}, machine.world(),
                         CheckpointNotes(machine, 0), store_.blobs(), stop);
    stored::Owner first = owner;
    if (!first.has_level()) *first.mutable_level() = OwnLevel();
    create.IfValueIs(draft_key, draft)
        .Delete({draft_key})
        .Put(keys.World(name), record.SerializeAsString())
        .Put(keys.Owner(name), first.SerializeAsString())
        .Delete({keys.Standby(name)})
        .Put(keys.Group(epoch, 0), "");
    return Commit(create, request, stop);
  });
  if (made.value_or(false)) return true;
  const auto give_up = [&] {
    return store_.etcd()
        .Run(EtcdTransaction().IfValueIs(draft_key, draft).Put(draft_key, Tombstone()), {}, {})
        .succeeded();
  };
  const bool was_still_draft = internal::Catch(give_up).value_or(true);
  if (!OrThrow(made) && !was_still_draft)
    internal::Fail(Reason::kUnavailable,
                   "this node lost its lease while it stored the world; send the call again");
  return false;
}

bool WorldRecords::AddConditions(const std::string& name, Place place, EtcdTransaction& transaction,
                                 const Stop& stop) {
  const Keys& keys = store_.keys();
  if (place == Place::kEmptyCluster) transaction.IfAbsent({keys.Catalog()});
  if (place == Place::kUnwritten) {
    WorldReader old(store_, name, 0, 1);
    const absl::Status read = internal::Catch([&] { old.CatchUp(stop); });
    if (ReasonOf(read) != Reason::kWorldNotFound) {
      OrThrow(read);
      transaction.IfPresent(keys.Group(old.epoch(), old.sequence()))
          .IfAbsent(keys.GroupsAfter(old.epoch(), old.sequence()));
      AddRemoval(old.epoch(), transaction);
      return old.machine().world().Revision() == 0;
    }
  }
  transaction.IfAbsent({keys.World(name)});
  return true;
}

void WorldRecords::AddRemoval(std::uint64_t epoch, EtcdTransaction& transaction) const {
  transaction.Delete(KeyRange::Under(store_.keys().Log(epoch)))
      .Put(store_.keys().Unused(epoch), Tombstone());
}

bool WorldRecords::Drop(const std::string& name, std::uint64_t epoch, const Request& request,
                        const Stop& stop) {
  const Keys& keys = store_.keys();
  // Retry, since a checkpoint may rewrite the record between the read and the transaction.
  while (true) {
    const etcd::KeyValue entry =
        FoundAt(store_.etcd().Run(EtcdTransaction().Get({keys.World(name)}), stop), 0);
    if (ValueOf<stored::World>(entry).epoch() != epoch) return false;
    EtcdTransaction drop;
    drop.IfWrittenAt({entry.key()}, entry.mod_revision())
        .Delete({entry.key()})
        .Delete({keys.Owner(name)})
        .Delete({keys.Standby(name)});
    AddRemoval(epoch, drop);
    if (Commit(drop, request, stop)) return true;
  }
}

// If the transaction is sent twice and the first was done, its conditions refuse the second. The
// request's key distinguishes that case from a real refusal.
bool WorldRecords::Commit(EtcdTransaction& transaction, const Request& request, const Stop& stop) {
  stored::Request kept;
  kept.set_time_ms(WallTime());
  kept.set_attempt(NewEpoch());
  if (!request.id.empty()) kept.set_request(EncodeRequest(request));
  const std::string key =
      KeyOfRequest(request.id.empty() ? internal::Cat("unnamed ", kept.attempt()) : request.id);
  // An id may be used again once kRepeatWindow has passed.
  const etcd::KeyValue old = FoundAt(store_.etcd().Run(EtcdTransaction().Get({key}), stop), 0);
  const bool is_over =
      ValueOf<stored::Request>(old).time_ms() + std::chrono::milliseconds(kRepeatWindow).count() <
      WallTime();
  transaction.IfWrittenAt({key}, is_over ? old.mod_revision() : 0)
      .Put(key, kept.SerializeAsString())
      .Put(store_.keys().Catalog(), "")
      .ElseGet(key);

  const internal::Uninterrupted to_the_end;
  const absl::StatusOr<etcd::TxnResponse> response =
      internal::Catch([&] { return store_.etcd().Run(transaction, {}); });
  if (!response.ok()) {
    internal::Throw(internal::MakeError(
        response.status().code(), Reason::kOutcomeUnknown,
        internal::Cat(response.status().message(), "; this may or may not have been done")));
  }
  if (response->succeeded()) return true;
  const etcd::KeyValue& now = FoundAt(*response, 0);
  if (ValueOf<stored::Request>(now).attempt() == kept.attempt()) return true;
  if (now.mod_revision() == (is_over ? old.mod_revision() : 0) || now.mod_revision() == 0)
    return false;
  internal::Fail(Reason::kOutcomeUnknown, "another attempt of this request has been done");
}

}  // namespace orrery::server
