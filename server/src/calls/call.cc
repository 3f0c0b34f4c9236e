#include "calls/call.h"

#include <algorithm>

#include "orrery/internal/text.h"
#include "state/redaction.h"

namespace orrery::server {
namespace {

constexpr std::size_t kLargeResponseBytes = 64 << 10;

}  // namespace

std::string_view MethodName(int field) {
  static const auto* const names = [] {
    const google::protobuf::Descriptor& call = *v1::Call::descriptor();
    const google::protobuf::ServiceDescriptor& service = *call.file()->service(0);
    auto* by_field = new std::map<int, std::string>{
        {0, ""}, {v1::Call::kJoin, "Join"}, {v1::Call::kGetAccess, "GetAccess"}};
    for (int method = 0; method < service.method_count(); ++method) {
      for (int i = 0; i < call.field_count(); ++i) {
        if (call.field(i)->message_type() == service.method(method)->input_type())
          (*by_field)[call.field(i)->number()] = service.method(method)->name();
      }
    }
    return by_field;
  }();
  return names->at(field);
}

Call::Call(const Backend& backend, std::shared_ptr<const StreamContext> origin,
           std::unique_ptr<Request> request, std::shared_ptr<ReplySink> sink,
           std::shared_ptr<Cancellation> cancellation)
    : backend_(backend),
      origin_(std::move(origin)),
      sink_(std::move(sink)),

