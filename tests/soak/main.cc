// usage: orrery_soak [SECONDS]
//
// Works a durable orreryd hard, under a memory cap, in spells. After each, all clients leave,
// and its threads, descriptors and memory must be back where they were after the first. Then it is
// killed, and must have lost nothing.

#include <csignal>
#include <future>
#include <iostream>
#include <thread>

#include "clients.h"
#include "orrery/internal/failure.h"
#include "support/process.h"

namespace orrery::soak {
namespace {

using Clock = std::chrono::steady_clock;
using internal::Cat;

constexpr std::size_t kCapMib = 256;
constexpr int kVisits = 10'002;

struct Level {
  explicit Level(const test::ServerProcess& server)
      : threads(server.Status("Threads")),
        files(server.OpenFiles()),
        resident_mib(server.Status("VmRSS") >> 10) {}

  // gRPC keeps a few spare threads, and request ids are remembered for minutes.
  bool IsNear(const Level& first) const {
    return threads <= first.threads + 8 && files <= first.files + 8 &&
           resident_mib <= first.resident_mib + kCapMib / 4;
  }
  std::string ToString() const {
    return Cat(threads, " threads, ", files, " descriptors, ", resident_mib, " MiB");
  }

  std::size_t threads;
  std::size_t files;
  std::size_t resident_mib;
};

void RunSpell(const std::string& address, Clock::duration length, int visits, Ledger& ledger) {
  const Clock::time_point start = Clock::now();
  std::vector<std::future<void>> clients;
  clients.reserve(kClients);
  for (int number = 0; number < kClients; ++number) {
    clients.push_back(
        std::async(std::launch::async, [&, act = MakeClient(number, address, ledger)] {
          while (Clock::now() < start + length) act();
        }));
  }
  const Client client = ConnectTo(address);
  const std::vector<RemoteWorld> fields = {OrThrow(client.Open("field0")),
                                           OrThrow(client.Open("field1"))};
  std::mt19937 random(ledger.rounds);
  for (int visit = 0; visit < visits; ++visit) {
    // A tick that finds no memory pauses its world.
    if (const RemoteWorld& field = fields[visit / 50 % 2];
        visit % 50 == 0 && !OrThrow(field.Stats()).clock.running)
      OrThrow(field.Run(30));
    std::this_thread::sleep_until(start + length * visit / visits);
    Visit(address, random);
  }
  for (std::future<void>& done : clients) done.get();
}

void Soak(std::chrono::seconds length) {
  const test::ScratchDirectory scratch;
  const std::vector<std::string> flags = {
      "--data-dir",   scratch.path(),      "--token",         kToken,
      "--max-memory", Cat(kCapMib, "MiB"), "--watch-history", "8MiB"};
  Ledger ledger;
  test::ServerProcess server(flags);
  SetUp(ConnectTo(server.address()));
  const Level idle(server);
  std::cout << "at the start: " << idle.ToString() << std::endl;
  std::optional<Level> first;
  const bool short_form = length < std::chrono::minutes(2);
  const int spells = short_form ? 3 : 6;
  for (int spell = 1; spell <= spells; ++spell) {
    RunSpell(server.address(), Clock::duration(length) / spells, kVisits / spells, ledger);
    // Below its cap, the server gives freed memory back only every ten seconds.
    if (!short_form) std::this_thread::sleep_for(std::chrono::seconds(11));
    // By then it has started the threads that it keeps, and its allocator has grown.
    const bool level = test::Eventually([&] {
      const Level now(server);
      return first.has_value() ? now.IsNear(*first)
                               : now.threads <= idle.threads + 20 && now.files <= idle.files + 8 &&
                                     now.resident_mib < kCapMib;
    });
    const WorldStats stats = OrThrow(OrThrow(ConnectTo(server.address()).Open("bank")).Stats());
    std::cout << "after spell " << spell << ": " << Level(server).ToString() << ", of which "
              << (stats.server.memory_bytes >> 20) << " are in use" << std::endl;
    if (!level) throw std::runtime_error("the server did not come back to its level");
    if (spell == 1) first.emplace(server);
    Audit(ConnectTo(server.address()), ledger);
  }
  const std::size_t peak_mib = server.Status("VmHWM") >> 10;
  std::cout << ledger.rounds << " rounds by " << kClients << " clients, " << ledger.out_of_memory
            << " refused for memory; " << kVisits << " connections came and went; at most "
            << peak_mib << " MiB resident under a cap of " << kCapMib << std::endl;
  if (ledger.out_of_memory == 0) throw std::runtime_error("the cap was never reached");
  if (peak_mib > 2 * kCapMib + 64) throw std::runtime_error("the cap did not hold");
  server.Signal(SIGKILL);
  if (server.Wait() != 128 + SIGKILL) throw std::runtime_error("the server had died");
  const test::ServerProcess restarted(flags);
  Audit(ConnectTo(restarted.address()), ledger);
  std::cout << "after SIGKILL, no acknowledged write is lost" << std::endl;
}

}  // namespace
}  // namespace orrery::soak

int main(int argc, char** argv) {
  try {
    orrery::soak::Soak(std::chrono::seconds(argc > 1 ? std::stoi(argv[1]) : 600));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << "\n";
    return 1;
  }
}
