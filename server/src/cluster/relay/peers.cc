#include "cluster/relay/peers.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"

#include "codec/credentials.h"

namespace orrery::server {

Peers::Peers(SharedStore& store, const stored::NodeId& self, const ServerOptions& options)
    : store_(store), own_proof_(ProofFor(self)) {
  if (options.tls_cert_file.empty()) return;
  const std::string& authority = options.cluster.node_ca_file;
  tls_ = {codec::ReadCertificates(authority.empty() ? options.tls_client_ca_file : authority)};
  if (options.tls_client_ca_file.empty()) return;
  tls_->certificates = codec::ReadCertificates(options.tls_cert_file);
  tls_->key = codec::ReadKeyOf(tls_->certificates, options.tls_key_file);
}

std::string Peers::ProofFor(const stored::NodeId& node) const {
  const std::string& secret = store_.cluster().secret();
  const std::string text = Keys::Hex(node.incarnation());
  std::string proof(SHA256_DIGEST_LENGTH, '\0');
  HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(proof.data()), nullptr);
  return absl::BytesToHexString(proof);
}

void Peers::ExpectProof(const std::string& proof) const {
  if (proof.size() != own_proof_.size() ||
      CRYPTO_memcmp(proof.data(), own_proof_.data(), proof.size()) != 0)
    internal::Fail(Reason::kUnavailable,
                   "the proof that this stream comes from a node of the cluster is wrong, or was "
                   "made for another node");
}

std::shared_ptr<MessageStream> Peers::Open(const stored::Node& node,
                                           const std::string& authorization,
                                           MessageStream::Listener listener) {
  Headers headers = {{codec::kClusterHeader, Keys::Hex(store_.cluster().id())},
                     {codec::kProofHeader, ProofFor(node.id())}};
  // A token from a WebSocket may be any text, which a header can't carry. Such a caller was
  // admitted without needing a token, so leave it out.
  if (!authorization.empty() && std::ranges::all_of(authorization, absl::ascii_isprint))
    headers.emplace_back(codec::kTokenHeader, authorization);
  listener.on_end = [on_end = std::move(listener.on_end),
                     who = internal::Cat("node ", node.id().name(), " at ", node.address())](
                        const absl::Status& status) {
    const Reason reason = ReasonOf(status);
    if (reason != Reason::kNone && reason != Reason::kUnavailable) return on_end(status);
    const bool failed_tls = absl::StrContains(status.message(), "andshake") ||
                            absl::StrContains(status.message(), "Peer name");
    on_end(internal::MakeError(
        Reason::kUnavailable,
        reason != Reason::kNone ? internal::Cat(who, ": ", status.message())
        : failed_tls
            ? who + " failed TLS; its certificate must be for that host, and signed by --node-ca"
            : who + " can't be reached; it may be down, or its --advertise wrong"));
  };
  const MutexLock lock(mutex_);
  auto& [id, channel] = channels_[node.id().incarnation()];
  if (channel == nullptr)
    std::tie(id, channel) =
        std::pair(node.id(), std::make_unique<Channel>(node.address(), tls_, store_.poller()));
  return channel->Open("/orrery.v1.Orrery/Multiplex", headers, std::move(listener));
}

void Peers::KeepOnly(const ClusterMap& map) {
  const MutexLock lock(mutex_);
  std::erase_if(channels_, [&](const auto& entry) {
    const bool is_gone = map.Living(entry.second.first) == nullptr;
    if (is_gone) entry.second.second->Reset();
    return is_gone;
  });
}

}  // namespace orrery::server
