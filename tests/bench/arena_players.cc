#include "arena_players.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "absl/cleanup/cleanup.h"
#include "absl/synchronization/mutex.h"

#include "bench.h"
#include "codec/command.h"
#include "codec/error.h"
#include "codec/watches.h"
#include "orrery/v1/service.pb.h"

namespace orrery::bench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::nanoseconds kBetweenInputs = 50ms;
constexpr std::uint32_t kCredit = 16;

class Player {
 public:
  // Its address is the tag of a gRPC operation.
  using Completion = std::function<void()>;

  Player(const std::string& address, const std::string& token, std::size_t number,
         grpc::CompletionQueue& queue)
      : number_(number) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    context_.AddMetadata("authorization", "Bearer " + token);
    context_.set_wait_for_ready(true);
    stream_ = grpc::TemplatedGenericStub<v1::SessionRequest, v1::SessionResponse>(
                  grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments))
                  .PrepareCall(&context_, "/orrery.v1.Orrery/Multiplex", &queue);
    Watch(kSight, "CALL nearby(50)");
    Watch(kHits, "CALL hits()");
    stream_->StartCall(&started_);
  }

  void Steer(Clock::time_point due) {
    const double angle = static_cast<double>(number_) + 0.01 * static_cast<double>(++inputs_);
    internal::Encoder commands;
    const auto add = [&](const char* procedure) {
      Batch batch;
      batch.Call(procedure, std::cos(angle), std::sin(angle));
      commands.Text(codec::PackCommand(internal::ProgramOf(batch)));
    };
    const std::uint64_t sent = answered_ + unanswered_.size();
    add("steer");
    unanswered_.emplace_back(due);
    if (inputs_ % 10 == number_ % 10) {
      add("shoot");
      unanswered_.emplace_back();
    }
    v1::Call& call = CallOn(kInputs);
    call.set_reply_may_wait(true);
    v1::CommitRequest& request = *call.mutable_commit();
    request.set_world("default");
    request.set_count(answered_ + unanswered_.size() - sent);
    request.set_commands(commands.bytes);
    request.mutable_retry()->set_writer(number_ + 1);
    request.mutable_retry()->set_sequence(sent + 1);
    request.mutable_retry()->set_acknowledged(answered_);
    Write();
  }

  bool HasHeardOf(std::uint64_t revision) const {
    return unanswered_.empty() && hits_revision_ >= revision;
  }
  const PlayerRecord& record() const { return record_; }
  void Leave() { context_.TryCancel(); }

 private:
  enum Lane { kSight, kHits, kInputs };

  v1::Call& CallOn(Lane lane) {
    v1::Call& call = *outgoing_.add_calls();
    call.set_tag(lane);
    return call;
  }

  void Watch(Lane lane, const char* select) {
    v1::Call& call = CallOn(lane);
    call.set_credit(kCredit);
    call.mutable_watch()->set_world("default");
    call.mutable_watch()->set_select(select);
  }

  void Write() {
    if (outgoing_.calls().empty() || !std::exchange(writable_, false)) return;
    stream_->Write(outgoing_, &written_);
    outgoing_.Clear();
  }

  void Read() {
    Write();
    stream_->Read(&received_, &read_);
  }

  void TakeUpdate(Lane lane, v1::WatchResponse& response) {
    WatchUpdate update;
    codec::Decode(response, update);
    if (++credit_used_.at(lane) == kCredit / 2)
      CallOn(lane).set_credit(std::exchange(credit_used_.at(lane), 0));
    if (lane == kSight) {
      record_.updates.emplace_back(response.header().revision(), Clock::now());
      record_.rows += update.enter.size() + update.change.size();
      return;
    }
    hits_revision_ = response.header().revision();
    record_.gap |= update.gap;
    record_.hits.insert(record_.hits.end(), update.revisions.begin(), update.revisions.end());
  }

  void TakeResults(const v1::Reply& reply) {
    // A shot may come while it still reloads.
    if (reply.has_error() && unanswered_.front().has_value()) OrThrow(codec::Decode(reply.error()));
    internal::Decoder results(reply.commit().results());
    for (std::uint32_t i = 0; i < std::max(1U, reply.commit().count()); ++i, ++answered_) {
      const std::uint64_t revision = reply.has_commit() ? codec::UnpackResult(results).revision
                                                        : reply.write().header().revision();
      if (const auto due = unanswered_.front()) record_.inputs.emplace_back(revision, *due);
      unanswered_.pop_front();
    }
  }

  void TakeMessage() {
    for (v1::Reply& reply : *received_.mutable_replies()) {
      if (reply.tag() == kInputs) {
        TakeResults(reply);
        continue;
      }
      if (reply.has_error()) OrThrow(codec::Decode(reply.error()));
      TakeUpdate(static_cast<Lane>(reply.tag()), *reply.mutable_watch());
    }
    Read();
  }

  const std::size_t number_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<v1::SessionRequest, v1::SessionResponse>> stream_;
  bool writable_ = false;
  Completion started_ = [this] {
    writable_ = true;
    Read();
  };
  Completion written_ = [this] {
    writable_ = true;
    Write();
  };
  Completion read_ = [this] { TakeMessage(); };
  v1::SessionRequest outgoing_;
  v1::SessionResponse received_;

  std::size_t inputs_ = 0;
  std::uint64_t answered_ = 0;
  std::deque<std::optional<Clock::time_point>>
      unanswered_;  // When each was due, unless it is a shot.
  std::array<std::uint32_t, 2> credit_used_ = {};
  std::uint64_t hits_revision_ = 0;
  PlayerRecord record_;
};

}  // namespace

std::vector<PlayerRecord> PlayArena(const std::string& address,
                                    const std::vector<std::string>& tokens, Clock::time_point start,
                                    Clock::time_point end,
                                    const std::shared_future<std::uint64_t>& last_revision) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);  // As orreryd does.
  grpc::CompletionQueue queue;
  std::deque<Player> players;
  void* tag = nullptr;
  bool ok = false;
  const absl::Cleanup leave = [&] {
    for (Player& player : players) player.Leave();
    queue.Shutdown();
    while (queue.Next(&tag, &ok)) continue;
  };
  for (const std::string& token : tokens)
    players.emplace_back(address, token, players.size(), queue);
  const auto poll = [&](Clock::time_point until) {
    const auto deadline = std::chrono::system_clock::now() + (until - Clock::now());
    if (queue.AsyncNext(&tag, &ok, deadline) != grpc::CompletionQueue::GOT_EVENT) return;
    Check(ok);
    (*static_cast<Player::Completion*>(tag))();
  };

  // Their inputs are spread evenly.
  const auto count = static_cast<std::int64_t>(players.size());
  for (std::int64_t input = 0;; ++input) {
    const Clock::time_point due = start + kBetweenInputs * input / count;
    if (due >= end) break;
    while (Clock::now() < due) poll(due);
    players[input % count].Steer(due);
  }
  while (last_revision.wait_for(0s) != std::future_status::ready) poll(Clock::now() + 1ms);
  std::vector<PlayerRecord> records;
  for (const Player& player : players) {
    while (!player.HasHeardOf(last_revision.get())) poll(Clock::now() + 1s);
    records.push_back(player.record());
  }
  return records;
}

}  // namespace orrery::bench
