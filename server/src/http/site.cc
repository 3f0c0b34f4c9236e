#include "http/site.h"

namespace orrery::server {

Site::Site(const HostContext& its_context, Admission& its_admission,
           const std::atomic<const Backend*>& its_backend)
    : context(its_context),
      admission(its_admission),
      backend(its_backend),
      tls(TlsContext::For(context.options)),
      origins_(context.options,
               [this](const std::string& name) { return tls != nullptr && tls->Certifies(name); }) {
}

void Site::Add(const std::shared_ptr<Peer>& peer) {
  if (peers_.size() == peers_.capacity()) {
    std::erase_if(peers_, [](const std::weak_ptr<Peer>& known) { return known.expired(); });
    peers_.reserve(2 * peers_.size());
  }
  peers_.push_back(peer);
  if (closed_) CloseAll();
}

void Site::CloseAll() {
  closed_ = true;
  for (const std::weak_ptr<Peer>& weak : std::exchange(peers_, {})) {
    if (const std::shared_ptr<Peer> peer = weak.lock()) peer->Close();
  }
}

std::optional<std::string> Site::ObjectionTo(std::string_view host,
                                             std::optional<std::string_view> origin) {
  std::optional<std::string> objection = origins_.ObjectionTo(host, origin);
  if (objection.has_value() && Clock::now() >= next_warning_) {
    next_warning_ = Clock::now() + std::chrono::seconds(10);
    context.Warn("refused a request over HTTP: " + *objection);
  }
  return objection;
}

}  // namespace orrery::server
