#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>

namespace orrery::server {

// Knows which streams are in the middle of a call, so that a server that is stopping can wait for
// those and cut off the ones that only wait for their client.
class Drain {
 public:
  // A stream, for as long as it lives. It starts idle.
  class Member {
   public:
    Member(Drain& drain, std::function<void()> cut_off);
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    ~Member();

    // False once the server is draining; the stream should then end.
    bool SetBusy(bool busy);

   private:
    friend class Drain;

    Drain& drain_;
    std::function<void()> cut_off_;
    std::list<Member*>::iterator place_;
    bool busy_ = false;
  };

  // Returns when no stream is left, or the time is up.
  void Run(std::chrono::milliseconds timeout);

 private:
  std::mutex mutex_;  // Guards the rest, and each member's busy_.
  std::condition_variable left_;
  std::list<Member*> members_;
  bool draining_ = false;
};

}  // namespace orrery::server
