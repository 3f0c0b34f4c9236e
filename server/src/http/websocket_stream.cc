#include "http/websocket_stream.h"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "codec/data.h"
#include "codec/error.h"
#include "connections/connection.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "orrery/internal/failure.h"

namespace orrery::server {
namespace {

namespace websocket = boost::beast::websocket;

// Anyone can send this much, with no token.
constexpr std::size_t kMaxFirstMessageBytes = 64 << 10;

// A message as it arrives. A large one counts against the memory limit as its call will.
class IncomingMessage {
 public:
  std::string_view bytes() const { return {buffer_.data(), size_}; }

  // Fails if memory is short.
  boost::asio::mutable_buffer Room() {
    constexpr std::size_t kLeastBytes = 512;
    if (size_ == buffer_.size()) {
      const std::size_t larger = std::clamp(2 * size_, kLeastBytes, codec::kMaxRequestBytes + 1);
      if (larger > kMaxFirstMessageBytes && account_ == nullptr)
        account_ = std::make_unique<internal::MemoryAccount>(internal::MemoryAccount::Owner::kCall);
      const internal::MemoryAccount::Scope booked(account_.get());
      const internal::UseMemoryReserve reserve;  // The message may be a batch of destroys.
      if (account_ != nullptr) internal::ExpectRoomFor(larger);
      buffer_.reserve(larger);
      buffer_.resize(larger);
    }
    return boost::asio::buffer(buffer_) + size_;
  }
  void Commit(std::size_t bytes) { size_ += bytes; }

 private:
  std::unique_ptr<internal::MemoryAccount> account_;
  std::vector<char> buffer_;
  std::size_t size_ = 0;
};

// The functions of Stream only post to the site's thread, which does all else.
class WebSocketStream final : public Site::Peer,
                              public Stream,
                              public std::enable_shared_from_this<WebSocketStream> {
 public:
  WebSocketStream(Site& site, Socket socket)
      : Peer(site),
        site_(site),
        peer_(socket.peer()),
        socket_(std::move(socket)),
        timer_(site.io) {}

  void Accept(const UpgradeRequest& request) {
    ExpectPongs(true);
    socket_.set_option(websocket::stream_base::decorator([](websocket::response_type& response) {
      response.set(boost::beast::http::field::server, "orreryd");
    }));
    socket_.binary(true);
    socket_.auto_fragment(false);
    socket_.read_message_max(0);  // Read enforces limits, with clearer errors.
    CloseAfter(site_.context.options.keepalive);
    socket_.async_accept(request, [self = shared_from_this()](error_code error) {
      error ? self->Close() : self->Read();
    });
  }

  void Receive() override {
    Post([this] { std::exchange(holds_first_, false) ? Deliver() : Read(); });
  }
  void Send(std::vector<SharedBytes> pieces) override {
    Post([this, pieces = std::move(pieces)]() mutable {
      if (!end_.has_value()) Write(std::move(pieces));
    });
  }
  void Finish(const absl::Status& status) override {
    Post([this, status] { End(status); });
  }
  void Abort() override {
    Post([this] { Close(); });
  }

  void Close() override {
    closed_ = true;
    timer_.cancel();
    socket_.next_layer().Close();
    Detach();
  }

 private:
  template <class F>
  void Post(F work) {
    boost::asio::post(site_.io, [self = shared_from_this(), work = std::move(work)]() mutable {
      if (!self->closed_) work();
    });
  }

  // Beast sees a pong only during a read, so silence counts only then.
  void ExpectPongs(bool expected) {
    using websocket::stream_base;
    const Clock::duration keepalive = site_.context.options.keepalive;
    socket_.set_option(
        stream_base::timeout{.handshake_timeout = keepalive,
                             .idle_timeout = expected ? 2 * keepalive : stream_base::none(),
                             .keep_alive_pings = true});
  }

  void CloseAfter(Clock::duration time) {
    timer_.expires_after(time);
    timer_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (!cancelled) self->Close();
    });
  }

  void Detach() {
    if (connection_ != nullptr) std::exchange(connection_, nullptr)->OnClosed();
  }

