#include "cluster/rpc/etcd.h"

#include "codec/address.h"
#include "codec/credentials.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

// A member without a leader then fails a call, instead of keeping it waiting.
Headers EtcdHeaders() { return {{"hasleader", "true"}}; }

std::string PathOfMethod(const char* method) { return internal::Cat("/etcdserverpb.", method); }

std::optional<TlsIdentity> TlsForEtcd(const ClusterOptions& options) {
  if (options.etcd_ca_file.empty()) {
    if (options.etcd_cert_file.empty() && options.etcd_key_file.empty()) return std::nullopt;
    internal::Fail(Reason::kInvalidValue, "--etcd-cert and --etcd-key need --etcd-ca");
  }
  const std::string certificates = codec::ReadCertificates(options.etcd_cert_file);
  return TlsIdentity{codec::ReadCertificates(options.etcd_ca_file), certificates,
                     codec::ReadKeyOf(certificates, options.etcd_key_file)};
}

}  // namespace

Etcd::Etcd(const ClusterOptions& options, StreamPoller& poller) {
  const std::optional<TlsIdentity> tls = TlsForEtcd(options);
  for (const std::string& address : options.etcd) {
    if (address.find("://") != std::string::npos) {
      internal::Fail(Reason::kInvalidValue, "--etcd takes HOST:PORT, not the URL ",
                     internal::Excerpt(address), "; for TLS, give --etcd-ca");
    }
    codec::HostOf(address);
    members_.push_back(std::make_unique<Channel>(address, tls, poller));
  }
}

absl::Status Etcd::Call(const char* method, const google::protobuf::MessageLite& request,
                        google::protobuf::MessageLite& response, const Stop& stop,
                        Attempts* attempts) {
  constexpr int kMostDoublings = 4;
  if (has_lost_data_) {
    return internal::MakeError(
        Reason::kUnavailable,
        "etcd has lost data, as when it is wiped or restored from a snapshot; stop all nodes, and "
        "see \"If etcd's data is lost\" in the manual");
  }
  std::uint64_t switches = switches_;
  Channel& member = *members_[switches % members_.size()];
  const int doublings =
      attempts == nullptr ? 0 : std::clamp(attempts->timeouts - 1, 0, kMostDoublings);
  const Stop attempt{Clock::now() + std::chrono::seconds(1 << doublings), stop.cancelled};
  const absl::StatusOr<std::string> bytes =
      member.Call(PathOfMethod(method), EtcdHeaders(), request.SerializeAsString(), attempt);
  if (bytes.ok() && response.ParseFromString(*bytes)) return absl::OkStatus();
  const absl::Status error =
      bytes.ok() ? absl::UnknownError("its answer is not etcd's") : bytes.status();
  const bool is_refusal = absl::IsOutOfRange(error) || absl::IsResourceExhausted(error) ||
                          absl::IsNotFound(error) || absl::IsCancelled(error) ||
                          absl::IsPermissionDenied(error);
  if (!is_refusal && switches_.compare_exchange_strong(switches, switches + 1)) member.Reset();
  if (attempts != nullptr && absl::IsDeadlineExceeded(error)) ++attempts->timeouts;
  return Explain(error, member);
}

absl::Status Etcd::Explain(const absl::Status& error, const Channel& member) const {
  const std::string words = internal::MessageOf(error);
  const auto says = [&](const char* part) { return words.find(part) != std::string::npos; };
  if (absl::IsOutOfRange(error)) return internal::MakeError(Reason::kHistoryLost, words);
  std::string why;
  if (says("space exceeded")) {
    why = "is full; compact and defragment it, and run `etcdctl alarm disarm`";
  } else if (says("andshake")) {
    why = "failed TLS; check --etcd-ca and --etcd-cert";
  } else if (absl::IsPermissionDenied(error)) {
    why = "denied a request; the user that --etcd-cert names needs the role root";
  } else if (says("no leader")) {
    why = "has no quorum";
  } else if (absl::IsUnavailable(error) || absl::IsDeadlineExceeded(error) ||
             absl::IsCancelled(error)) {
    why = "can't be reached, or has no quorum";
  } else {
    why = "refused a request: " + internal::Printable(words);
  }
  return internal::MakeError(Reason::kUnavailable,
                             internal::Cat("etcd at ", member.address(), " ", why));
}

etcd::TxnResponse Etcd::Run(const EtcdTransaction& transaction, const Stop& stop,
                            Clock::duration wait_limit, Attempts* attempts) {
  Attempts own;
  bool went_back = false;
  const internal::Interrupt interrupt(stop);
  const Clock::time_point give_up = Clock::now() + wait_limit;
  for (std::size_t count = 1;; ++count) {
    internal::CheckInterrupt();
    etcd::TxnResponse response;
    std::int64_t newest = newest_revision_;
    const absl::Status status = Call("KV/Txn", transaction.request(), response, stop,
                                     attempts != nullptr ? attempts : &own);
    if (status.ok() && response.header().revision() < newest) {
      // Distrust is permanent, so it takes two answers with an old revision.
      if (std::exchange(went_back, true)) Distrust();
      continue;
    }
    if (status.ok()) {
      while (newest < response.header().revision() &&
             !newest_revision_.compare_exchange_weak(newest, response.header().revision()))
        continue;
      return response;
    }
    if (ReasonOf(status) != Reason::kUnavailable || has_lost_data_ || Clock::now() >= give_up)
      internal::Throw(status);
    if (count >= members_.size()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

std::shared_ptr<MessageStream> Etcd::Open(const char* method, MessageStream::Listener listener) {
  const std::uint64_t switches = switches_;
  auto stream = members_[switches % members_.size()]->Open(PathOfMethod(method), EtcdHeaders(),
                                                           std::move(listener));
  // The client switched members meanwhile, perhaps before Reset could see this stream.
  if (switches != switches_) stream->Cancel();
  return stream;
}

}  // namespace orrery::server
