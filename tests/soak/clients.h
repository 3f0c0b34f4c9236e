// The kinds of client in a soak.

#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "orrery/client.h"

namespace orrery::soak {

inline constexpr char kToken[] = "soak";
inline constexpr int kClients = 64;

// What the server has acknowledged, and what it has refused.
struct Ledger {
  std::vector<std::atomic<std::int64_t>> deposits =
      std::vector<std::atomic<std::int64_t>>(kClients);
  std::atomic<std::uint64_t> rounds = 0;
  std::atomic<std::uint64_t> out_of_memory = 0;
};

Client ConnectTo(const std::string& address);

// Makes the worlds, and starts those that tick.
void SetUp(const Client& client);

// Does one round of a client's work each time it is called. It throws for anything that a healthy
// server with little memory should not do.
std::function<void()> MakeClient(int number, const std::string& address, Ledger& ledger);

// Makes a connection, and ends it in one of several ways, few of them polite.
void Visit(const std::string& address, std::mt19937& random);

// Throws unless the bank has just the deposits that were acknowledged.
void Audit(const Client& client, const Ledger& ledger);

}  // namespace orrery::soak
