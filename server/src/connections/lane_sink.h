#pragma once

#include "connections/connection.h"

namespace orrery::server {

// One lane of a connection, for the call that it runs or the router that has borrowed it.
class Connection::LaneSink final : public BorrowedLane {
 public:
  LaneSink(std::shared_ptr<Connection> connection, LanePtr lane,
           std::shared_ptr<Cancellation> cancellation)
      : connection_(std::move(connection)),
        lane_(std::move(lane)),
        cancellation_(std::move(cancellation)) {}

  void Send(Reply reply, bool done) override;
  void SendNow(Reply reply) override;
  std::size_t unsent_bytes() const override;
  void WhenUnsentIsAtMost(std::size_t bytes, Pool::Task task) override;
  bool Reroute(const v1::Call& call) override;

  const std::shared_ptr<Cancellation>& cancellation() const override { return cancellation_; }
  std::unique_ptr<Request> TakeNextIf(absl::FunctionRef<bool(const Request&)> wanted,
                                      Pool::Task when_it_comes) override;
  void GiveBack(std::vector<std::unique_ptr<Request>> undone) override;
  void Break(const absl::Status& reason) override;

 private:
  const std::shared_ptr<Connection> connection_;
  const LanePtr lane_;
  const std::shared_ptr<Cancellation> cancellation_;
};

}  // namespace orrery::server
