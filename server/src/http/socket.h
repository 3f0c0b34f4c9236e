#pragma once

#include <boost/asio/buffer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/beast/core/role.hpp>
#include <boost/system/error_code.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/functional/any_invocable.h"

#include "orrery/server.h"

namespace orrery::server {

using boost::system::error_code;

// The server's certificate and key, and whom it trusts.
class TlsContext {
 public:
  // Null if the options have no certificate.
  static std::unique_ptr<TlsContext> For(const ServerOptions& options);
  ~TlsContext();

  bool Certifies(const std::string& host) const;

 private:
  friend class Socket;
  struct Parts;

  TlsContext();

  std::unique_ptr<Parts> parts_;
};

// A TCP connection, with or without TLS, as a stream for Beast. It hides the use of TLS and the
// handlers' types, so that Beast's templates and those of TLS are each compiled once.
class Socket {
 public:
  using Done = absl::AnyInvocable<void(error_code)>;

  // Owns the descriptor. `tls` may be null.
  Socket(boost::asio::io_context& io, int fd, TlsContext* tls);
  Socket(Socket&& other) noexcept;
  ~Socket();

  // The other side's HOST:PORT.
  std::string peer() const;
  // Call it first.
  void Handshake(Done done);
  // Stops sending, and closes once the other side has.
  void Shutdown(Done done);
  // Pending operations then fail.
  void Close();

  // The rest has the names that Asio and Beast look for.
  using executor_type = boost::asio::io_context::executor_type;
  executor_type get_executor() const { return executor_; }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    Read(Listed<boost::asio::mutable_buffer>(buffers), std::forward<Handler>(handler));
  }
  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    Write(Listed<boost::asio::const_buffer>(buffers), std::forward<Handler>(handler));
  }
  template <class Handler>
  friend void async_teardown(boost::beast::role_type /*role*/, Socket& socket, Handler&& handler) {
    socket.Shutdown(std::forward<Handler>(handler));
  }
  friend void beast_close_socket(Socket& socket) { socket.Close(); }

 private:
  struct Parts;
  using Transferred = absl::AnyInvocable<void(error_code, std::size_t)>;
  template <class Buffer>
  using List = absl::InlinedVector<Buffer, 4>;

  template <class Buffer, class Buffers>
  static List<Buffer> Listed(const Buffers& buffers) {
    List<Buffer> list;
    for (auto at = boost::asio::buffer_sequence_begin(buffers);
         at != boost::asio::buffer_sequence_end(buffers); ++at)
      list.emplace_back(*at);
    return list;
  }
  void Read(const List<boost::asio::mutable_buffer>& buffers, Transferred done);
  void Write(const List<boost::asio::const_buffer>& buffers, Transferred done);

  executor_type executor_;
  std::shared_ptr<Parts> parts_;  // Shared with pending operations.
};

}  // namespace orrery::server
