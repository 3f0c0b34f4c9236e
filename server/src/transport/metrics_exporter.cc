#include "transport/metrics_exporter.h"

#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <mutex>

#include "codec/address.h"
#include "connections/framing.h"
#include "orrery/internal/failure.h"
#include "orrery/limits.h"
#include "orrery/v1/service.pb.h"
#include "transport/world_metrics.h"

namespace orrery::server {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;
using Labels = std::vector<ClientMetric::Label>;

// Clients choose the worlds' names, so the number of labels must be bounded. kRest is not a valid
// world name.
constexpr std::size_t kMostLabelled = 100;
constexpr char kRest[] = "(other)";

// The families of one scrape.
class Page {
 public:
  template <class T>
  void Gauge(const std::string& name, const char* help, const T& value, Labels labels = {}) {
    Add(name, help, MetricType::Gauge, std::move(labels)).gauge.value = static_cast<double>(value);
  }

  template <class T>
  void Counter(const std::string& name, const char* help, const T& value, Labels labels = {}) {
    Add(name, help, MetricType::Counter, std::move(labels)).counter.value =
        static_cast<double>(value);
  }

  void Histogram(const std::string& name, const char* help, const TimeHistogram& times,
                 Labels labels = {}) {
    auto& out = Add(name, help, MetricType::Histogram, std::move(labels)).histogram;
    out.sample_sum = times.seconds();
    for (std::size_t i = 0; i <= TimeHistogram::kBounds.size(); ++i) {
      out.bucket.push_back(
          {out.sample_count += times.count(i), i < TimeHistogram::kBounds.size()
                                                   ? TimeHistogram::kBounds[i]
                                                   : std::numeric_limits<double>::infinity()});
    }
  }

  std::vector<MetricFamily> Take() { return std::move(families_); }

 private:
  ClientMetric& Add(const std::string& name, const char* help, MetricType type, Labels labels) {
    auto family = std::find_if(families_.begin(), families_.end(),
                               [&](const MetricFamily& known) { return known.name == name; });
    if (family == families_.end()) family = families_.insert(family, {name, help, type, {}});
    ClientMetric& metric = family->metric.emplace_back();
    metric.label = std::move(labels);
    return metric;
  }

