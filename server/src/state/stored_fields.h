// What both a log's records and a checkpoint's notes hold; see docs/format.md.

#pragma once

#include "orrery/internal/encoding.h"
#include "state/command.h"

namespace orrery::server {

// The first two belong to format 1, and are never written.
enum class RecordType : std::uint8_t {
  kOldBatch,
  kOldTick,
  kSettings,
  kFailure,
  kBatch,
  kTick,
  kContents,
  kLayout,
  kSeries,
  kStatements,  // A batch, after its outside facts.
};

// Times are stored as wall-clock times, since the steady clock restarts at each boot.
void PutTime(Clock::time_point time, internal::Encoder& out);
Clock::time_point TakeTime(internal::Decoder& in);

void PutStatus(const absl::Status& status, internal::Encoder& out);
absl::Status TakeStatus(internal::Decoder& in);

void PutRows(const Table& rows, internal::Encoder& out);
void TakeRows(internal::Decoder& in, Table& rows);

void PutSettings(const Settings& settings, internal::Encoder& out);
Settings TakeSettings(internal::Decoder& in);

}  // namespace orrery::server
