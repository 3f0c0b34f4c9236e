#include "cluster/bank.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "absl/strings/str_cat.h"

#include "support/rows.h"

namespace orrery::test {
namespace {

constexpr std::int64_t kAccounts = 20;
constexpr std::int64_t kGold = 1000;
constexpr auto kBetweenCalls = std::chrono::milliseconds(15);

// The clock's own ticks have another dt than those that are asked for.
constexpr char kBank[] = R"(
  CREATE COMPONENT Account (number i64, gold i64);
  CREATE COMPONENT Entry (teller i64, nth i64, source i64, sink i64, gold i64);
  CREATE RESOURCE Books (entries i64, asked i64, noise f64, memo i64);
  CREATE EVENT Paid (serial i64) KEEP 1000000;
  SPAWN $accounts OF Account {number: index, gold: $gold};
  CREATE SYSTEM clock { UPDATE Books.noise += random(), Books.asked += CASE WHEN dt = 7 THEN 1 ELSE 0 END })";
constexpr char kPayment[] = R"(
  UPDATE Account.gold -= $gold WHERE Account.number = $source;
  UPDATE Account.gold += $gold WHERE Account.number = $sink;
  SPAWN Entry {teller: $teller, nth: $nth, source: $source, sink: $sink, gold: $gold};
  EMIT Paid {serial: Books.entries};
  UPDATE Books.entries += 1, Books.memo = length($memo))";

bool IsOutage(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
}

std::int64_t SumOf(const Column& column) {
  const auto values = column.Values<std::int64_t>();
  return std::accumulate(values.begin(), values.end(), std::int64_t{0});
}

}  // namespace

Bank::Bank(const TestCluster& cluster, const std::string& name, std::uint64_t seed)
    : cluster_(cluster), name_(name), world_(OrThrow(cluster.Connect().Create(name, seed))) {
  OrThrow(world_.Execute(kBank, {{"accounts", kAccounts}, {"gold", kGold}}));
  OrThrow(world_.Run(20));
  const RemoteWorld patient =
      OrThrow(OrThrow(Connect(cluster.Addresses(), {.timeout = std::chrono::seconds(3),
                                                    .reconnect_timeout = std::chrono::minutes(2)}))
                  .Open(name));
  replica_ = OrThrow(patient.Replicate("SELECT id, Account"));
  listener_ = std::jthread(
      [this, watcher = OrThrow(patient.Watch("SELECT Paid"))]() mutable { Listen(watcher); });
  std::vector<RemoteWorld> through;
  for (const std::string& node : cluster.names())
    through.push_back(OrThrow(cluster.Through(node).Open(name)));
  // One goes to the owner, and the others each stay with a node.
  for (int teller = 0; teller < kTellers; ++teller)
    clients_.emplace_back([=, this] {
      Pay(teller, teller == 0 ? world_ : through[(seed + teller) % through.size()], seed + teller);
    });
  clients_.emplace_back([=, this] { Read(through); });
  clients_.emplace_back([this] { Tick(); });
}

bool Bank::HasMovedOn(const Mark& since) const {
  return std::ranges::equal(since, mark(), std::less());
}

void Bank::NoteRevision(std::uint64_t revision) {
  for (std::uint64_t known = newest_;
       known < revision && !newest_.compare_exchange_weak(known, revision);)
    continue;
}

void Bank::Pay(int teller, const RemoteWorld& world, std::uint64_t seed) {
  constexpr std::size_t kForTheBlobStore = 600'000;
  std::minstd_rand random(seed + 1);
  std::vector<Transfer>& transfers = transfers_[teller];
  Pipeline pipeline = world.OpenPipeline();
  for (; !ending_; std::this_thread::sleep_for(2 * kBetweenCalls)) {
    const std::uint64_t newest = newest_;
    for (std::size_t left = 1 + random() % 3; left > 0; --left) {
      Batch batch;
      batch.Execute(kPayment,
                    {{"teller", teller},
                     {"nth", transfers.size() + pipeline.pending()},
                     {"source", random() % kAccounts},
                     {"sink", random() % kAccounts},
                     {"gold", random() % 50},
                     {"memo", std::string(random() % 400 == 0 ? kForTheBlobStore : 0, 'm')}});
      OrThrow(pipeline.Send(batch));
    }
    while (pipeline.pending() > 0) {
      const absl::StatusOr<BatchResult> result = pipeline.Receive();
      const Reason reason = ReasonOf(result.status());
      transfers.push_back({result.ok()                         ? Fate::kApplied
                           : reason == Reason::kOutcomeUnknown ? Fate::kUnknown
                                                               : Fate::kRefused});
      if (!result.ok()) {
        EXPECT_TRUE(IsOutage(result.status()) || reason == Reason::kConflict) << result.status();
        continue;
      }
      EXPECT_GT(result->revision, newest)
          << name_ << ": a write went before one that had been acknowledged";
      NoteRevision(transfers.back().revision = result->revision);
      ++answers_[teller];
    }
  }
}

