#include "support/name_server.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <stdexcept>

namespace orrery::test {
namespace {

// RFC 1035, section 4. Only a question for an A record gets a record.
std::string Answer(const std::string& query, std::uint8_t last_byte) {
  constexpr std::size_t kHeaderBytes = 12;
  const std::size_t type = query.find('\0', kHeaderBytes) + 1;
  const bool wants_address = query.compare(type, 2, std::string{0, 1}) == 0;
  const std::string header =
      query.substr(0, 2) + std::string{'\x81', '\x80', 0, 1, 0, wants_address, 0, 0, 0, 0};
  const std::string question = query.substr(kHeaderBytes, type + 4 - kHeaderBytes);
  const std::string record = {
      '\xC0', kHeaderBytes, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, static_cast<char>(last_byte)};
  return header + question + (wants_address ? record : "");
}

}  // namespace

NameServer::NameServer() : socket_(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket_, generic, size) != 0 || getsockname(socket_, generic, &size) != 0)
    throw std::runtime_error("the name server can't listen");
  address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  thread_ = std::thread([this] { Serve(); });
}

NameServer::~NameServer() {
  ending_ = true;
  thread_.join();
  close(socket_);
}

void NameServer::Serve() {
  constexpr int kPollMs = 2;
  while (!ending_) {
    pollfd waiting{.fd = socket_, .events = POLLIN};
    if (poll(&waiting, 1, kPollMs) <= 0) continue;
    std::string query(512, '\0');
    sockaddr_in sender{};
    socklen_t size = sizeof(sender);
    auto* const generic = reinterpret_cast<sockaddr*>(&sender);
    if (recvfrom(socket_, query.data(), query.size(), 0, generic, &size) <= 0) continue;
    const std::string answer = Answer(query, last_byte_);
    sendto(socket_, answer.data(), answer.size(), 0, generic, size);
  }
}

}  // namespace orrery::test