  void ExpectAllowed(std::size_t bytes) const {
    if (socket_.got_text())
      internal::Fail(Reason::kInvalidRequest,
                     "each message must be binary: an orrery.v1.SessionRequest");
    if (connection_ == nullptr && bytes > kMaxFirstMessageBytes)
      internal::Fail(Reason::kLimitExceeded,
                     "the first message, which has the token, may have at most 64 KiB");
    if (bytes > codec::kMaxRequestBytes)
      internal::Fail(Reason::kLimitExceeded, "a message may have at most 64 MiB");
    if (connection_ != nullptr) connection_->ExpectMessageSize(bytes);
  }

  void Read() {
    if (end_.has_value()) return;
    const auto room = internal::Catch([&] { return incoming_.Room(); });
    if (!room.ok()) return End(room.status());
    ExpectPongs(true);
    socket_.async_read_some(*room,
                            [self = shared_from_this()](error_code error, std::size_t bytes) {
                              error ? self->Close() : self->OnRead(bytes);
                            });
  }

  void OnRead(std::size_t bytes) {
    if (closed_ || end_.has_value()) return;
    incoming_.Commit(bytes);
    const absl::Status allowed = internal::Catch([&] { ExpectAllowed(incoming_.bytes().size()); });
    if (!allowed.ok()) return End(allowed);
    if (!socket_.is_message_done()) return Read();
    ExpectPongs(false);
    connection_ == nullptr ? Open() : Deliver();
  }

  // The first message waits until the connection has let its sender in, and asks for a message.
  void Open() {
    timer_.cancel();
    holds_first_ = true;
    connection_ =
        std::make_shared<Connection>(shared_from_this(), *Framing::Of("Multiplex"), site_.context);
    site_.context.pool.Post(Pool::Kind::kCall, [self = shared_from_this(), connection = connection_,
                                                first = std::string(incoming_.bytes())] {
      v1::SessionRequest request;
      const bool has_token = request.ParseFromString(first) && !request.token().empty();
      connection->Open({has_token ? "Bearer " + request.token() : "", self->peer_},
                       self->site_.admission, self->site_.backend);
    });
  }

  void Deliver() {
    if (connection_ == nullptr) return;
    site_.context.pool.Post(Pool::Kind::kCall, [connection = connection_,
                                                message = std::exchange(incoming_, {})] {
      const std::string_view bytes = message.bytes();
      google::protobuf::io::ArrayInputStream input(bytes.data(), static_cast<int>(bytes.size()));
      connection->OnMessage(input, bytes.size());
    });
  }

  void Write(std::vector<SharedBytes> pieces) {
    writing_ = true;
    std::vector<boost::asio::const_buffer> buffers;
    buffers.reserve(pieces.size());
    for (const SharedBytes& piece : pieces) buffers.push_back(boost::asio::buffer(*piece));
    socket_.async_write(buffers, [self = shared_from_this(), pieces = std::move(pieces)](
                                     error_code error, std::size_t /*bytes*/) {
      self->writing_ = false;
      if (error) return self->Close();
      if (self->end_.has_value()) return self->SayGoodbye();
      if (self->connection_ != nullptr) self->connection_->OnSent();
    });
  }

  void End(const absl::Status& status) {
    if (end_.has_value()) return;
    end_ = status;
    Detach();
    CloseAfter(site_.context.options.keepalive);
    if (!writing_) SayGoodbye();
  }

  // A close frame has room for only 123 bytes, so the reason goes in a message before it.
  void SayGoodbye() {
    if (end_->ok())
      return socket_.async_close(
          websocket::close_code::normal,
          [self = shared_from_this()](error_code /*error*/) { self->Close(); });
    v1::SessionResponse last;
    codec::Encode(std::exchange(*end_, absl::OkStatus()), *last.mutable_end());
    Write({std::make_shared<const std::string>(last.SerializeAsString())});
  }

  Site& site_;
  const std::string peer_;
  IncomingMessage incoming_;
  websocket::stream<Socket, /*deflateSupported=*/false> socket_;
  boost::asio::steady_timer timer_;
  std::shared_ptr<Connection> connection_;  // From the first message until the end.
  bool holds_first_ = false;
  bool writing_ = false;
  std::optional<absl::Status> end_;  // OK once there is nothing more to say.
  bool closed_ = false;
};

}  // namespace

void ServeWebSocket(Site& site, Socket socket, const UpgradeRequest& request) {
  const auto stream = std::make_shared<WebSocketStream>(site, std::move(socket));
  stream->Accept(request);
  site.Add(stream);
}

}  // namespace orrery::server