void Bank::Read(const std::vector<RemoteWorld>& worlds) {
  for (std::size_t turn = 0; !ending_; ++turn, std::this_thread::sleep_for(kBetweenCalls)) {
    const std::uint64_t newest = newest_;
    std::int64_t gold = 0;
    const RowSink add = [&](std::size_t /*statement*/, const Table& part) {
      gold += SumOf(part.columns[0]);
      return absl::OkStatus();
    };
    const absl::StatusOr<std::uint64_t> revision = worlds[turn % worlds.size()].Query(
        "SELECT Account.gold", {}, add, Stop::After(std::chrono::milliseconds(500)));
    EXPECT_EQ(SumOf((*replica_->Rows().rows)["Account.gold"]), kAccounts * kGold)
        << name_ << ": the replica is torn";
    if (!revision.ok()) {
      EXPECT_TRUE(IsOutage(revision.status())) << revision.status();
      continue;
    }
    EXPECT_GE(*revision, newest) << name_ << ": a stale read";
    EXPECT_EQ(gold, kAccounts * kGold);
    NoteRevision(*revision);
    ++answers_[kTellers];
  }
}

void Bank::Tick() {
  for (; !ending_; std::this_thread::sleep_for(4 * kBetweenCalls)) {
    const absl::Status ticked = world_.Tick(7);
    EXPECT_TRUE(ticked.ok() || IsOutage(ticked)) << ticked;
    if (ReasonOf(ticked) == Reason::kOutcomeUnknown) ++ticks_unknown_;
    if (!ticked.ok()) continue;
    ++ticks_applied_;
    ++answers_[kTellers + 1];
  }
}

void Bank::Listen(Watcher& watcher) {
  while (events_heard_ != events_in_all_) {
    const absl::StatusOr<WatchUpdate> update = watcher.Next();
    ASSERT_EQ(update.status(), absl::OkStatus());
    ASSERT_FALSE(update->gap);
    NoteRevision(update->revision);
    const auto serials = update->enter["Paid.serial"].Values<std::int64_t>();
    for (std::size_t i = 0; i < serials.size(); ++i, ++events_heard_) {
      ASSERT_EQ(serials[i], events_heard_) << name_ << ": an event came twice, or never";
      heard_.emplace_back(serials[i], update->revisions[i]);
    }
  }
}

void Bank::CheckLedger() {
  const Table ledger = OrThrow(world_.Execute("SELECT Entry"))[0].rows;
  const auto at = [&](const char* field, std::size_t row) {
    return ledger[field].Values<std::int64_t>()[row];
  };
  events_in_all_ = static_cast<std::int64_t>(ledger.size());
  listener_.join();
  ASSERT_EQ(heard_.size(), ledger.size());
  std::vector<std::int64_t> gold(kAccounts, kGold);
  std::array<std::int64_t, kTellers> next = {};
  for (std::size_t row = 0; row < ledger.size(); ++row) {
    const std::int64_t teller = at("Entry.teller", row);
    const std::int64_t nth = at("Entry.nth", row);
    ASSERT_GE(nth, next[teller]) << name_ << ": a transfer was applied twice, or out of order";
    next[teller] = nth + 1;
    Transfer& transfer = transfers_[teller].at(nth);
    ASSERT_NE(transfer.fate, Fate::kRefused) << name_ << ": a transfer that was refused is applied";
    ASSERT_TRUE(transfer.fate == Fate::kUnknown || transfer.revision == heard_[row].second)
        << name_ << ": a transfer has another revision than it was told";
    transfer.revision = 0;
    gold[at("Entry.source", row)] -= at("Entry.gold", row);
    gold[at("Entry.sink", row)] += at("Entry.gold", row);
  }
  for (const std::vector<Transfer>& transfers : transfers_)
    EXPECT_TRUE(std::ranges::all_of(
        transfers, [](const Transfer& transfer) { return transfer.revision == 0; }))
        << name_ << ": an acknowledged transfer is lost";
  OrThrow(replica_->WaitFor(OrThrow(world_.Revision())));
  EXPECT_TRUE(
      std::ranges::equal((*replica_->Rows().rows)["Account.gold"].Values<std::int64_t>(), gold))
      << name_ << ": the replica is wrong";
}

std::string Bank::Audit() {
  ending_ = true;
  clients_.clear();
  EXPECT_TRUE(OrThrow(world_.Stats()).clock.running);
  OrThrow(world_.Pause());
  CheckLedger();
  const auto ticks = std::stoull(Rows(world_, "SELECT Books.asked"));
  EXPECT_GE(ticks, ticks_applied_);
  EXPECT_LE(ticks, ticks_applied_ + ticks_unknown_);
  // First the standby that has followed all this, and then nodes that load it anew.
  const std::uint64_t hash = OrThrow(world_.Hash());
  std::vector<std::string> nodes = cluster_.names();
  nodes.insert(nodes.begin(), cluster_.Settled(name_).standby);
  for (const std::string& node : nodes) {
    OrThrow(cluster_.Connect().Move(name_, node));
    EXPECT_EQ(OrThrow(world_.Hash()), hash) << name_ << " differs on node " << node;
  }
  std::map<Fate, int> fates;
  for (const std::vector<Transfer>& transfers : transfers_) {
    for (const Transfer& transfer : transfers) ++fates[transfer.fate];
  }
  return absl::StrCat(name_, ": ", fates[Fate::kApplied], " transfers acknowledged, ",
                      fates[Fate::kRefused], " refused, ", fates[Fate::kUnknown], " unknown; ",
                      answers_[kTellers].load(), " reads; ", ticks, " ticks asked for");
}

}  // namespace orrery::test
