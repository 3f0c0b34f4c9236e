#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calls/call.h"
#include "codec/data.h"

namespace orrery::server {

// The packed batches of one request, on their way through a world. Small ones that write share a
// turn, a receipt and a reply. What could hold up the world is done outside its turn: parsing a
// large batch, running one that keeps nothing, and sending rows.
class CommitRun : public std::enable_shared_from_this<CommitRun> {
 public:
  struct Order {
    std::string bytes;
    Attempt attempt;  // Of the first.
    std::optional<internal::ReadDigest> if_unchanged = {};
    // Of the responses of Apply. Without it, results are packed where they can be.
    std::optional<codec::Form> form = {};
  };

  // Fails unless the order has so many commands. For a count of 0, its bytes are one bare command.
  CommitRun(CallPtr call, WorldPtr world, Order order, std::size_t count);

  // Call it once, outside any turn.
  void Continue();

 private:
  bool is_done() const { return next_ == commands_.size(); }
  bool next_is_large() const;

  // These are for the next command. If one fails, it has ended that command.
  bool Unpack(Clock::time_point now);
  bool Prepare(const Reader* world);

  // Leaves the call that a player's command is, and packs that for the log.
  void ReduceToCall(const absl::Status& unpacked);
  // In the turn. Fails unless the caller may run the command.
  void ExpectPermitted(Committer& committer, bool writes);
  bool may_write() const { return call_->caller().May(Role::kWrite, world_->name()); }

  void TakeTurn(const Turn& turn);
  // False if the rest of the command, and of the run, goes on outside the turn.
  bool Apply(Committer& committer, Clock::time_point& now);
  // Commits Sets that come in a row as one command. False if they must go one by one.
  bool ApplySeries(Committer& committer, Clock::time_point& now);
  const codec::StructLayout* LookUp(std::uint64_t number);
  void Prefetch(const World& world);
  void ApplyToCopy(World copy);

  // These end the next command. Reject is for an error in it, and Refuse for one that kept it from
  // its turn, which its repeats must meet too.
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
