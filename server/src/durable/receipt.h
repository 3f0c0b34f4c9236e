#pragma once

#include <cstdint>
#include <memory>

#include "durable/commit_log.h"

namespace orrery::server {

// A promise that what a call saw of a world will outlive a crash. Get it before the call, and
// redeem it before anyone is told anything.
class Receipt {
 public:
  Receipt() = default;
  explicit Receipt(std::shared_ptr<CommitLog> log)
      : log_(std::move(log)), setbacks_(log_->setbacks()) {}
  Receipt(std::shared_ptr<CommitLog> log, std::uint64_t setbacks)
      : log_(std::move(log)), setbacks_(setbacks) {}

  // Fails as CommitLog::Await does.
  void Redeem() const {
    if (log_ != nullptr) log_->Await(setbacks_);
  }

  bool is_void() const { return log_ != nullptr && log_->setbacks() != setbacks_; }

  friend bool operator==(const Receipt&, const Receipt&) = default;

 private:
  std::shared_ptr<CommitLog> log_;
  std::uint64_t setbacks_ = 0;
};

}  // namespace orrery::server
