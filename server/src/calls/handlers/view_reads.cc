// The reads that may be long. Each takes a view in the world's turn, and then holds up nobody.

#include "calls/handlers/handlers.h"
#include "calls/players.h"
#include "codec/reads.h"
#include "codec/watches.h"
#include "orrery/diff.h"
#include "orrery/internal/outside_facts.h"

namespace orrery::server {
namespace {

// `read` gets the view and the epoch. The call doesn't keep the world alive, so the world may be
// dropped meanwhile.
template <class F>
void WithView(Call& call, ServedWorld& world, F read) {
  world.CountCall(false);
  call.Submit(world,
              [&call, read = std::move(read), epoch = world.epoch()](const Turn& turn) mutable {
                call.request().hold.reset();
                call.Defer([read = std::move(read), view = OrThrow(OrThrow(turn)->world().View()),
                            epoch]() mutable { read(view, epoch); });
              });
}

TimeLimit LimitOfStream(const Call& call) {
  return call.context().LimitOf(call.stop(), call.session() != nullptr,
                                TimeLimit::Pausing::kAllowed);
}

void SendRows(Call& call, std::string_view statements, const Parameters& parameters,
              codec::Form form, const View& view, std::uint64_t epoch) {
  TimeLimit limit = LimitOfStream(call);
  bool responded = false;
  const RowSink sink = [&](std::size_t statement, Table part) {
    responded = true;
    return internal::Catch([&] {
      v1::QueryResponse response;
      response.set_statement(static_cast<std::uint32_t>(statement));
      codec::Encode(part.columns, part.size(), form, *response.mutable_table());
      call.Respond(v1::Reply::kQuery, WithHeader(response, view.Revision(), epoch), &limit);
    });
  };
  WarningSink warn = [&](std::size_t statement, const std::vector<StatementWarning>& warnings) {
    v1::QueryResponse response;
    response.set_statement(static_cast<std::uint32_t>(statement));
    for (const StatementWarning& warning : warnings)
      codec::Encode(warning, *response.add_warnings());
    call.Respond(v1::Reply::kQuery, WithHeader(response, view.Revision(), epoch), &limit);
  };
  PlayerQuota::Ticket ticket;
  internal::OutsideFacts facts;
  if (const PlayerSession* session = call.session()) {
    ticket = session->quota().Read(Clock::now());
    facts.caller = session->subject();
    warn = nullptr;
  }
  {
    const PlayerTime timed(call);
    OrThrow(internal::QueryWith(facts, view, statements, parameters, sink, limit.stop(), warn));
  }
  ticket.reset();
  if (responded) return call.End();
  v1::QueryResponse response;
  call.EndWith(v1::Reply::kQuery, WithHeader(response, view.Revision(), epoch));
}

void QueryForPlayer(Call& call, const v1::QueryRequest& request) {
  internal::Invocation query = InvocationOf(call, request, request.statements());
  const WorldPtr world = call.Enter(request, request.statements());
  world->CountCall(false);
  call.Submit(*world, [&call, world, query = std::move(query),
                       form = codec::FormOf(request)](const Turn& turn) {
    Committer& committer = *OrThrow(turn);
    AdmitPlayer(call, world, committer, query.routine);
    call.Use(committer.receipt());
    call.Defer(
        [&call, query, form, view = OrThrow(committer.world().View()), epoch = world->epoch()] {
          SendRows(call, query.Statement(), query.Parameters(), form, view, epoch);
        });
  });
}

void SendDiff(Call& call, bool with_rows, const View& left, std::uint64_t left_epoch,
              const View& right, std::uint64_t right_epoch) {
  v1::DiffResponse response;
  std::size_t bytes = 0;
  TimeLimit limit = LimitOfStream(call);
  const DifferenceSink rows = [&](const Difference& difference) {
    codec::Encode(difference, *response.add_rows());
    if ((bytes += response.rows().rbegin()->ByteSizeLong()) >= internal::kChunkBytes) {
      call.Respond(v1::Reply::kDiff, response, &limit);
      response.Clear();
      bytes = 0;
    }
    return absl::OkStatus();
  };
  const WorldDiff diff =
      OrThrow(orrery::Diff(left, right, with_rows ? rows : nullptr, limit.stop()));
  codec::Encode(diff, response);
  WithHeader(*response.mutable_left(), diff.left.revision, left_epoch);
  WithHeader(*response.mutable_right(), diff.right.revision, right_epoch);
  call.EndWith(v1::Reply::kDiff, response);
}

}  // namespace

void GetHash(Call& call, const v1::GetHashRequest& request) {
  WithView(call, *call.Enter(request), [&call](const View& view, std::uint64_t epoch) {
    v1::GetHashResponse response;
    response.set_hash(call.Limited([&] { return view.Hash(); }));
    call.EndWith(v1::Reply::kGetHash, WithHeader(response, view.Revision(), epoch));
  });
}

void Scan(Call& call, const v1::ScanRequest& request) {
  auto scan = [&call, &request, spec = codec::Decode(request.selection())](const View& view,
                                                                           std::uint64_t epoch) {
    TimeLimit limit = LimitOfStream(call);
    const internal::Interrupt interrupt(limit.stop());
    const std::uint64_t digest =
        internal::Scan(view, spec, request.want_digest(), [&](internal::RowChunk& chunk) {
          internal::CheckInterrupt();
          v1::ScanResponse response;
          codec::Encode(chunk, codec::FormOf(request), *response.mutable_entities(),
                        *response.mutable_components());
          call.Respond(v1::Reply::kScan, WithHeader(response, view.Revision(), epoch), &limit);
        });
    if (!request.want_digest()) return call.End();
    v1::ScanResponse response;
    response.set_digest(digest);
    call.EndWith(v1::Reply::kScan, WithHeader(response, view.Revision(), epoch));
  };
  WithView(call, *call.Enter(request), std::move(scan));
}

void Query(Call& call, const v1::QueryRequest& request) {
  if (call.session() != nullptr) return QueryForPlayer(call, request);
  auto query = [&call, &request, parameters = codec::Decode(request.parameters())](
                   const View& view, std::uint64_t epoch) {
    SendRows(call, request.statements(), parameters, codec::FormOf(request), view, epoch);
  };
  WithView(call, *call.Enter(request, request.statements()), std::move(query));
}

void GetChanges(Call& call, const v1::GetChangesRequest& request) {
  WithView(call, *call.Enter(request), [&call, &request](const View& view, std::uint64_t epoch) {
    const ComponentChanges changes = call.Limited([&] {
      return internal::ReadChanges(view, codec::Decode(request.component()), request.since());
    });
    codec::Encode(changes, codec::FormOf(request), [&](v1::GetChangesResponse& part) {
      call.Respond(v1::Reply::kGetChanges, WithHeader(part, changes.revision, epoch));
    });
    call.End();
  });
}

void Backup(Call& call, const v1::BackupRequest& request) {
  WithView(call, *call.Enter(request), [&call](const View& view, std::uint64_t epoch) {
    const internal::Interrupt interrupt(call.stop());
    internal::SaveWorld(view, {}, [&](std::string_view bytes, double done) {
      internal::CheckInterrupt();
      v1::BackupResponse response;
      response.set_data(bytes.data(), bytes.size());
      response.set_done(done);
      call.Respond(v1::Reply::kBackup, WithHeader(response, view.Revision(), epoch));
    });
    call.End();
  });
}

void Diff(Call& call, const v1::DiffRequest& request) {
  const WorldPtr left = call.registry().Find(request.left(), 0, call.readable());
  call.List(*left);
  WithView(call, *left, [&call, &request](const View& first, std::uint64_t first_epoch) {
    if (call.cluster() != nullptr) call.cluster()->Refresh(call.stop());
    const absl::StatusOr<WorldPtr> right =
        internal::Catch([&] { return call.registry().Find(request.right(), 0, call.readable()); });
    const auto send = [&call, &request, first, first_epoch](const View& second,
                                                            std::uint64_t epoch) {
      SendDiff(call, request.rows(), first, first_epoch, second, epoch);
    };
    if (!IsElsewhere(right.status())) return WithView(call, *OrThrow(right), send);
    const auto [copy, epoch] = call.cluster()->Fetch(request.right(), call.stop());
    send(OrThrow(copy.View()), epoch);
  });
}

}  // namespace orrery::server
