#include "http/origins.h"

#include <arpa/inet.h>

#include <algorithm>

#include "absl/strings/ascii.h"

#include "codec/address.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

struct WebOrigin {
  std::string text;  // As a browser spells it.
  std::string host;
};

// Takes SCHEME://HOST[:PORT][/].
std::optional<WebOrigin> ParseOrigin(std::string_view given) {
  std::string text = absl::AsciiStrToLower(absl::StripAsciiWhitespace(internal::ForAbseil(given)));
  if (text.ends_with('/')) text.pop_back();
  const std::size_t mark = text.find("://");
  if (mark == 0 || mark == std::string::npos) return std::nullopt;
  const std::string scheme = text.substr(0, mark);
  std::string host = text.substr(mark + 3);
  std::string port;
  if (const std::size_t colon = host.rfind(':');
      colon != std::string::npos && !host.ends_with(']')) {
    port = host.substr(colon + 1);
    host.resize(colon);
    if (port.empty() || !std::ranges::all_of(port, absl::ascii_isdigit)) return std::nullopt;
  }
  const std::string_view signs = host.starts_with('[') ? "[:.]" : "-._";
  const auto in_host = [&](char c) {
    return absl::ascii_isalnum(c) || signs.find(c) != std::string_view::npos;
  };
  if (host.empty() || !std::ranges::all_of(host, in_host)) return std::nullopt;
  if ((scheme == "http" && port == "80") || (scheme == "https" && port == "443")) port.clear();
  return WebOrigin{internal::Cat(scheme, "://", host, port.empty() ? "" : ":", port), host};
}

bool IsAddress(const std::string& host) {
  in6_addr parsed{};
  if (!host.starts_with('[')) return inet_pton(AF_INET, host.c_str(), &parsed) == 1;
  return host.ends_with(']') &&
         inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &parsed) == 1;
}

}  // namespace

Origins::Origins(const ServerOptions& options, NameTest is_certified)
    : scheme_(options.tls_cert_file.empty() ? "http" : "https"),
      names_{"localhost", absl::AsciiStrToLower(codec::HostOf(options.http_listen))},
      is_certified_(std::move(is_certified)) {
  for (const std::string& given : options.http_origins) {
    const std::optional<WebOrigin> origin = ParseOrigin(given);
    if (!origin.has_value()) {
      internal::Fail(
          Reason::kInvalidValue, "--http-origin: '", internal::Excerpt(given),
          "' is not an origin, such as https://game.example.com or http://localhost:5173");
    }
    origins_.insert(origin->text);
    names_.insert(origin->host);
  }
}

// An IP address can't be rebound as a DNS name can, so only a name has to be known.
bool Origins::IsOurs(const std::string& name) const {
  return IsAddress(name) || names_.contains(name) || is_certified_(name);
}

std::optional<std::string> Origins::ObjectionTo(std::string_view host,
                                                std::optional<std::string_view> origin) const {
  const std::optional<WebOrigin> own = ParseOrigin(internal::Cat(scheme_, "://", host));
  if (!own.has_value()) return "the request has no valid Host header";
  if (!IsOurs(own->host)) {
    return internal::Cat("this server doesn't go by the name ", internal::Excerpt(own->host),
                         "; if it should, start orreryd with --http-origin ",
                         internal::Excerpt(own->text));
  }
  if (!origin.has_value()) return std::nullopt;
  const std::optional<WebOrigin> page = ParseOrigin(*origin);
  if (!page.has_value())
    return "a page without an origin, such as a local file, may not connect; serve it over HTTP";
  if (page->text == own->text || origins_.contains(page->text)) return std::nullopt;
  return internal::Cat("pages of ", internal::Excerpt(page->text),
                       " may not connect; if they should, name them with --http-origin");
}

}  // namespace orrery::server
