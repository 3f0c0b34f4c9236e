#include "support/proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <stdexcept>

namespace orrery::test {
namespace {

constexpr int kPollMs = 2;

sockaddr_in Loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

Proxy::Proxy(const std::string& server)
    : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      server_port_(static_cast<std::uint16_t>(std::stoi(server.substr(server.rfind(':') + 1)))) {
  sockaddr_in address = Loopback(0);
  socklen_t size = sizeof(address);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_, generic, size) != 0 || listen(listener_, 8) != 0 ||
      getsockname(listener_, generic, &size) != 0) {
    throw std::runtime_error("the proxy can't listen");
  }
  address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  thread_ = std::thread([this] { Serve(); });
}

Proxy::~Proxy() {
  ending_ = true;
  thread_.join();
  close(listener_);
}

void Proxy::Serve() {
  while (!ending_) {
    pollfd waiting{.fd = listener_, .events = POLLIN};
    if (poll(&waiting, 1, kPollMs) <= 0) continue;
    const int client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const sockaddr_in address = Loopback(server_port_);
    if (connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0)
      Relay(client, server);
    losing_ = cutting_ = false;
    close(client);
    close(server);
  }
}

void Proxy::Relay(int client, int server) {
  std::array<pollfd, 2> ends = {
      {{.fd = client, .events = POLLIN}, {.fd = server, .events = POLLIN}}};
  const int on = 1;
  for (const pollfd& end : ends) setsockopt(end.fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  std::array<char, 1 << 16> buffer{};
  while (!ending_ && !cutting_) {
    poll(ends.data(), ends.size(), kPollMs);
    for (const pollfd& end : ends) {
      if (end.revents == 0) continue;
      const ssize_t bytes = read(end.fd, buffer.data(), buffer.size());
      if (bytes <= 0) return;
      if (end.fd == server && losing_) continue;
      if (send(end.fd == client ? server : client, buffer.data(), bytes, MSG_NOSIGNAL) != bytes)
        return;
    }
  }
}

}  // namespace orrery::test