      request_(std::move(request)),
      method_(MethodOf(request_->first)),
      unended_(CallsIn(request_->first)),
      wait_limit_{.cancellation = std::move(cancellation)},
      stop_{.cancelled = [asked = wait_limit_.cancellation.get()] { return asked->Ask(); }} {
  SetDeadline(began_);
}

void Call::SetDeadline(Clock::time_point now) {
  constexpr std::uint64_t kAsGoodAsNever = std::uint64_t{1} << 40;
  const std::uint64_t timeout_ms = request_->first.timeout_ms();
  wait_limit_.deadline = origin_->deadline;
  if (timeout_ms > 0 && timeout_ms < kAsGoodAsNever)
    wait_limit_.deadline = std::min(origin_->deadline, now + std::chrono::milliseconds(timeout_ms));
  if (wait_limit_.deadline != Clock::time_point::max()) stop_.deadline = wait_limit_.deadline;
}

Attempt Call::AttemptOf(const v1::Retry& retry) const {
  Attempt attempt{retry.request_id(), origin_->FirstSent(retry)};
  if (session() != nullptr && !attempt.request_id.empty())
    attempt.request_id = session()->OwnRequestId(attempt.request_id);
  if (!attempt.request_id.empty()) return attempt;
  attempt.writer = session() != nullptr ? session()->OwnWriter(retry.writer()) : retry.writer();
  attempt.sequence = retry.sequence();
  attempt.acknowledged = retry.acknowledged();
  return attempt;
}

void Call::List(ServedWorld& world, std::string_view statements) {
  listed_.emplace(world.running_calls(), MethodName(method_), caller().name(),
                  wait_limit_.cancellation);
  world_ = world.name();
  if (!statements.empty()) BeginCommand(began_, statements);
}

void Call::BeginCommand(Clock::time_point now, std::string_view statements) {
  SetDeadline(command_began_ = now);
  reported_ = false;
  if (!statements.empty() || !statements_.empty())
    statements_ = statements.substr(0, RunningCalls::kShownBytes);
  listed_->Begin(now, statements);
}

void Call::ReportIfSlow(Clock::time_point now, const absl::Status& status) {
  const ServerOptions& options = context().options;
  const std::chrono::duration<double> time = now - command_began_;
  const bool runs_statements = method_ == v1::Call::kQuery || method_ == v1::Call::kExecute ||
                               method_ == v1::Call::kApply || method_ == v1::Call::kTick;
  if (std::exchange(reported_, true) || !options.on_slow_statement || world_.empty() ||
      !runs_statements || time < options.slow_statement) {
    return;
  }
  options.on_slow_statement({std::string(MethodName(method_)), world_, caller().name(),
                             internal::ToUtf8(statements_), time.count(), status});
}

void Call::Use(Receipt receipt) {
  auto& receipts = next_.receipts;
  if (!receipts.empty() && receipt.Covers(receipts.back())) receipts.pop_back();
  receipts.push_back(std::move(receipt));
}

void Call::SetResponse(int field, const google::protobuf::MessageLite& response) {
  if (next_.response != nullptr) SendNext(false);
  // Don't charge the bytes to the call's account: another thread frees them, so the charge would
  // stay.
  const internal::MemoryAccount::Scope unbooked(nullptr);
  std::string bytes;
  if (!response.SerializeToString(&bytes))
    internal::Fail(Reason::kInternal, "a reply is too large to send");
  next_.field = field;
  next_.response = std::make_shared<const std::string>(std::move(bytes));
}

Reply Call::TakeNext() {
  next_.needs_credit = next_.response != nullptr && request_->first.credit() > 0;
  next_.method = method_;
  next_.began = began_;
  return std::exchange(next_, {});
}

void Call::Respond(int field, const google::protobuf::MessageLite& response, TimeLimit* limit) {
  SetResponse(field, response);
  const bool large = next_.response->size() >= kLargeResponseBytes;
  if (large) {
    Pool::MarkBlocking();
    sink_->SendNow(TakeNext());
  }
  if (sink_->unsent_bytes() <= kMaxUnsentBytes) return;
  const Clock::time_point since = Clock::now();
  if (limit != nullptr) limit->Pause();
  AwaitRoom();
  const Clock::duration waited = Clock::now() - since;
  command_began_ += waited;
  if (limit != nullptr) limit->Resume(waited);
  const internal::Interrupt interrupt(stop_);
  internal::CheckInterrupt();
}

void Call::AwaitRoom() {
  struct Signal {
    Mutex mutex;
    Condition raised;
    bool is_raised ABSL_GUARDED_BY(mutex) = false;
  };
  const auto signal = std::make_shared<Signal>();
  const auto raise = [signal] {
    const MutexLock lock(signal->mutex);
    signal->is_raised = true;
    signal->raised.NotifyOne();
  };
  Pool::MarkBlocking();
  wait_limit_.cancellation->OnCancel(raise);
  sink_->WhenUnsentIsAtMost(kMaxUnsentBytes / 2, raise);
  const MutexLock lock(signal->mutex);
  while (!signal->is_raised && !wait_limit_.cancellation->cancelled() &&
         signal->raised.Wait(signal->mutex, wait_limit_.deadline)) {
  }
}

absl::Status Call::ForCaller(const absl::Status& error) const {
  if (session() == nullptr || error.ok()) return error;
  absl::Status redacted = Redacted(error);
  const std::optional<std::string> cause = HiddenCauseOf(redacted);
  if (cause.has_value() && session()->quota().MayLog(Clock::now())) {
    context().Warn(internal::Cat("a call of player ", internal::Excerpt(session()->subject()),
                                 world_.empty() ? "" : " in world ", world_, " failed: ", *cause));
  }
  return redacted;
}

void Call::End(const absl::Status& status, std::uint32_t count) {
  if (unended_ == 0) return;
  if (IsElsewhere(status) && sink_->Reroute(request_->first)) {
    unended_ = 0;
    return listed_.reset();
  }
  // Packed results are of earlier commands than the present one.
  if (context().options.on_slow_statement && next_.field != v1::Reply::kCommit)
    ReportIfSlow(Clock::now(), status);
  count = std::min(count, unended_);
  if (count == unended_) listed_.reset();
  if (!status.ok() && next_.response != nullptr) SendNext(false);
  const absl::Status shown = ForCaller(status);
  // An error ends only one call.
  for (const std::uint32_t step = status.ok() ? count : 1; count > 0; count -= step) {
    next_.error = shown;
    next_.ends = step;
    SendNext((unended_ -= step) == 0);
  }
}

void Call::EndWith(int field, const google::protobuf::MessageLite& response, std::uint32_t count) {
  SetResponse(field, response);
  End({}, count);
}

CallPtr Call::Once(std::shared_ptr<ReplySink> sink) const {
  auto request = std::make_unique<Request>();
  request->first = request_->first;
  request->first.clear_follow();
  return std::make_shared<Call>(backend_, origin_, std::move(request), std::move(sink),
                                wait_limit_.cancellation);
}

void Call::Publish(int field, SharedBytes response, std::span<const Receipt> receipts) {
  for (const Receipt& receipt : receipts) Use(receipt);
  next_.field = field;
  next_.response = std::move(response);
  SendNext(false);
}

}  // namespace orrery::server
