#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "orrery/schema.h"
#include "orrery/table.h"

namespace orrery {

struct EntityStats {
  std::uint64_t alive = 0;
  std::uint64_t recycled = 0;     // Slots that wait to be used again.
  std::uint64_t capacity = 0;     // Slots that there is memory for.
  std::uint64_t terminating = 0;  // Among the living: those that wait for a finalizer.
};

struct IndexStats {
  std::string name;
  bool unique = false;
  std::uint64_t entities = 0;  // Whose key has no null.
  std::uint64_t keys = 0;      // Different ones.
  std::uint64_t bytes = 0;
};

// For a type with isotopes, the numbers are sums over them.
struct ComponentStats {
  std::string name;
  std::uint64_t entities = 0;
  std::uint64_t bytes_per_entity = 0;
  ComponentOptions options = {};
  std::uint64_t bytes = 0;       // Of its values, change marks and indexes.
  std::uint64_t references = 0;  // That are not null.
  std::uint64_t isotopes = 0;    // That some entity has.
  std::vector<IndexStats> indexes = {};
  std::vector<std::string> checks = {};  // The names of its CHECKs.
};

struct KindStats {
  std::string name;
  std::uint64_t entities = 0;
};

struct ArchetypeStats {
  std::vector<std::string> components;  // By name: its kind, and those with table storage.
  std::uint64_t entities = 0;
  std::uint64_t capacity = 0;
  std::uint64_t bytes = 0;
  std::uint64_t bytes_per_entity = 0;  // Of one row: its components and a 4-byte index.
};

struct SystemStats {
  std::string name;
  bool native = false;  // Written in C++.
  std::uint64_t runs = 0;
  double last_seconds = 0;
  double total_seconds = 0;
  SystemOptions options = {};
  std::uint64_t skips = 0;            // Runs that failed, and were undone under ON ERROR SKIP.
  std::string last_error = {};        // Of the last of those, which was in...
  std::uint64_t last_error_tick = 0;  // ...this tick, counting from 0.
  std::vector<StatementWarning> warnings = {};  // Of its last run.
};

struct TickFailure {
  std::string system;
  std::string message;

  friend bool operator==(const TickFailure&, const TickFailure&) = default;
};

// How a server is ticking a world by itself.
struct ClockStats {
  bool running = false;
  double rate = 0;             // Ticks a second that were asked for.
  double measured_rate = 0;    // Over about the last second.
  bool behind = false;         // Whether it missed its rate in that time.
  std::uint64_t overruns = 0;  // Ticks that ended after the next was due.
};

// A server's watches of a world.
struct WatchStats {
  std::uint64_t watchers = 0;
  std::uint64_t queries = 0;            // Different ones; watchers of the same share the work.
  std::uint64_t history_revisions = 0;  // From which a watch can resume.
  std::uint64_t history_bytes = 0;
  std::uint64_t history_budget = 0;
};

// Of the server that has a world.
struct ServerStats {
  std::uint64_t reads = 0;  // Calls on this world since the server started, but not for stats.
  std::uint64_t writes = 0;
  std::uint64_t memory_bytes = 0;  // For all its worlds; see MemoryInUse.
  std::uint64_t memory_limit = 0;
};

// A call that a server has begun on a world, or a tick of its clock.
struct RunningCall {
  std::uint64_t id = 0;    // For RemoteWorld::Cancel.
  std::string method;      // As the protocol names it.
  std::string caller;      // The name of its token, if it had one.
  std::string statements;  // Their beginning, without their parameters.
  double seconds = 0;
  bool waiting = false;  // For its turn, behind another.
};

struct WorldStats {
  std::uint64_t revision = 0;
  std::uint64_t tick = 0;
  std::uint64_t seed = 0;
  std::uint64_t bytes = 0;  // In pages, shared ones too, but not what values own on the heap.
  bool locked = false;      // Being iterated.
  EntityStats entities;
  std::vector<ComponentStats> components;  // By name.
  std::vector<ArchetypeStats> archetypes;  // In the order in which queries visit them.
  std::vector<SystemStats> systems;        // In the order in which they run.
  std::optional<TickFailure> failure;      // Set from a failed tick until one succeeds.
  ClockStats clock;
  std::vector<KindStats> kinds;  // By name.
  WatchStats watches;
  ServerStats server;
  std::vector<RunningCall> calls;  // Up to 100: those that run, then those that wait, oldest first.
  // The world was too busy to answer. Its revision, tick, seed and living entities are still right;
  // what else it says of its contents is from an earlier revision, or missing.
  bool stale = false;
};

}  // namespace orrery
