#include "support/proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <set>
#include <stdexcept>
#include <utility>

#include "support/process.h"

namespace orrery::test {
namespace {

constexpr int kPollMs = 10;
constexpr std::size_t kPrefaceBytes = 24;
// A frame begins with three bytes of length, a type, flags, and four bytes of stream id.
constexpr std::size_t kFrameHeaderBytes = 9;

std::size_t BigEndian(std::string_view bytes) {
  std::size_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

bool Send(int socket, std::string_view bytes) {
  return send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

}  // namespace

// It passes on whole frames, so that one of its own can go between any two.
class Proxy::Connection {
 public:
  Connection(int client, int server, const std::atomic<bool>& held)
      : client_(client), server_(server), held_(held), thread_([this] { Relay(); }) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    SetFault(Fault::kCut);
    thread_.join();
    close(client_);
    close(server_);
  }

  void SetFault(Fault fault) {
    fault_ = fault;
    if (fault != Fault::kCut) return;
    shutdown(client_, SHUT_RDWR);
    shutdown(server_, SHUT_RDWR);
  }

  bool is_cut() const { return fault_ == Fault::kCut; }

  void ResetStreams(std::uint8_t code) {
    const std::scoped_lock lock(mutex_);
    for (const std::string& id : std::exchange(streams_, {})) {
      const std::string frame =
          std::string{0, 0, 4, 3, 0} + id + std::string{0, 0, 0, static_cast<char>(code)};
      Send(client_, frame);
      Send(server_, frame);
    }
    fault_ = Fault::kNone;
  }

 private:
  void Relay() {
    std::array<pollfd, 2> ends = {
        {{.fd = client_, .events = POLLIN}, {.fd = server_, .events = POLLIN}}};
    const int on = 1;
    for (const pollfd& end : ends) setsockopt(end.fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    while (fault_ != Fault::kCut) {
      poll(ends.data(), ends.size(), -1);
      while (held_ && fault_ != Fault::kCut) poll(nullptr, 0, kPollMs);
      if (fault_ == Fault::kFreeze) return;
      for (const pollfd& end : ends) {
        if (end.revents != 0 && !PassOn(end.fd)) SetFault(Fault::kCut);
      }
    }
  }

  bool PassOn(int from) {
    constexpr char kData = 0;
    constexpr char kHeaders = 1;
    std::array<char, 1 << 16> buffer{};
    const ssize_t got = read(from, buffer.data(), buffer.size());
    if (got <= 0) return false;
    const bool is_reply = from == server_;
    std::string& pending = is_reply ? from_server_ : from_client_;
    pending.append(buffer.data(), got);

    const std::scoped_lock lock(mutex_);
    while (pending.size() >= kFrameHeaderBytes) {
      const bool is_preface = !is_reply && pending.starts_with("PRI");
      const std::size_t size =
          is_preface ? kPrefaceBytes : kFrameHeaderBytes + BigEndian(pending.substr(0, 3));
      if (pending.size() < size) break;
      if (!is_reply && pending[3] == kHeaders) streams_.insert(pending.substr(5, 4));
      // Both ends must see all headers, since each changes how the next are compressed.
      const bool lost = is_reply && fault_ == Fault::kLoseReplies && pending[3] == kData;
      if (!lost && !Send(is_reply ? client_ : server_, {pending.data(), size})) return false;
      pending.erase(0, size);
    }
    return true;
  }

  const int client_;
  const int server_;
  const std::atomic<bool>& held_;
  std::atomic<Fault> fault_ = Fault::kNone;
  std::string from_client_;  // These two have the start of a frame.
  std::string from_server_;
  std::mutex mutex_;  // Guards streams_, and is held while a frame is sent.
  std::set<std::string> streams_;
  std::thread thread_;
};

Proxy::Proxy(const std::string& server)
    : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)), server_(server) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_, generic, size) != 0 || listen(listener_, 8) != 0 ||
      getsockname(listener_, generic, &size) != 0) {
    throw std::runtime_error("the proxy can't listen");
  }
  address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  thread_ = std::thread([this] { Accept(); });
}

Proxy::~Proxy() {
  ending_ = true;
  thread_.join();
  close(listener_);
}

void Proxy::Accept() {
  while (!ending_) {
    pollfd waiting{.fd = listener_, .events = POLLIN};
    if (poll(&waiting, 1, kPollMs) <= 0) continue;
    const int client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    const std::scoped_lock lock(mutex_);
    try {
      connections_.emplace_back(client, ConnectSocket(server_), held_);
      connections_.remove_if(std::mem_fn(&Connection::is_cut));
    } catch (const std::runtime_error&) {
      close(client);  // The server is down.
    }
  }
}

void Proxy::SetFault(Fault fault) {
  const std::scoped_lock lock(mutex_);
  for (Connection& connection : connections_) connection.SetFault(fault);
}

void Proxy::ResetStreams(std::uint8_t code) {
  const std::scoped_lock lock(mutex_);
  for (Connection& connection : connections_) connection.ResetStreams(code);
}

}  // namespace orrery::test
