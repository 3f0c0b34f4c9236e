#include "http/socket.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <optional>

#include "codec/credentials.h"
#include "orrery/internal/failure.h"

namespace orrery::server {

using boost::asio::ip::tcp;
namespace ssl = boost::asio::ssl;

struct TlsContext::Parts {
  ssl::context context{ssl::context::tls_server};
};

TlsContext::TlsContext() : parts_(std::make_unique<Parts>()) {}
TlsContext::~TlsContext() = default;

std::unique_ptr<TlsContext> TlsContext::For(const ServerOptions& options) {
  const std::string certificates = codec::ReadCertificates(options.tls_cert_file);
  if (certificates.empty()) return nullptr;
  const std::string key = codec::ReadKeyOf(certificates, options.tls_key_file);
  const std::string authority = codec::ReadCertificates(options.tls_client_ca_file);
  std::unique_ptr<TlsContext> tls(new TlsContext);
  ssl::context& context = tls->parts_->context;
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  try {
    context.use_certificate_chain(boost::asio::buffer(certificates));
    context.use_private_key(boost::asio::buffer(key), ssl::context::pem);
    if (authority.empty()) return tls;
    context.add_certificate_authority(boost::asio::buffer(authority));
    context.set_verify_mode(ssl::verify_peer | ssl::verify_fail_if_no_peer_cert);
  } catch (const boost::system::system_error& error) {
    internal::Fail(Reason::kInvalidValue, "can't set up TLS for HTTP: ", error.what());
  }
  // With client certificates and without this, OpenSSL fails each attempt to resume a session.
  constexpr unsigned char kSessions[] = "orrery";
  SSL_CTX_set_session_id_context(context.native_handle(), kSessions, sizeof(kSessions));
  return tls;
}

bool TlsContext::Certifies(const std::string& host) const {
  X509* const certificate = SSL_CTX_get0_certificate(parts_->context.native_handle());
  return X509_check_host(certificate, host.data(), host.size(), 0, nullptr) == 1;
}

struct Socket::Parts {
  // Closing with bytes unread would reset the connection, and the peer might lose our last ones.
  static void Drain(std::shared_ptr<Parts> parts, Done done) {
    Parts& own = *parts;
    own.unwanted.resize(4096);
    own.plain.async_read_some(boost::asio::buffer(own.unwanted),
                              [parts = std::move(parts), done = std::move(done)](
                                  error_code error, std::size_t /*bytes*/) mutable {
                                if (!error) return Drain(std::move(parts), std::move(done));
                                error_code ignored;
                                parts->plain.close(ignored);
                                done(error == boost::asio::error::eof ? error_code() : error);
                              });
  }

  tcp::socket plain;
  std::optional<ssl::stream<tcp::socket&>> tls = std::nullopt;
  std::string unwanted = {};
};

Socket::Socket(boost::asio::io_context& io, int fd, TlsContext* tls)
    : executor_(io.get_executor()), parts_(new Parts{tcp::socket(io)}) {
  int family = AF_INET;
  socklen_t size = sizeof(family);
  getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &size);
  error_code error;
  parts_->plain.assign(family == AF_INET ? tcp::v4() : tcp::v6(), fd, error);
  if (error) close(fd);  // The first read then fails.
  if (tls != nullptr) parts_->tls.emplace(parts_->plain, tls->parts_->context);
}

Socket::Socket(Socket&& other) noexcept = default;

Socket::~Socket() {
  if (parts_ != nullptr) Close();
}

std::string Socket::peer() const {
  error_code gone;
  const tcp::endpoint other = parts_->plain.remote_endpoint(gone);
  return internal::Cat(other.address().to_string(), ":", other.port());
}

void Socket::Handshake(Done done) {
  auto then = [parts = parts_, done = std::move(done)](error_code error = {}) mutable {
    done(error);
  };
  if (!parts_->tls.has_value()) return boost::asio::post(executor_, std::move(then));
  parts_->tls->async_handshake(ssl::stream_base::server, std::move(then));
}

void Socket::Shutdown(Done done) {
  auto drain = [parts = parts_, done = std::move(done)](error_code error = {}) mutable {
    parts->plain.shutdown(tcp::socket::shutdown_send, error);
    Parts::Drain(std::move(parts), std::move(done));
  };
  if (!parts_->tls.has_value()) return drain();
  // This sends close_notify without waiting for the peer's.
  SSL_set_shutdown(parts_->tls->native_handle(), SSL_RECEIVED_SHUTDOWN);
  parts_->tls->async_shutdown(std::move(drain));
}

void Socket::Close() {
  error_code ignored;
  parts_->plain.close(ignored);
}

void Socket::Read(const List<boost::asio::mutable_buffer>& buffers, Transferred done) {
  auto then = [parts = parts_, done = std::move(done)](
                  error_code error, std::size_t bytes) mutable { done(error, bytes); };
  parts_->tls.has_value() ? parts_->tls->async_read_some(buffers, std::move(then))
                          : parts_->plain.async_read_some(buffers, std::move(then));
}

void Socket::Write(const List<boost::asio::const_buffer>& buffers, Transferred done) {
  auto then = [parts = parts_, done = std::move(done)](
                  error_code error, std::size_t bytes) mutable { done(error, bytes); };
  parts_->tls.has_value() ? parts_->tls->async_write_some(buffers, std::move(then))
                          : parts_->plain.async_write_some(buffers, std::move(then));
}

}  // namespace orrery::server
