// Backup and Restore.

#include <algorithm>

#include "calls/dispatcher.h"
#include "orrery/internal/encoding.h"
#include "orrery/internal/failure.h"

namespace orrery::server {

void Dispatcher::Backup(const v1::BackupRequest& request) {
  auto hosted = WorldOf(request);
  const View view = hosted->TakeView(stop_);
  const std::uint64_t epoch = std::exchange(hosted, nullptr)->epoch();
  const internal::Interrupt interrupt(stop_);
  internal::SaveWorld(view, {}, [&](std::string_view bytes, double done) {
    internal::CheckInterrupt();
    Reply([&](v1::Reply& reply) {
      v1::BackupResponse& response = WithHeader(reply.mutable_backup(), view.Revision(), epoch);
      response.set_data(bytes.data(), bytes.size());
      response.set_done(done);
    });
  });
}

// After an error the remaining parts are dropped, and it is reported with the last.
void Dispatcher::AddPart(v1::RestoreRequest& part, const absl::Status& admitted) {
  constexpr std::size_t kBytesOfPart = 64;
  std::string data = std::move(*part.mutable_data());
  if (upload_ == nullptr) {
    upload_ = std::make_unique<Upload>();
    upload_->first = part;
    upload_->error = admitted;
  }
  if (!upload_->error.ok() || data.empty()) return;
  upload_->error = internal::Catch([&] {
    upload_->memory.Add(kBytesOfPart + data.size());
    upload_->fingerprint = internal::Checksum(data, upload_->fingerprint);
    upload_->parts.push_back(std::move(data));
  });
  if (upload_->error.ok()) return;
  upload_->parts.clear();
  upload_->memory = {};
}

void Dispatcher::Restore(Upload& upload) {
  Attempt attempt = AttemptOf(upload.first.retry());
  attempt.fingerprint = upload.fingerprint;
  if (!upload.error.ok()) internal::Throw(Unanswered(attempt, upload.error));
  std::size_t offset = 0;  // In the first part.
  const auto read = [&](std::span<char> buffer) {
    std::size_t done = 0;
    while (done < buffer.size() && !upload.parts.empty()) {
      const std::size_t count =
          upload.parts.front().copy(buffer.data() + done, buffer.size() - done, offset);
      done += count;
      if ((offset += count) < upload.parts.front().size()) continue;
      upload.parts.pop_front();
      offset = 0;
    }
    return done;
  };
  ReplyWorld(*registry_.Restore(upload.first.world(), read, attempt, stop_));
}

}  // namespace orrery::server
