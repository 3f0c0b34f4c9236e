#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "access/gate.h"
#include "metrics/meters.h"

namespace orrery::server {

// A server's open streams. It lets them in, within the limits, and ends them when their token is
// revoked or the server stops. It is safe to use from many threads.
class Streams {
 public:
  // One stream, for as long as it lives. It starts idle.
  class Member {
   public:
    // Fails if its token is no good, or there are too many. `peer` tells its connection from
    // others.
    Member(Streams& streams, std::string authorization, const std::string& peer,
           std::function<void()> cut_off);
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    ~Member();

    const Caller& caller() const { return *caller_; }

    // Whether it is in the middle of a call, which a drain waits for. Fails once the server is
    // draining.
    void SetBusy(bool busy);

    // Whether its token is gone or has changed. It must then send nothing more.
    bool revoked() const { return revoked_; }

    // Does a read or a write, unless it is revoked; that cuts it off if it happens meanwhile.
    bool Transfer(absl::FunctionRef<bool()> transfer);

   private:
    friend class Streams;

    Streams& streams_;
    const std::string authorization_;
    const std::function<void()> cut_off_;
    std::shared_ptr<const Caller> caller_;
    std::list<Member*>::iterator place_;
    std::map<std::string, std::size_t>::iterator peer_;
    bool busy_ = false;
    std::atomic<bool> transferring_ = false;
    std::atomic<bool> revoked_ = false;
  };

  Streams(const ServerOptions& options, Meters& meters)
      : gate_(options),
        meters_(meters),
        max_streams_(options.max_streams),
        max_connections_(options.max_connections) {}

  const Gate& gate() const { return gate_; }

  // A long result would keep its core for a whole time slice while short calls wait, so it gives
  // way after each part. That slows it, so it does so only while there are such calls.
  void NoteShortReply() { last_short_reply_.store(Stop::Clock::now(), std::memory_order_relaxed); }
  void GiveWay() const;

  // See Server::ReloadTokens.
  void ReloadTokens();

  // Cuts off those that only wait for their client. Returns when none is left, or the time is up.
  void Drain(std::chrono::milliseconds timeout);

 private:
  void Publish();

  Gate gate_;
  Meters& meters_;
  const std::size_t max_streams_;
  const std::size_t max_connections_;

  std::atomic<Stop::Clock::time_point> last_short_reply_ = {};

  std::mutex mutex_;  // Guards the rest, and each member's busy_.
  std::condition_variable left_;
  std::list<Member*> members_;
  std::map<std::string, std::size_t> peers_;  // How many streams each has.
  bool draining_ = false;
};

}  // namespace orrery::server