  std::vector<MetricFamily> families_;
};

void AddCalls(const Meters& meters, Page& page) {
  const google::protobuf::ServiceDescriptor& service = *v1::Call::descriptor()->file()->service(0);
  for (int i = 0; i < service.method_count(); ++i) {
    const Meters::Method& method =
        meters.methods.at(Framing::Of(service.method(i)->name())->meter());
    const ClientMetric::Label name{"method", std::string(service.method(i)->name())};
    for (std::size_t code = 0; code < method.by_code.size(); ++code) {
      if (code != 0 && method.by_code[code] == 0) continue;
      page.Counter("orrery_calls_total", "Calls that have ended.", method.by_code[code],
                   {name, {"code", absl::StatusCodeToString(static_cast<absl::StatusCode>(code))}});
    }
    if (method.time.seconds() > 0)
      page.Histogram("orrery_call_seconds", "From a call's start until its result is durable.",
                     method.time, {name});
  }
}

void AddProcess(Page& page) {
  if (rusage usage{}; getrusage(RUSAGE_SELF, &usage) == 0) {
    page.Counter("process_cpu_seconds_total", "User and system time.",
                 static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                     static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
  }
  if (std::size_t size = 0, resident = 0; std::ifstream("/proc/self/statm") >> size >> resident)
    page.Gauge("process_resident_memory_bytes", "Memory in RAM.", resident * sysconf(_SC_PAGESIZE));
  const auto entries = [](const char* path) {
    std::error_code error;
    std::size_t count = 0;
    for (std::filesystem::directory_iterator at(path, error); !error && at != end(at);
         at.increment(error))
      ++count;
    return count;
  };
  page.Gauge("process_open_fds", "Open files and sockets.", entries("/proc/self/fd"));
  page.Gauge("process_threads", "Threads.", entries("/proc/self/task"));
}

void AddWorld(const std::string& name, const WorldMetrics& vitals, Page& page) {
  const Labels world = {{"world", name}};
  page.Gauge("orrery_entities", "Living entities.", vitals.entities, world);
  page.Gauge("orrery_world_bytes", "Memory in a world's pages, shared ones too.", vitals.bytes,
             world);
  page.Counter("orrery_commits_total", "A world's revision.", vitals.revision, world);
  page.Counter("orrery_ticks_total", "Ticks that a world has completed.", vitals.tick, world);
  page.Counter("orrery_tick_overruns_total", "Ticks that ended after the next was due.",
               vitals.overruns, world);
  page.Counter("orrery_system_skips_total",
               "Runs of systems that failed, and were undone under ON ERROR SKIP.", vitals.skips,
               world);
  page.Gauge("orrery_world_running", "1 while the server ticks a world.", vitals.running, world);
  page.Gauge("orrery_world_tick_failed", "1 from a failed tick until one succeeds.",
             vitals.tick_failed, world);
  page.Gauge("orrery_world_storage_failed", "1 while a world can't write its log.",
             vitals.storage_failed, world);
  page.Gauge("orrery_watch_lag_revisions", "How far behind a world's slowest watcher is.",
             vitals.watch_lag, world);
}

// Keeps the counters of worlds from falling, as their sources do: after a RESET or a failed disk,
// when a world is made anew, and when a world leaves the group that shares a label.
class WorldCounters {
 public:
  // Adds to a label's counters what the world has done since the last scrape.
  void Add(const std::string& label, std::uint64_t epoch, const WorldMetrics& now) {
    WorldMetrics& last = by_epoch_[epoch];
    if (now.tick < last.tick && now.revision > last.revision) last.tick = 0;  // A RESET.
    WorldMetrics& total = by_label_[label];
    for (const auto counter : kCounters)
      total.*counter += now.*counter - std::min(now.*counter, last.*counter);
    seen_[epoch] = now;
  }

  // The gauges, with the label's counters.
  WorldMetrics Of(const std::string& label, WorldMetrics gauges) {
    const WorldMetrics& total = shown_[label] = by_label_[label];
    for (const auto counter : kCounters) gauges.*counter = total.*counter;
    return gauges;
  }
  bool Has(const std::string& label) const { return by_label_.contains(label); }

  // Forgets the worlds and labels that this scrape didn't have.
  void EndScrape() {
    by_epoch_ = std::exchange(seen_, {});
    by_label_ = std::exchange(shown_, {});
  }

 private:
  static constexpr std::array kCounters = {&WorldMetrics::revision, &WorldMetrics::tick,
                                           &WorldMetrics::overruns, &WorldMetrics::skips};

  std::map<std::uint64_t, WorldMetrics> by_epoch_;
  std::map<std::uint64_t, WorldMetrics> seen_;
  std::map<std::string, WorldMetrics> by_label_;
  std::map<std::string, WorldMetrics> shown_;
};

void AddWorlds(const Registry& registry, WorldCounters& counters, Page& page) {
  const auto worlds = registry.All();
  page.Gauge("orrery_worlds", "Worlds that are served.", worlds.size());
  page.Gauge("orrery_damaged_worlds", "Worlds that could not be recovered.",
             registry.damaged().size());
  const std::vector<WorldMetrics> all = MetricsOf(worlds);
  WorldMetrics rest;
  for (std::size_t i = 0; i < worlds.size(); ++i) {
    const WorldMetrics& vitals = all[i];
    const std::string label = i < kMostLabelled ? worlds[i]->name() : kRest;
    counters.Add(label, worlds[i]->epoch(), vitals);
    if (i < kMostLabelled) {
      AddWorld(label, counters.Of(label, vitals), page);
    } else {
      rest += vitals;
    }
  }
  if (counters.Has(kRest)) AddWorld(kRest, counters.Of(kRest, rest), page);
  counters.EndScrape();
}

void AddCluster(const ClusterMetrics& cluster, const Meters& meters, Page& page) {
  page.Gauge("orrery_etcd_reachable", "1 while this node reaches a quorum of etcd.",
             cluster.reaches_etcd);
  page.Gauge("orrery_etcd_quota_ratio", "The share of etcd's quota that is in use.",
             cluster.etcd_use);
  page.Gauge("orrery_cluster_nodes", "Nodes that hold a lease.", cluster.nodes);
  page.Gauge("orrery_cluster_worlds_without_owner", "Worlds that no living node owns.",
             cluster.worlds_without_owner);
  page.Gauge("orrery_cluster_worlds_without_standby", "Worlds that no other node has ready.",
             cluster.worlds_without_standby);
  page.Gauge("orrery_cluster_standbys", "Worlds that this node is the standby of.",
             cluster.standbys.size());
  page.Counter("orrery_cluster_takeovers_total", "Worlds that this node has begun to serve.",
               cluster.takeovers);
  page.Counter("orrery_cluster_forwarded_calls_total", "Calls that were forwarded to other nodes.",
               meters.forwarded_calls);
  page.Counter("orrery_cluster_failed_blob_requests_total", "Requests that the blob store failed.",
               cluster.failed_blob_requests);
  const auto add_lag = [&](const std::string& world, Clock::duration lag) {
    page.Gauge("orrery_cluster_standby_lag_seconds",
               "For how long a standby has had commits to catch up with.",
               std::chrono::duration<double>(lag).count(), {{"world", world}});
  };
  Clock::duration rest = {};
  for (std::size_t i = 0; i < cluster.standbys.size(); ++i) {
    const ClusterMetrics::Standby& standby = cluster.standbys[i];
    i < kMostLabelled ? add_lag(standby.world, standby.lag)
                      : void(rest = std::max(rest, standby.lag));
  }
  if (cluster.standbys.size() > kMostLabelled) add_lag(kRest, rest);
}

class Collector final : public prometheus::Collectable {
 public:
  Collector(const Meters& meters, const std::atomic<const Backend*>& backend,
            const std::atomic<bool>& serving)
      : meters_(meters), backend_(backend), serving_(serving) {}

  std::vector<MetricFamily> Collect() const override {
    Page page;
    page.Gauge("orrery_serving", "1, but 0 during recovery and drain.", serving_);
    page.Gauge("orrery_memory_bytes", "What counts against the memory limit.", MemoryInUse());
    page.Gauge("orrery_memory_limit_bytes", "The memory limit.", MemoryLimit());
    page.Gauge("orrery_connections", "Connections that have a stream open.", meters_.connections);
    page.Gauge("orrery_streams", "Open streams.", meters_.streams);
    page.Gauge("orrery_watches", "Open watches.", meters_.watches);
    page.Gauge("orrery_players", "Players who have a connection.", meters_.players);
    page.Counter("orrery_player_refusals_total",
                 "Calls, watches and connections that were past a player's limits.",
                 meters_.refused_players);
    page.Counter("orrery_dropped_connections_total",
                 "Connections that were closed unheard, for there were too many.",
                 meters_.dropped_connections);
    page.Counter("orrery_failed_checkpoints_total", "Checkpoints that could not be written.",
                 meters_.failed_checkpoints);
    page.Histogram("orrery_tick_seconds", "The time of one tick.", meters_.ticks);
    page.Histogram("orrery_fsync_seconds", "The time of one sync of a log.", meters_.syncs);
    page.Histogram("orrery_watch_lag_seconds",
                   "The age of a revision when its update has been sent.", meters_.watch_lag);
    AddCalls(meters_, page);
    if (const Backend* backend = backend_) {
      const MutexLock lock(mutex_);
      AddWorlds(backend->registry, counters_, page);
      if (backend->cluster != nullptr) AddCluster(backend->cluster->vitals(), meters_, page);
    }
    AddProcess(page);
    return page.Take();
  }

 private:
  const Meters& meters_;
  const std::atomic<const Backend*>& backend_;
  const std::atomic<bool>& serving_;
  mutable Mutex mutex_;
  mutable WorldCounters counters_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

Exporter::Exporter(const std::string& listen, const Meters& meters,
                   const std::atomic<const Backend*>& backend, const std::atomic<bool>& serving)
    : collector_(std::make_shared<Collector>(meters, backend, serving)) {
  const std::string host = codec::HostOf(listen);
  try {
    // A client that says nothing holds a thread until its time is up.
    exposer_ = std::make_unique<prometheus::Exposer>(std::vector<std::string>{
        "listening_ports", listen, "num_threads", "4", "request_timeout_ms", "2000"});
  } catch (const std::exception&) {
    internal::Fail(Reason::kUnavailable, "can't serve metrics on ", listen,
                   ": the port is in use, or the address is not this machine's");
  }
  exposer_->RegisterCollectable(collector_);
  address_ = internal::Cat(host, ":", exposer_->GetListeningPorts().at(0));
}

Exporter::~Exporter() = default;

}  // namespace orrery::server
