#include "log.h"

#include <google/protobuf/stubs/common.h>
#include <grpc/support/log.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <chrono>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

// Both libraries went over to Abseil's log at about this release.
#if GOOGLE_PROTOBUF_VERSION < 4022000
#include <google/protobuf/stubs/logging.h>
#else
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#endif

namespace orrery::daemon {
namespace {

using internal::Cat;

const Log* adopter = nullptr;

void Relay(std::string_view message) {
  using Clock = std::chrono::steady_clock;
  static std::atomic<Clock::time_point> quiet_until;
  if (Clock::now() < quiet_until.load()) return;
  quiet_until = Clock::now() + std::chrono::seconds(1);
  adopter->Write(Log::Level::kWarning, Cat("gRPC: ", message));
}

}  // namespace

Log::Log(Format format) : format_(format), logger_(spdlog::stderr_logger_mt("orreryd")) {
  logger_->set_pattern(format == Format::kJson
                           ? R"({"time": "%Y-%m-%dT%H:%M:%S.%eZ", "level": "%l", %v})"
                           : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                       spdlog::pattern_time_type::utc);
}

void Log::Write(Level level, const std::string& message, const Fields& fields) const {
  const bool json = format_ == Format::kJson;
  std::string line =
      json ? "\"message\": " + internal::QuoteJson(message) : internal::Printable(message);
  for (const auto& [name, value] : fields) {
    const auto* text = std::get_if<std::string>(&value);
    line += Cat(json ? Cat(", \"", name, "\": ") : Cat(" ", name, "="),
                text != nullptr ? internal::QuoteJson(*text)
                                : internal::FormatFloat(std::get<double>(value)));
  }
  logger_->log(level == Level::kInfo      ? spdlog::level::info
               : level == Level::kWarning ? spdlog::level::warn
                                          : spdlog::level::err,
               "{}", line);
}

void Log::AdoptLibraries() const {
  adopter = new Log(*this);  // Never destroyed, since their threads outlive main.
#if GOOGLE_PROTOBUF_VERSION < 4022000
  gpr_set_log_function([](gpr_log_func_args* entry) { Relay(entry->message); });
  google::protobuf::SetLogHandler([](google::protobuf::LogLevel, const char*, int,
                                     const std::string& message) { Relay(message); });
#else
  class Sink final : public absl::LogSink {
    void Send(const absl::LogEntry& entry) override { Relay(std::string(entry.text_message())); }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(new Sink());
#endif
}

}  // namespace orrery::daemon
