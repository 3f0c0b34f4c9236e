// Watch and Diff.

#include "codec/watches.h"

#include "absl/cleanup/cleanup.h"

#include "calls/dispatcher.h"
#include "hosting/subscription.h"
#include "orrery/internal/failure.h"

namespace orrery::server {

void Dispatcher::Watch(const v1::WatchRequest& request) {
  Meters& meters = registry_.meters();
  const absl::Cleanup leave = [&] { --meters.watches; };
  if (const std::size_t most = registry_.options().max_watches; ++meters.watches > most)
    internal::Fail(Reason::kLimitExceeded, "the server has the ", most,
                   " watches that --max-watches allows");
  auto hosted = WorldOf(request);
  const std::uint64_t epoch = hosted->epoch();
  Subscription::Options options{request.select(), codec::Decode(request.parameters()), std::nullopt,
                                request.max_rate()};
  if (request.has_resume() && request.resume().epoch() == epoch)
    options.resume = request.resume().revision();
  Subscription subscription = Limited([&] {
    internal::MemoryAccount account(internal::MemoryAccount::Owner::kCall);
    const internal::MemoryAccount::Scope booked(&account);
    return Subscription(hosted, options);
  });
  hosted.reset();
  for (bool first = true;; first = false) {
    const Subscription::Delivery delivery = subscription.Next(stop_);
    Use(delivery.receipt);
    codec::Encode(*delivery.update, codec::FormOf(request), [&](v1::WatchResponse& part) {
      Reply([&](v1::Reply& reply) {
        reply.mutable_watch()->Swap(&part);
        WithHeader(reply.mutable_watch(), delivery.update->revision, epoch);
      });
    });
    flush_();
    if (!first && !delivery.update->empty())
      meters.watch_lag.Observe(Stop::Clock::now() - delivery.taken);
  }
}

void Dispatcher::Diff(const v1::DiffRequest& request) {
  const auto view_of = [&](const std::string& name) {
    const auto hosted = Find(name, 0, Counts::kAsRead);
    return std::pair(hosted->TakeView(stop_), hosted->epoch());
  };
  const auto left = view_of(request.left());
  const auto right = view_of(request.right());
  v1::DiffResponse response;
  std::size_t bytes = 0;
  TimeLimit limit(stop_, registry_.options().statement_timeout, TimeLimit::Pausing::kAllowed);
  const auto send = [&] {
    SendDuring(limit,
               [&] { Reply([&](v1::Reply& reply) { reply.mutable_diff()->Swap(&response); }); });
  };
  const DifferenceSink rows = [&](const Difference& difference) {
    codec::Encode(difference, *response.add_rows());
    if ((bytes += response.rows().rbegin()->ByteSizeLong()) >= internal::kChunkBytes) {
      send();
      bytes = 0;
    }
    return absl::OkStatus();
  };
  const WorldDiff diff =
      OrThrow(orrery::Diff(left.first, right.first, request.rows() ? rows : nullptr, limit.stop()));
  codec::Encode(diff, response);
  WithHeader(response.mutable_left(), diff.left.revision, left.second);
  WithHeader(response.mutable_right(), diff.right.revision, right.second);
  send();
}

}  // namespace orrery::server
