#include "transport/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "codec/address.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

using namespace std::chrono_literals;

struct Endpoint {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  };
  socklen_t size;

  bool is_v4() const { return any.sa_family == AF_INET; }
  in_port_t& port() { return is_v4() ? v4.sin_port : v6.sin6_port; }
  bool is_loopback() const {
    return is_v4() ? ntohl(v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                   : IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr);
  }
};

[[noreturn]] void Refuse(const std::string& address, const char* why) {
  internal::Fail(Reason::kUnavailable, "can't listen on ", internal::Excerpt(address), ": ", why);
}

std::vector<Endpoint> Resolve(const std::string& address) {
  std::string host = codec::HostOf(address);
  const std::string port = address.substr(host.size() + 1);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &wanted, &first); error != 0)
    Refuse(address, gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  std::vector<Endpoint> endpoints;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    // A hosts file may list an address twice.
    if (std::any_of(endpoints.begin(), endpoints.end(), [&](const Endpoint& known) {
          return std::memcmp(&known.any, found->ai_addr, found->ai_addrlen) == 0;
        })) {
      continue;
    }
    Endpoint& endpoint = endpoints.emplace_back();
    endpoint.size = found->ai_addrlen;
    std::memcpy(&endpoint.v6, found->ai_addr, found->ai_addrlen);
  }
  return endpoints;
}

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof(value));
}

ino_t InodeOf(int fd) {
  struct stat status {};
  return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

Listener::Socket::Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}

Listener::Socket::~Socket() {
  if (fd_ >= 0) close(fd_);
}

bool Listener::IsLoopback(const std::string& address) {
  const std::vector<Endpoint> endpoints = Resolve(address);
  return std::all_of(endpoints.begin(), endpoints.end(), std::mem_fn(&Endpoint::is_loopback));
}

Listener::Listener(const std::string& address, std::size_t max_connections, double share,
                   Meters& meters)
    : meters_(meters), wake_(eventfd(0, EFD_CLOEXEC)) {
  if (wake_.fd() < 0) Refuse(address, std::strerror(errno));
  // Spare connections, so that a client beyond the limit can still get an error or check health.
  constexpr std::size_t kSpare = 256;
  most_ = 2 * std::min<std::size_t>(max_connections, 1 << 30) + kSpare;
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0)
    most_ = static_cast<std::size_t>(std::min<double>(most_, share * files.rlim_cur));

  in_port_t port = 0;
  int error = 0;
  for (Endpoint& endpoint : Resolve(address)) {
    if (port != 0) endpoint.port() = port;
    Socket bound(socket(endpoint.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    SetOption(bound.fd(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (!endpoint.is_v4()) SetOption(bound.fd(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(bound.fd(), &endpoint.any, endpoint.size) != 0 || listen(bound.fd(), SOMAXCONN) != 0 ||
        getsockname(bound.fd(), &endpoint.any, &endpoint.size) != 0) {
      // A name may stand for an IPv6 address too, on a machine without IPv6.
      if ((error = errno) == EADDRINUSE) Refuse(address, "the port is in use");
      continue;
    }
    port = endpoint.port();
    listening_.push_back(std::move(bound));
  }
  if (listening_.empty())
    Refuse(address,
           error == EADDRNOTAVAIL ? "the address is not this machine's" : std::strerror(error));
  address_ = internal::Cat(codec::HostOf(address), ":", ntohs(port));
}

Listener::~Listener() {
  eventfd_write(wake_.fd(), 1);
  if (thread_.joinable()) thread_.join();
}

void Listener::Start(Handler handler) {
  thread_ = std::thread([this, handler = std::move(handler)] {
    std::vector<pollfd> polled = {{wake_.fd(), POLLIN}};
    for (const Socket& socket : listening_) polled.push_back({socket.fd(), POLLIN});
    while (polled[0].revents == 0) {
      if (poll(polled.data(), polled.size(), -1) <= 0) continue;
      for (std::size_t i = 1; i < polled.size(); ++i) {
        if (polled[i].revents != 0) Accept(polled[i].fd, handler);
      }
    }
  });
}

void Listener::Accept(int listening, const Handler& handler) {
  const int socket = accept4(listening, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (socket < 0) {
    // Out of descriptors or memory, perhaps. The connection waits, and poll would return at once.
    if (errno != EAGAIN && errno != ECONNABORTED) std::this_thread::sleep_for(20ms);
    return;
  }
  if (!HasRoom()) {
    ++meters_.dropped_connections;
    close(socket);
    return;
  }
  SetOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  open_[socket] = InodeOf(socket);
  handler(listening, socket);
}

bool Listener::HasRoom() {
  if (open_.size() < most_) return true;
  const auto now = std::chrono::steady_clock::now();
  if (now < full_until_) return false;
  std::erase_if(open_, [](const auto& entry) { return InodeOf(entry.first) != entry.second; });
  if (open_.size() < most_) return true;
  full_until_ = now + 10ms;
  return false;
}

}  // namespace orrery::server
