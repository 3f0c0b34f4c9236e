#include "transport/probes.h"

#include <optional>

#include "codec/wire.h"
#include "google/protobuf/io/coded_stream.h"
#include "orrery/v1/service.pb.h"
#include "transport/reflection.h"

namespace orrery::server {
namespace {

enum class ProbeKind { kCheck, kWatch, kReflection };

std::optional<ProbeKind> KindOfProbe(std::string_view path) {
  if (path == "/grpc.health.v1.Health/Check") return ProbeKind::kCheck;
  if (path == "/grpc.health.v1.Health/Watch") return ProbeKind::kWatch;
  if (path == "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo" ||
      path == "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo") {
    return ProbeKind::kReflection;
  }
  return std::nullopt;
}

// Health's messages are made by hand, since a program that links this library may have its own copy
// of their classes.
enum class Health { kServing = 1, kNotServing = 2, kServiceUnknown = 3 };

enum class Subject { kServer, kService, kUnknown };

Subject SubjectOf(const std::string& request) {
  internal::Encoder named;
  codec::PutBytesField(1, v1::Call::descriptor()->file()->service(0)->full_name(), named);
  if (request == named.bytes) return Subject::kService;
  return request.empty() || request == std::string("\x0A\x00", 2) ? Subject::kServer
                                                                  : Subject::kUnknown;
}

}  // namespace

class Probes::Probe final : public StreamHandler {
 public:
  Probe(Probes& probes, std::uint64_t arrival, ProbeKind kind, std::shared_ptr<Stream> stream)
      : probes_(probes), arrival_(arrival), kind_(kind), stream_(std::move(stream)) {}

  void OnMessage(google::protobuf::io::ZeroCopyInputStream& message, std::size_t bytes) override {
    constexpr std::size_t kMaxRequestBytes = 4096;
    if (bytes > kMaxRequestBytes)
      return End(absl::ResourceExhaustedError("the request is too large"));
    std::string request;
    if (google::protobuf::io::CodedInputStream in(&message);
        !in.ReadString(&request, static_cast<int>(bytes)))
      return End(absl::InvalidArgumentError("the request can't be read"));
    const Subject subject = SubjectOf(request);
    if (kind_ == ProbeKind::kCheck && subject == Subject::kUnknown)
      return End(absl::NotFoundError("the server has no such service"));
    const MutexLock lock(mutex_);
    if (kind_ == ProbeKind::kReflection) return Send(Reflect(request));
    subject_ = subject;
    ReportLocked();
  }

  void OnEndOfInput() override {
    End(kind_ == ProbeKind::kReflection ? absl::OkStatus()
                                        : absl::InvalidArgumentError("the call has no request"));
  }

  void OnSent() override {
    {
      const MutexLock lock(mutex_);
      sending_ = false;
      if (kind_ == ProbeKind::kReflection && stream_ != nullptr) stream_->Receive();
    }
    kind_ == ProbeKind::kCheck ? End(absl::OkStatus()) : Report();
  }

  void OnClosed() override {
    {
      const MutexLock lock(mutex_);
      stream_ = nullptr;
    }
    const MutexLock lock(probes_.mutex_);
    probes_.open_.erase(arrival_);
  }

  // Sends the server's health, if it was asked for and has changed.
  void Report() {
    const MutexLock lock(mutex_);
    ReportLocked();
  }

  void End(const absl::Status& status) {
    const MutexLock lock(mutex_);
    if (stream_ != nullptr) sending_ ? stream_->Abort() : stream_->Finish(status);
    stream_ = nullptr;
  }

 private:
  void ReportLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (sending_ || !subject_.has_value() || (kind_ == ProbeKind::kCheck && told_.has_value()))
      return;
    const bool serves = probes_.serving_ && !(subject_ == Subject::kService && probes_.cut_off_);
    const Health health = subject_ == Subject::kUnknown ? Health::kServiceUnknown
                          : serves                      ? Health::kServing
                                                        : Health::kNotServing;
    if (std::exchange(told_, health) == health) return;
    internal::Encoder response;
    codec::PutNumberField(1, static_cast<int>(health), response);
    Send(std::move(response.bytes));
  }

  void Send(std::string response) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (stream_ == nullptr) return;
    sending_ = true;
    stream_->Send({std::make_shared<const std::string>(std::move(response))});
  }

  Probes& probes_;
  const std::uint64_t arrival_;
  const ProbeKind kind_;

  Mutex mutex_;
  std::shared_ptr<Stream> stream_ ABSL_GUARDED_BY(mutex_);  // Until it has ended.
  bool sending_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<Subject> subject_ ABSL_GUARDED_BY(mutex_);  // Once health has been asked for.
  std::optional<Health> told_ ABSL_GUARDED_BY(mutex_);
};

std::shared_ptr<StreamHandler> Probes::Open(std::string_view path, std::shared_ptr<Stream> stream) {
  constexpr std::size_t kMostOpen = 1024;
  const std::optional<ProbeKind> kind = KindOfProbe(path);
  if (!kind.has_value()) return nullptr;
  std::shared_ptr<Probe> probe;
  std::shared_ptr<Probe> oldest;
  {
    const MutexLock lock(mutex_);
    probe = std::make_shared<Probe>(*this, ++arrivals_, *kind, std::move(stream));
    open_.emplace(arrivals_, probe);
    if (open_.size() > kMostOpen) oldest = std::move(open_.extract(open_.begin()).mapped());
  }
  if (oldest != nullptr) {
    oldest->End(absl::ResourceExhaustedError(
        "too many calls of health or reflection are open, and this was the oldest"));
  }
  return probe;
}

void Probes::SetServing(bool serving) {
  serving_ = serving;
  ReportToAll();
}

void Probes::SetCutOff(bool cut_off) {
  cut_off_ = cut_off;
  ReportToAll();
}

void Probes::ReportToAll() {
  decltype(open_) open;
  {
    const MutexLock lock(mutex_);
    open = open_;
  }
  for (const auto& [arrival, probe] : open) probe->Report();
}

}  // namespace orrery::server
