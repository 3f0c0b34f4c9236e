#include "cluster/relay/forwarded_call.h"

#include "codec/error.h"
#include "orrery/internal/scan.h"

namespace orrery::server {
namespace {

// The inverse of StreamContext::FirstSent. It rounds towards the past.
void SetFirstSent(Clock::time_point first_sent, Clock::time_point opened, v1::Retry& retry) {
  const std::int64_t after_ms =
      std::chrono::floor<std::chrono::milliseconds>(first_sent - opened).count();
  retry.set_age_ms(std::max<std::int64_t>(1, -after_ms));
  retry.set_sent_after_ms(std::max<std::int64_t>(0, after_ms + 1));
}

}  // namespace

ForwardedCall::ForwardedCall(std::unique_ptr<Request> request, const StreamContext& origin)
    : request_(std::move(request)), origin_(&origin) {
  bytes_ = call().ByteSizeLong();
  for (const v1::Call& part : request_->rest) bytes_ += part.ByteSizeLong();
  if (IsEndless(call())) request_->accounts.clear();
}

bool ForwardedCall::lacks_identity() const {
  const v1::Retry* retry = codec::RetryOf(request_->first);
  return retry != nullptr && retry->request_id().empty() && retry->sequence() == 0;
}

void ForwardedCall::Identify(Writer& writer) {
  v1::Retry& retry = *codec::RetryOf(request_->first);
  retry.Clear();
  retry.set_writer(writer.id);
  retry.set_sequence(writer.last + 1);
  retry.set_acknowledged(writer.acknowledged);
  last_sequence_ = writer.last += CallsIn(call());
}

void ForwardedCall::Encode(std::uint64_t tag, std::uint32_t credit, Clock::time_point opened,
                           absl::FunctionRef<void(const v1::Call&)> take) {
  // The commands may have come in more parts than one message holds.
  std::string commands;
  if (call().has_commit()) commands.swap(*request_->first.mutable_commit()->mutable_commands());
  v1::Call part = call();
  part.set_tag(tag);
  part.set_credit(credit);
  if (v1::Retry* retry = codec::RetryOf(part)) {
    if (const std::optional<Clock::time_point> first_sent = origin_->FirstSent(*retry))
      SetFirstSent(*first_sent, opened, *retry);
  }
  if (origin_->deadline != Clock::time_point::max()) {
    const std::uint64_t left_ms = std::max<std::int64_t>(
        1, std::chrono::floor<std::chrono::milliseconds>(origin_->deadline - Clock::now()).count());
    if (part.timeout_ms() == 0 || left_ms < part.timeout_ms()) part.set_timeout_ms(left_ms);
  }
  if (call().has_commit()) {
    // A player's call must stay in one part.
    const std::size_t most = call().commit().more() ? internal::kChunkBytes : commands.size();
    std::string_view rest = commands;
    do {
      const std::string_view some = rest.substr(0, most);
      rest.remove_prefix(some.size());
      part.mutable_commit()->set_commands(some.data(), some.size());
      part.mutable_commit()->set_more(!rest.empty());
      take(part);
      part.Clear();
      part.set_tag(tag);
    } while (!rest.empty());
    return commands.swap(*request_->first.mutable_commit()->mutable_commands());
  }
  take(part);
  for (v1::Call& later : request_->rest) {
    later.set_tag(tag);
    later.clear_credit();
    take(later);
  }
}

Reply ForwardedCall::Relay(const v1::Reply& reply) {
  Reply relayed{.ends = reply.last() ? std::max(1U, reply.commit().count()) : 0,
                .method = MethodOf(call()),
                .began = began_};
  if (reply.has_error()) {
    // The owner has already redacted the error for this caller.
    relayed.error = internal::MadePublic(codec::Decode(reply.error()));
  } else if (reply.response_case() != v1::Reply::RESPONSE_NOT_SET) {
    relayed.field = reply.response_case();
    const auto& response = v1::Reply::GetReflection()->GetMessage(
        reply, v1::Reply::descriptor()->FindFieldByNumber(relayed.field));
    relayed.response = std::make_shared<const std::string>(response.SerializeAsString());
    relayed.needs_credit = call().credit() > 0;
  }
  answered_ += relayed.ends;
  is_in_reply_ = reply.has_watch() ? reply.watch().more() : !reply.last() && !call().follow();
  if (reply.has_watch() && !is_in_reply_ && call().has_watch()) {
    *request_->first.mutable_watch()->mutable_resume() = reply.watch().header();
    is_paused_ = reply.watch().has_failure() || (is_paused_ && !reply.watch().resumed());
  }
  return relayed;
}

void ForwardedCall::DropAnsweredCommands() {
  v1::CommitRequest& commit = *request_->first.mutable_commit();
  internal::Decoder in(commit.commands());
  // The owner answers all commands at once if they are malformed.
  internal::Catch([&] {
    for (std::uint32_t i = 0; i < answered_; ++i) in.TextView();
  }).IgnoreError();
  commit.set_commands(std::string(in.rest()));
  commit.set_count(commit.count() - answered_);
  commit.mutable_retry()->set_sequence(commit.retry().sequence() + answered_);
}

std::unique_ptr<Request> ForwardedCall::TakeRest(bool may_have_run) {
  if (answered_ > 0) DropAnsweredCommands();
  v1::Retry* retry = codec::RetryOf(request_->first);
  if (retry != nullptr && may_have_run && retry->age_ms() == 0)
    SetFirstSent(began_, origin_->opened, *retry);
  return std::move(request_);
}

}  // namespace orrery::server
