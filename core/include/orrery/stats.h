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
  std::uint64_t recycled = 0;     // Free slots, waiting for reuse.
  std::uint64_t capacity = 0;     // Allocated slots.
  std::uint64_t terminating = 0;  // Living entities that wait for a finalizer.
};

struct IndexStats {
  std::string name;
  bool unique = false;
  std::uint64_t entities = 0;  // Indexed entities: those whose key has no null.
  std::uint64_t keys = 0;      // Distinct keys.
  std::uint64_t bytes = 0;
};

// For a type with isotopes, the numbers are sums over them.
struct ComponentStats {
  std::string name;
  std::uint64_t entities = 0;
  std::uint64_t bytes_per_entity = 0;
  ComponentOptions options = {};
  std::uint64_t bytes = 0;       // Of its values, change marks and indexes.
  std::uint64_t references = 0;  // Non-null refs.
  std::uint64_t isotopes = 0;    // Isotopes that at least one entity has.
  std::vector<IndexStats> indexes = {};
  std::vector<std::string> checks = {};  // The names of its CHECKs.
};

struct KindStats {
  std::string name;
  std::uint64_t entities = 0;
};

struct ArchetypeStats {
  std::vector<std::string> components;  // Its kind and table-stored components, sorted by name.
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
  std::string last_error = {};        // The error of the last skipped run.
  std::uint64_t last_error_tick = 0;  // The tick of that run, counting from 0.
  std::vector<StatementWarning> warnings = {};  // Of its last run.
};

struct TickFailure {
  std::string system;
  std::string message;

  friend bool operator==(const TickFailure&, const TickFailure&) = default;
};

// The state of the clock with which a server ticks a world automatically.
struct ClockStats {
  bool running = false;
  double rate = 0;             // Requested ticks per second.
  double measured_rate = 0;    // Over about the last second.
  bool behind = false;         // Whether it missed its rate in that time.
  std::uint64_t overruns = 0;  // Ticks that ended after the next was due.
};

// A server's watches of a world.
struct WatchStats {
  std::uint64_t watchers = 0;
  std::uint64_t queries = 0;            // Distinct queries; watchers of one query share the work.
  std::uint64_t history_revisions = 0;  // Revisions from which a watch can resume.
  std::uint64_t history_bytes = 0;
  std::uint64_t history_budget = 0;
};

// Statistics of the server that hosts the world.
struct ServerStats {
  std::uint64_t reads = 0;  // Calls on this world since the server started, except stats calls.
  std::uint64_t writes = 0;
  std::uint64_t memory_bytes = 0;  // For all its worlds; see MemoryInUse.
  std::uint64_t memory_limit = 0;
};

// A call that a server has begun on a world, or a tick of its clock.
struct RunningCall {
  std::uint64_t id = 0;    // For RemoteWorld::Cancel.
  std::string method;      // As the protocol names it.
  std::string caller;      // The name of its token, if it had one.
  std::string statements;  // The start of their text, without parameters.
  double seconds = 0;
  bool waiting = false;  // Queued behind another call.
};

struct WorldStats {
  std::uint64_t revision = 0;
  std::uint64_t tick = 0;
  std::uint64_t seed = 0;
  std::uint64_t bytes = 0;  // Page memory, shared pages included; not values' heap memory.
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
  std::vector<RunningCall> calls;  // Up to 100: running calls, then waiting ones, oldest first.
  // The world was too busy to answer. The revision, tick, seed and count of living entities are
  // still current; the other figures about its contents are from an earlier revision, or missing.
  bool stale = false;
};

}  // namespace orrery
