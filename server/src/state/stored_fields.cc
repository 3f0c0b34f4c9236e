#include "state/stored_fields.h"

#include <algorithm>

#include "orrery/internal/failure.h"

namespace orrery::server {

void PutTime(Clock::time_point time, internal::Encoder& out) {
  const auto since_1970 =
      std::chrono::system_clock::now().time_since_epoch() + (time - Clock::now());
  out.Number(
      std::max<std::int64_t>(0, std::chrono::ceil<std::chrono::milliseconds>(since_1970).count()));
}

Clock::time_point TakeTime(internal::Decoder& in) {
  constexpr std::uint64_t kYear2200 = 7'258'118'400'000;
  const std::chrono::milliseconds since_1970(static_cast<std::int64_t>(in.Number(kYear2200)));
  return Clock::now() + std::min<Clock::duration>(
                            since_1970 - std::chrono::system_clock::now().time_since_epoch(), {});
}

void PutStatus(const absl::Status& status, internal::Encoder& out) {
  out.Text(status.ok() ? "" : ReasonName(ReasonOf(status)));
  if (!status.ok()) out.Text(internal::MessageOf(status));
}

absl::Status TakeStatus(internal::Decoder& in) {
  const std::string reason = in.Text();
  if (reason.empty()) return absl::OkStatus();
  return internal::MakeError(internal::ParseReason(reason).value_or(Reason::kInternal), in.Text());
}

void PutRows(const Table& rows, internal::Encoder& out) {
  out.Number(rows.columns.size());
  for (const Column& column : rows.columns) out.Put(column);
}

void TakeRows(internal::Decoder& in, Table& rows) {
  for (std::uint64_t n = in.Number(); n > 0; --n) rows.columns.push_back(in.TakeColumn());
}

void PutSettings(const Settings& settings, internal::Encoder& out) {
  out.Fixed(settings.epoch);
  out.Number(settings.relaxed);
  out.Number(settings.pace.has_value());
  if (settings.pace.has_value()) out.Fixed(*settings.pace);
}

Settings TakeSettings(internal::Decoder& in) {
  Settings settings{.epoch = in.Fixed<std::uint64_t>(), .relaxed = in.Flag()};
  if (in.Flag()) settings.pace = in.Fixed<Pace>();
  return settings;
}

}  // namespace orrery::server
