#include "clients.h"

#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "orrery/internal/failure.h"
#include "support/process.h"
#include "support/raw_client.h"

namespace orrery::soak {
namespace {

using namespace std::chrono_literals;
using internal::Cat;

constexpr int kFieldEntities = 20'000;

void Expect(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

std::string Noise(std::size_t bytes, std::mt19937& random) {
  std::string noise(bytes, '\0');
  for (char& c : noise) c = static_cast<char>(random());
  return noise;
}

class Actor {
 public:
  Actor(int number, const std::string& address, Ledger& ledger)
      : number_(number),
        address_(address),
        ledger_(ledger),
        client_(ConnectTo(address)),
        bank_(OrThrow(client_.Open("bank"))),
        field_(OrThrow(client_.Open(Cat("field", number / 16 % 2)))),
        random_(number) {}

  void operator()() {
    try {
      Act();
    } catch (const Error& error) {
      if (error.reason() != Reason::kOutOfMemory) throw;
      ++ledger_.out_of_memory;
    }
    ++ledger_.rounds;
  }

 private:
  void Act() {
    if (number_ == 0) return Hog();
    if (number_ == 1) return SendNonsense();
    switch (number_ % 8) {
      case 0:
        return ForkAndDrop();
      case 1:
        return StallAQuery();
      case 2:
        return Watch(0ms);
      case 3:
        return Watch(4s);
      case 4:
        return Sort();
      default:
        return Deposit();
    }
  }

  void Rest(std::chrono::milliseconds most) {
    std::this_thread::sleep_for(random_() % (most.count() + 1) * 1ms);
  }

  void Deposit() {
    Rest(40ms);
    OrThrow(
        bank_.Execute("UPDATE Account.balance = Account.balance + 1 WHERE Account.owner = $me;"
                      "UPDATE Vault.total = Vault.total + 1",
                      {{"me", number_}}));
    ++ledger_.deposits[number_];
    OrThrow(
        bank_.Execute("REQUIRE (SELECT sum(Account.balance)) = Vault.total ELSE 'half a commit'"));
  }

  void Sort() {
    Rest(1s);
    const auto results = OrThrow(
        field_.Execute("SELECT id ORDER BY P.x; SELECT floor(P.x) AS x, count(*) GROUP BY x"));
    Expect(results[0].rows.size() == kFieldEntities, "a sort lost rows");
  }

  void StallAQuery() {
    const absl::Status status = field_
                                    .Query("SELECT P", {},
                                           [&](std::size_t, const Table&) {
                                             Rest(3s);
                                             return absl::AbortedError("gone");
                                           })
                                    .status();
    if (!absl::IsAborted(status)) OrThrow(status);
  }

  void Watch(std::chrono::milliseconds stall) {
    Rest(200ms);
    Watcher watcher =
        OrThrow(field_.Watch("SELECT P WHERE P.x < $x", {{"x", stall > 0ms ? 1000 : 5}}));
    std::uint64_t revision = 0;
    for (int update = 0; update < (stall > 0ms ? 2 : 30); ++update) {
      const std::uint64_t next = OrThrow(watcher.Next()).revision;
      Expect(std::exchange(revision, next) <= next, "a watch went back");
      Rest(stall);
    }
  }

  void ForkAndDrop() {
    Rest(4s);
    const std::string name = Cat("fork", number_);
    const absl::Status ticked = OrThrow(client_.Fork("field0", name)).Tick(1);
    OrThrow(client_.Drop(name));
    OrThrow(ticked);
  }

  // Fills the server's memory, and empties it again.
  void Hog() {
    Rest(4s);
    const RemoteWorld world = OrThrow(client_.Open("default"));
    Expect(absl::IsResourceExhausted(world.Execute("SPAWN 4000000000 OF Junk").status()),
           "four billion fitted");
    absl::Status status;
    while (status.ok())
      status = world.Execute("SPAWN 2000 OF Junk {text: $text}", {{"text", std::string(2000, 'x')}})
                   .status();
    Rest(200ms);
    const absl::Status destroyed = world.Execute("DESTROY ALL").status();
    Expect(destroyed.ok(), "a destroy was refused: " + destroyed.ToString());
    OrThrow(status);
  }

  void SendNonsense() {
    Rest(100ms);
    const auto methods =
        std::to_array({"Query", "Apply", "Execute", "Restore", "Session", "Watch", "Nothing"});
    const bool oversized = ++sent_ % 40 == 0;
    const absl::Status status =
        test::CallRaw(
            address_, methods[random_() % methods.size()],
            {oversized ? std::string(65 << 20, 'x') : "\xFF" + Noise(random_() % 2000, random_)},
            sent_ % 7 == 0 ? "wrong" : kToken)
            .status;
    Expect(!absl::IsInternal(status) && !absl::IsDeadlineExceeded(status) &&
               !(oversized && status.ok()),
           "nonsense got " + status.ToString());
  }

  const int number_;
  const std::string address_;
  Ledger& ledger_;
  const Client client_;
  const RemoteWorld bank_;
  const RemoteWorld field_;
  std::mt19937 random_;
  int sent_ = 0;
};

}  // namespace

Client ConnectTo(const std::string& address) {
  return OrThrow(Connect(address, {.token = kToken}));
}

void SetUp(const Client& client) {
  OrThrow(OrThrow(client.Open("default")).Execute("CREATE COMPONENT Junk (text string)"));
  OrThrow(OrThrow(client.Create("bank"))
              .Execute("CREATE COMPONENT Account (owner i64, balance i64); CREATE RESOURCE Vault "
                       "(total i64);"
                       "SPAWN $n OF Account {owner: index}",
                       {{"n", kClients}}));
  for (const char* name : {"field0", "field1"}) {
    OrThrow(OrThrow(client.Create(name))
                .Execute("CREATE COMPONENT P (x f32, y f32); SPAWN $n OF P {x: random() * 1000};"
                         "CREATE SYSTEM drift { UPDATE P.y = P.y + normal() };"
                         "CREATE SYSTEM turn_over { DESTROY WHERE P.y > 20;"
                         "  SPAWN $n - (SELECT count(*) WITH P) OF P {x: random() * 1000} }",
                         {{"n", kFieldEntities}}));
  }
}

std::function<void()> MakeClient(int number, const std::string& address, Ledger& ledger) {
  return Actor(number, address, ledger);
}

void Visit(const std::string& address, std::mt19937& random) {
  const auto manner = random() % 8;
  if (manner == 0) return ConnectTo(address).Worlds().status().IgnoreError();
  const int connection = test::ConnectSocket(address);
  const std::string preface =
      "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + std::string("\0\0\0\4\0\0\0\0\0", 9);
  const std::string said =
      (manner & 2 ? preface : "") + (manner & 4 ? Noise(random() % 200, random) : "");
  send(connection, said.data(), said.size(), MSG_NOSIGNAL);
  const linger reset{.l_onoff = static_cast<int>(manner & 1), .l_linger = 0};
  setsockopt(connection, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
  close(connection);
}

void Audit(const Client& client, const Ledger& ledger) {
  const Table rows =
      OrThrow(OrThrow(client.Open("bank")).Execute("SELECT Account.balance ORDER BY Account.owner"))
          .at(0)
          .rows;
  for (int number = 0; number < kClients; ++number) {
    const std::int64_t balance = rows.columns.at(0).Values<std::int64_t>()[number];
    Expect(balance == ledger.deposits[number],
           Cat("client ", number, " was told of ", ledger.deposits[number].load(),
               " deposits, and the bank has ", balance));
  }
}

}  // namespace orrery::soak
