#include "calls/players.h"

#include "calls/handlers/handlers.h"
#include "orrery/internal/players.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

void CountAndEnter(Call& call, const WorldPtr& world, Committer& committer) {
  call.session()->quota().BeginCall(Clock::now());
  const PlayerTime timed(call);
  call.session()->Enter(world, committer, call.stop());
}

}  // namespace

void ExpectSizeForPlayer(const Call& call, std::size_t bytes) {
  // For the routine's name, and what else goes around the arguments.
  constexpr std::size_t kSpareBytes = 128;
  const std::size_t most = call.context().options.players.argument_bytes;
  if (bytes <= kSpareBytes || bytes - kSpareBytes <= most) return;
  ++call.context().meters.refused_players;
  internal::FailInPublic(Reason::kLimitExceeded, "this call is larger than the ",
                         internal::FormatBytes(most), " that --player-argument-size allows");
}

internal::Invocation InvocationIn(const Call& call, std::string_view text,
                                  const Parameters& parameters) {
  // A value takes more room spelled out than it does on the wire.
  constexpr std::size_t kMostGrowth = 8;
  return internal::ParseInvocation(text, parameters,
                                   kMostGrowth * call.context().options.players.argument_bytes);
}

internal::Invocation InvocationOf(const Call& call, const internal::Program& program) {
  const bool is_plain = program.steps.size() == 1 && !program.dry_run &&
                        !program.if_revision.has_value() && !program.if_unchanged.has_value();
  const internal::Step* step = is_plain ? program.steps.data() : nullptr;
  if (step != nullptr && step->op == internal::Op::kCall) return {step->text, step->arguments};
  if (step != nullptr && step->op == internal::Op::kExecute)
    return InvocationIn(call, step->text, step->parameters);
  internal::FailInPublic(Reason::kPermissionDenied, internal::kWhatPlayersMay);
}

void AdmitPlayer(Call& call, const WorldPtr& world, Committer& committer,
                 std::string_view routine) {
  internal::ExpectGranted(committer.world(), routine);
  CountAndEnter(call, world, committer);
}

void Join(Call& call, const v1::JoinRequest& request) {
  const WorldPtr world = call.Enter(request);
  call.Submit(*world, [&call, world](const Turn& turn) {
    Committer& committer = *OrThrow(turn);
    if (call.session() != nullptr) CountAndEnter(call, world, committer);
    call.Use(committer.receipt());
    v1::WorldResponse response;
    call.EndWith(v1::Reply::kWorld,
                 WithHeader(response, committer.world().Revision(), world->epoch()));
  });
}

}  // namespace orrery::server
