#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calls/call.h"
#include "codec/data.h"

namespace orrery::server {

// The packed batches of one request, on their way through a world. Small writing batches share a
// turn, a receipt and a reply. What could hold up the world is done outside its turn: parsing a
// large batch, running a read-only batch or a dry run, and sending rows.
class CommitRun : public std::enable_shared_from_this<CommitRun> {
 public:
  struct Order {
    std::string bytes;
    Attempt attempt;  // Of the first command.
    std::optional<internal::ReadDigest> if_unchanged = {};
    // The form of Apply's responses. If unset, results are packed where possible.
    std::optional<codec::Form> form = {};
  };

  // Fails unless the order has `count` commands. For a count of 0, its bytes are one bare command.
  CommitRun(CallPtr call, WorldPtr world, Order order, std::size_t count);

  // Call it once, outside any turn.
  void Continue();

 private:
  bool is_done() const { return next_ == commands_.size(); }
  bool next_is_large() const;

  // These work on the next command. On failure they end that command, and return false.
  bool Unpack(Clock::time_point now);
  bool Prepare(const Reader* world);

  // Reduces a player's command to one routine call, and packs that call for the log.
  void ReduceToCall(const absl::Status& unpacked);
  // In the turn. Fails unless the caller may run the command.
  void ExpectPermitted(Committer& committer, bool writes);
  bool may_write() const { return call_->caller().May(Role::kWrite, world_->name()); }

  void TakeTurn(const Turn& turn);
  // Returns false if the rest of the command, and of the run, continues outside the turn.
  bool Apply(Committer& committer, Clock::time_point& now);
  // Commits consecutive Sets as one command. False if they must go one by one.
  bool ApplySeries(Committer& committer, Clock::time_point& now);
  const codec::StructLayout* LookUp(std::uint64_t number);
  void Prefetch(const World& world);
  void ApplyToCopy(World copy);

  // These end the next command. Reject is for an error in the command. Refuse is for an error that
  // kept it from its turn, which its repeats must get too.
  void Reject(const absl::Status& error);
  void Refuse(const absl::Status& error);
  void EndCommand(const absl::Status& error);

  void SendPacked();
  void Advance();
  void ContinueLater();

  const CallPtr call_;
  const WorldPtr world_;
  Order order_;
  std::vector<std::string_view> commands_;

  std::size_t next_ = 0;
  std::size_t prefetched_ = 0;
  std::size_t no_series_before_ = 0;
  enum class Stage { kPacked, kUnpacked, kPrepared } stage_ = Stage::kPacked;
  Batch batch_;
  internal::OutsideFacts facts_;
  std::string reduced_;  // A player's command, as it is logged.
  std::vector<const codec::StructLayout*> layouts_;
  internal::MemoryCharge memory_;

  const Committer* in_turn_ = nullptr;
  internal::Encoder results_;  // Not yet sent.
  std::uint32_t result_count_ = 0;
};

}  // namespace orrery::server
