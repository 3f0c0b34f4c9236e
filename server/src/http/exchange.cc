#include "http/exchange.h"

#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/beast/websocket/rfc6455.hpp>

#include "http/pages.h"
#include "http/websocket_stream.h"
#include "orrery/internal/failure.h"

namespace orrery::server {
namespace {

namespace http = boost::beast::http;

// A page runs only its own scripts, talks only to this server, and can't turn text into markup.
constexpr char kContentPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";
constexpr std::uint32_t kMaxHeaderBytes = 32 << 10;

std::string_view Standard(boost::beast::string_view text) { return {text.data(), text.size()}; }

const char* TypeOf(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/plain; charset=utf-8";
}

// Null if there is none.
const StaticFile* FileAt(std::string_view path) {
  for (const StaticFile& file : ExplorerFiles()) {
    std::string_view name = file.name;
    if (name.ends_with(".html")) name = name == "index.html" ? "" : name.substr(0, name.rfind('.'));
    if (path.starts_with('/') && path.substr(1) == name) return &file;
  }
  return nullptr;
}

class Exchange final : public Site::Peer, public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Site& site, int fd)
      : Peer(site),
        site_(site),
        socket_(std::in_place, site.io, fd, site.tls.get()),
        timer_(site.io) {}

  void Begin() {
    LimitTime();
    socket_->Handshake([self = shared_from_this()](error_code error) {
      if (!error) self->ReadRequest();
    });
  }

  void Close() override {
    if (socket_.has_value()) socket_->Close();
  }

 private:
  // Sets a timeout for the next step, so that a slow or silent client can't keep its socket.
  void LimitTime() {
    timer_.expires_after(site_.context.options.keepalive);
    timer_.async_wait([weak = weak_from_this()](error_code cancelled) {
      if (const auto self = weak.lock(); self != nullptr && !cancelled) self->Close();
    });
  }

  void ReadRequest() {
    LimitTime();
    parser_.emplace().header_limit(kMaxHeaderBytes);
    http::async_read_header(*socket_, received_, *parser_,
                            [self = shared_from_this()](error_code error, std::size_t /*bytes*/) {
                              self->Answer(error);
                            });
  }

  void Answer(error_code error) {
    if (error == http::error::end_of_stream ||
        (error && !parser_->got_some() && received_.size() == 0))
      return;
    response_ = {};
    const UpgradeRequest& request = parser_->get();
    response_.keep_alive(!error && parser_->is_done() && request.keep_alive());
    if (error)
      return Refuse(http::status::bad_request,
                    "this is not a request in HTTP/1.1, with at most 32 KiB of headers");
    const auto origin = request.find(http::field::origin);
    if (const std::optional<std::string> objection = site_.ObjectionTo(
            Standard(request[http::field::host]),
            origin == request.end() ? std::nullopt : std::optional(Standard(origin->value())))) {
      return Refuse(http::status::forbidden, *objection);
    }
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
      response_.set(http::field::allow, "GET, HEAD");
      return Refuse(http::status::method_not_allowed, "calls go over the WebSocket at /ws");
    }
    const std::string_view target = Standard(request.target());
    const std::string_view path = target.substr(0, target.find('?'));
    path == "/ws" ? Upgrade(path != target) : SendFile(FileAt(path));
  }

  void Upgrade(bool has_query) {
    if (has_query)
      return Refuse(http::status::bad_request,
                    "/ws takes no query; a token goes in the first message");
    if (!boost::beast::websocket::is_upgrade(parser_->get())) {
      response_.set(http::field::upgrade, "websocket");
      return Refuse(http::status::upgrade_required, "/ws takes only WebSockets");
    }
    Socket socket = *std::move(socket_);
    socket_.reset();
    ServeWebSocket(site_, std::move(socket), parser_->get());
  }

  void SendFile(const StaticFile* file) {
    if (file == nullptr) {
      return Refuse(http::status::not_found, ExplorerFiles().empty()
                                                 ? "this server was built without the explorer, "
                                                   "which needs Node and -DORRERY_EXPLORER=ON"
                                                 : "there is no such page; the explorer is at /");
    }
    response_.set(http::field::etag, std::string(file->etag));
    if (Standard(parser_->get()[http::field::if_none_match]) == file->etag)
      response_.result(http::status::not_modified);
    Send(TypeOf(file->name), file->bytes);
  }

  void Refuse(http::status status, const std::string& why) {
    response_.result(status);
    Send(TypeOf(""), refusal_ = why + "\n");
  }

  void Send(const char* type, std::string_view body) {
    response_.set(http::field::content_type, type);
    response_.set(http::field::cache_control, "no-cache");
    response_.set("Content-Security-Policy", kContentPolicy);
    response_.set("X-Content-Type-Options", "nosniff");
    response_.set("Referrer-Policy", "no-referrer");
    response_.set("Cross-Origin-Opener-Policy", "same-origin");
    response_.set("Cross-Origin-Resource-Policy", "same-origin");
    response_.content_length(body.size());
    if (parser_->get().method() != http::verb::head &&
        response_.result() != http::status::not_modified)
      response_.body() = {body.data(), body.size()};
    LimitTime();
    http::async_write(
        *socket_, response_, [self = shared_from_this()](error_code error, std::size_t /*bytes*/) {
          if (error) return;
          self->response_.keep_alive() ? self->ReadRequest()
                                       : self->socket_->Shutdown([self](error_code /*error*/) {});
        });
  }

  Site& site_;
  std::optional<Socket> socket_;  // Until a WebSocket takes it over.
  boost::asio::steady_timer timer_;
  boost::beast::flat_buffer received_{2 * kMaxHeaderBytes};
  std::optional<http::request_parser<http::empty_body>> parser_;
  http::response<http::span_body<const char>> response_;
  std::string refusal_;
};

}  // namespace

void ServeRequests(Site& site, int fd) {
  const auto exchange = std::make_shared<Exchange>(site, fd);
  exchange->Begin();
  site.Add(exchange);
}

}  // namespace orrery::server
