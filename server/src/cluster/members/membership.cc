#include "cluster/members/membership.h"

#include <cmath>

#include "orrery/internal/interrupt.h"
#include "orrery/limits.h"

namespace orrery::server {

Membership::Membership(SharedStore& store, stored::Node self, const HostContext& context,
                       std::function<void(bool)> on_cut_off)
    : store_(store),
      id_(self.id()),
      context_(context),
      on_cut_off_(std::move(on_cut_off)),
      time_to_live_(std::chrono::ceil<std::chrono::seconds>(context.options.cluster.lease)),
      record_(std::move(self)) {}

std::int64_t Membership::Join(const Stop& stop) {
  const internal::Interrupt interrupt(stop);
  // Allow for two lease periods, since a new etcd leader restarts all leases.
  const Clock::time_point give_up = Clock::now() + 2 * time_to_live_ + Etcd::kWaitLimit;
  while (true) {
    const absl::StatusOr<std::int64_t> revision = internal::Catch([&] {
      if (lease_ != 0) Renew(stop);
      ExpectToFitIn(stop);
      return Register(stop);
    });
    if (revision.value_or(0) != 0) return *revision;
    internal::CheckInterrupt();
    if (Clock::now() >= give_up || ReasonOf(revision.status()) == Reason::kInvalidValue) {
      OrThrow(revision.status());
      FailAsNamesake();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

void Membership::ExpectToFitIn(const Stop& stop) {
  const etcd::TxnResponse nodes =
      store_.etcd().Run(EtcdTransaction().Get(KeyRange::Under(store_.keys().Node(""))), stop);
  for (const etcd::KeyValue& entry : nodes.responses(0).range().kvs()) {
    const auto other = ValueOf<stored::Node>(entry);
    if (other.id().name() == id_.name()) continue;
    if (other.wants_tokens() && !record_.wants_tokens() && !context_.options.allow_anonymous)
      internal::Fail(Reason::kInvalidValue, "node ", other.id().name(),
                     " wants tokens, and this one would let anyone make, drop and move worlds; "
                     "give it the same");
    // Retryable: the other node may have died at this address, with its lease about to run out.
    if (other.address() == record_.address())
      internal::Fail(Reason::kUnavailable, "node ", other.id().name(), " has the address ",
                     other.address(),
                     " too; give each an --advertise at which the others reach it");
  }
}

void Membership::FailAsNamesake() const {
  internal::Fail(Reason::kUnavailable, "another node of the cluster is named ", id_.name(),
                 "; give each a --node of its own");
}

void Membership::Renew(const Stop& stop) {
  etcd::LeaseRequest request;
  request.set_id(lease_);
  etcd::LeaseResponse response;
  OrThrow(store_.etcd().Call("Lease/LeaseKeepAlive", request, response, stop));
  if (response.ttl() > 0) return;
  if (is_registered_)
    context_.Warn("this node's lease ran out, so others may have taken its worlds");
  lease_ = 0;
  is_registered_ = false;
}

std::int64_t Membership::Register(const Stop& stop) {
  if (lease_ == 0) {
    etcd::LeaseGrantRequest request;
    request.set_ttl(time_to_live_.count());
    etcd::LeaseResponse response;
    OrThrow(store_.etcd().Call("Lease/LeaseGrant", request, response, stop, &attempts_));
    lease_ = response.id();
  }
  const std::string key = store_.keys().Node(id_.name());
  published_ = record_.SerializeAsString();
  const auto put_if = [&](EtcdTransaction& condition) {
    return store_.etcd().Run(condition.Put(key, published_, lease_), stop, {}, &attempts_);
  };
  etcd::TxnResponse own = put_if(EtcdTransaction().IfAbsent({key}));
  // An earlier attempt that failed may still have been applied.
  if (!own.succeeded()) own = put_if(EtcdTransaction().IfLeaseIs(key, lease_));
  is_registered_ = own.succeeded();
  return is_registered_ ? own.header().revision() : 0;
}

void Membership::Publish(const Stop& stop) {
  const std::string key = store_.keys().Node(id_.name());
  std::string value = record_.SerializeAsString();
  if (value == published_) return;
  // One short attempt, since this thread also renews the lease.
  const auto put = internal::Catch([&] {
    return store_.etcd().Run(EtcdTransaction().IfLeaseIs(key, lease_).Put(key, value, lease_), stop,
                             {});
  });
  if (!put.ok()) return;
  is_registered_ = put->succeeded();
  published_ = std::move(value);
}

// Each change to the record wakes every node, so small changes in load aren't published.
void Membership::MeasureLoad() {
  constexpr double kWorthTelling = 0.05;
  const std::chrono::duration<double> passed = Clock::now() - measured_at_;
  if (passed < std::chrono::seconds(5)) return;
  measured_at_ = Clock::now();
  const std::clock_t before = std::exchange(processor_time_, std::clock());
  const double processor = static_cast<double>(processor_time_ - before) / CLOCKS_PER_SEC /
                           passed.count() / std::max(1U, std::thread::hardware_concurrency());
  const double memory = static_cast<double>(MemoryInUse()) / static_cast<double>(MemoryLimit());
  if (std::abs(processor - record_.cpu_ratio()) >= kWorthTelling) record_.set_cpu_ratio(processor);
  if (std::abs(memory - record_.memory_ratio()) >= kWorthTelling / 5)
    record_.set_memory_ratio(memory);
}

void Membership::Beat(const Stop& stop) {
  const Clock::time_point began = Clock::now();
  MeasureLoad();
  record_.set_leaving(leaving_);
  const absl::Status status = internal::Catch([&] {
    if (lease_ != 0) Renew(stop);
    if (!is_registered_ || began - verified_at_ >= std::chrono::seconds(1)) {
      // Ignore a failure: if etcd is merely slow, renewing the lease is check enough.
      internal::Catch([&] { store_.Verify(stop); }).IgnoreError();
      verified_at_ = Clock::now();
    }
    if (!is_registered_ && Register(stop) == 0) FailAsNamesake();
    Publish(stop);
  });
  if (stop.cancelled()) return;
  if (status.ok()) attempts_ = {};
  failing_since_ = status.ok() ? std::nullopt : std::optional(failing_since_.value_or(began));
  const bool cut_off = !status.ok() && (Clock::now() - *failing_since_ >= Etcd::kWaitLimit ||
                                        store_.etcd().has_lost_data());
  if (cut_off) {
    const MutexLock lock(mutex_);
    trouble_ = internal::MakeError(
        Reason::kUnavailable,
        internal::Cat("node ", id_.name(), " takes no calls: ", status.message()));
  }
  if (cut_off_.exchange(cut_off) == cut_off) return;
  context_.Warn(cut_off ? internal::MessageOf(trouble())
                        : "this node reaches etcd again, and takes calls");
  on_cut_off_(cut_off);
}

absl::Status Membership::trouble() const {
  if (!cut_off_) return absl::OkStatus();
  const MutexLock lock(mutex_);
  return trouble_;
}

void Membership::MarkAsLeaving() {
  leaving_ = true;
  loop_.Wake();
}

void Membership::Leave() {
  loop_.End();
  etcd::LeaseRequest request;
  request.set_id(lease_);
  etcd::Nothing response;
  // If this fails, the lease runs out.
  if (lease_ != 0) store_.etcd().Call("Lease/LeaseRevoke", request, response, {}).IgnoreError();
}

}  // namespace orrery::server
