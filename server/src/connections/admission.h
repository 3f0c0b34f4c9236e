#pragma once

#include <list>
#include <map>
#include <memory>

#include "access/authenticator.h"
#include "calls/player_session.h"
#include "metrics/meters.h"
#include "scheduling/pool.h"

namespace orrery::server {

// A server's open streams. It lets them in, within the limits, and ends them when their token is
// revoked or the server stops. It is safe to use from many threads.
class Admission {
 public:
  class Member {
   public:
    virtual ~Member() = default;
    // The stream's token was removed (`denial` then says so) or has changed. The stream must send
    // nothing more.
    virtual void Revoke(const absl::Status& denial) = 0;
    // It must begin no new call, and end once the others have.
    virtual void Drain() = 0;
  };

  // One stream's place, for as long as this lives.
  class Pass {
   public:
    // Fails if the token is invalid, there are too many streams or connections, or the server is
    // stopping. `peer` identifies the stream's connection.
    Pass(Admission& admission, std::string authorization, const std::string& peer,
         std::weak_ptr<Member> member);
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass();

    const std::shared_ptr<const Caller>& caller() const { return caller_; }
    // Null unless the caller is a player.
    const std::shared_ptr<PlayerSession>& session() const { return session_; }

    // Counts this pass as `streams` streams, but at least one. If that exceeds the limit, it fails
    // and changes nothing. Only one thread at a time may call it.
    absl::Status CountAs(std::size_t streams);

   private:
    friend class Admission;

    Admission& admission_;
    const std::string authorization_;
    const std::weak_ptr<Member> member_;
    std::shared_ptr<const Caller> caller_;
    std::shared_ptr<PlayerSession> session_;
    std::list<Pass*>::iterator place_;
    std::map<std::string, std::size_t>::iterator peer_;
    std::size_t streams_ = 0;
  };

  Admission(const ServerOptions& options, Meters& meters)
      : authenticator_(options),
        meters_(meters),
        max_streams_(options.max_streams),
        max_connections_(options.max_connections),
        quotas_(options.players, meters) {}

  const Authenticator& authenticator() const { return authenticator_; }

  // See Server::ReloadTokens.
  void ReloadTokens();

  // Returns when no stream is left, or the time is up.
  void Drain(std::chrono::milliseconds timeout);

 private:
  Authenticator authenticator_;
  Meters& meters_;
  const std::size_t max_streams_;
  const std::size_t max_connections_;

  Mutex mutex_;
  Condition left_;
  std::list<Pass*> passes_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::size_t> peers_ ABSL_GUARDED_BY(mutex_);  // How many streams each has.
  PlayerQuotas quotas_ ABSL_GUARDED_BY(mutex_);
  bool draining_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace orrery::server
