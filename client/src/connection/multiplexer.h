// The one stream that all the calls and watches of a connection share. Each of them has a lane, and
// what several lanes have to send at the same time goes in one message.
//
// In a cluster there is also a direct stream to each node that a reply has named as a world's
// owner. Lanes use that stream only once the node has answered, so an address that can't be reached
// delays nobody.
//
// The multiplexer has no thread of its own. One of the waiting threads polls the channel and
// dispatches what arrives. When its own wait is over, another waiting thread takes over.

#pragma once

#include <atomic>
#include <list>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"

#include "orrery/internal/encoding.h"
#include "orrery/internal/layout.h"
#include "orrery/internal/mutex.h"
#include "transport.h"

namespace orrery::internal {

// It is safe to use from many threads.
class Multiplexer : public std::enable_shared_from_this<Multiplexer> {
 public:
  // What one thread waits on. It is guarded by the multiplexer's mutex.
  struct Waiter {
    Condition woken;
    bool has_news = false;
  };

  // Whether to open direct streams. Without TLS, an owner's address may belong to an unrelated
  // server on the client's network, so kAfterProbe sends the token only after that server has
  // answered as the cluster would. The probe guards against mistakes, not against attackers.
  enum class Direct { kNever, kAtOnce, kAfterProbe };

  Multiplexer(std::unique_ptr<Channel> channel, Direct direct, bool is_players)
      : channel_(std::move(channel)), direct_(direct), is_players_(is_players) {}
  Multiplexer(const Multiplexer&) = delete;
  Multiplexer& operator=(const Multiplexer&) = delete;
  ~Multiplexer();

  Channel& channel() const { return *channel_; }

  // The number by which commands may name a struct's fields from now on. Fails by throwing.
  std::uint64_t NameLayout(const Layout& type);

  // Waits for `stop`, or until a lane with this observer has had an event since the last call.
  void AwaitNews(Waiter& observer, const Stop& stop);

  // For the flusher. Returns whether it must be called again.
  bool FlushLingering();
  // Polls without waiting, unless another thread is polling.
  void TakeInWhatCame();

 private:
  friend class Lane;
  struct LaneState;

  // A stream that is distrusted takes no new lanes, but keeps its existing lanes.
  struct StreamState {
    std::shared_ptr<Stream> stream;
    v1::Owner owner = {};   // Set for a direct stream.
    bool is_probe = false;  // The stream was opened without the token.
    std::optional<Stop::Clock::time_point> connected = {};
    Stop::Clock::time_point heard = {};
    absl::Status end = {};
    bool writable = false;
    std::unordered_map<std::uint64_t, LaneState*> lanes = {};

    // The next message: whole calls, and the lanes whose last call may still get more commands.
    Encoder outgoing = {};
    std::vector<LaneState*> open_runs = {};
    std::size_t open_bytes = 0;
    std::size_t layout_bytes_sent = 0;
    std::vector<Waiter*> awaiting_room = {};

    // The number of unanswered calls, not counting lanes that use credit; and how many of them are
    // in the next message.
    std::uint64_t awaited_calls = 0;
    std::uint64_t unsent_calls = 0;
    // The sum of its lanes' reservations; see Lane::MayQueue.
    std::size_t reserved_bytes = 0;
    // How many consecutive messages were sent with no earlier call unanswered.
    std::uint64_t lone_messages = 0;

    std::size_t unsent_bytes() const { return outgoing.bytes.size() + open_bytes; }
  };

  struct LaneState {
    std::uint64_t tag = 0;
    std::string world;                       // The world of its calls, if known.
    std::atomic<bool> has_shortcut = false;  // A direct stream has become ready for it.
    std::shared_ptr<StreamState> stream;
    Waiter waiter;
    std::shared_ptr<Waiter> observer;

    std::list<v1::Reply> replies;
    bool uses_credit = false;
    std::atomic<std::size_t> reserved_bytes = 0;  // It may be read without the mutex.
    std::uint64_t begun = 0;                      // Calls.
    std::atomic<std::uint64_t> answered = 0;      // It may be read without the mutex.

    std::string run_head;  // A v1::Call, without its commands. Empty if no run is open.
    Encoder run_commands;
    std::size_t run_count = 0;
  };

  void Join(LaneState& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Enter(LaneState& lane, std::shared_ptr<StreamState> stream)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void OpenDirect(const v1::Owner& owner, bool is_probe) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Null unless a direct stream to the world's owner is ready.
  std::shared_ptr<StreamState> DirectStreamFor(const std::string& world) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void LearnOwner(LaneState& lane, const v1::Owner& owner) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void OfferShortcut(const StreamState& direct) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Leave(LaneState& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CancelIfUnused(const std::shared_ptr<StreamState>& stream)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  static void CountCalls(LaneState& lane, std::size_t calls);
  static void CloseRun(LaneState& lane);
  void Flush(StreamState& stream) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void FlushSoon() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WriteIfWritable(StreamState& stream) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Status Await(Waiter& waiter, const Stop& stop, absl::FunctionRef<bool()> done)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // False if nothing happened in time.
  bool PollOnce(Stop::Clock::time_point until) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void HandOut(StreamEvent& event, StreamState& stream) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::unique_ptr<Channel> channel_;
  const Direct direct_;
  const bool is_players_;

  Mutex mutex_;  // It also guards each StreamState and LaneState.
  // The newest stream is last.
  std::vector<std::shared_ptr<StreamState>> streams_ ABSL_GUARDED_BY(mutex_);
  // The owners' addresses, by world.
  std::unordered_map<std::string, std::string> owners_ ABSL_GUARDED_BY(mutex_);
  // When a direct stream to an address may next be opened.
  std::unordered_map<std::string, Stop::Clock::time_point> next_tries_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t last_tag_ ABSL_GUARDED_BY(mutex_) = 0;
  bool polling_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<Waiter*> sleepers_ ABSL_GUARDED_BY(mutex_);
  bool flusher_has_it_ ABSL_GUARDED_BY(mutex_) = false;

  std::unordered_map<std::uint64_t, std::string> layouts_ ABSL_GUARDED_BY(mutex_);
  // layouts_, encoded as fields of a SessionRequest.
  Encoder layout_fields_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::internal
