// A batch as one string of bytes, which crosses the wire and is logged as it is. docs/format.md
// describes the form.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"

#include "orrery/batch.h"
#include "orrery/internal/encoding.h"

namespace orrery::codec {

// The limits that a server enforces.
inline constexpr std::size_t kMaxCommandsOfRequest = 4096;
inline constexpr std::size_t kMaxLayoutsOfStream = 4096;
inline constexpr std::size_t kMaxLayoutBytesOfStream = 4 << 20;

// The fields of a struct. A command names them by number, so that they are sent and logged once.
struct StructLayout {
  // Uses the hash of the encoded schema as the number.
  static StructLayout Of(const internal::Layout& type);
  static StructLayout Unpack(std::uint64_t number, std::string bytes);

  std::uint64_t number;
  std::string bytes;
  Schema schema;
};

// What a sender knows of a C++ type.
struct SentType {
  std::uint64_t layout;
  // The type has existed in the world, so it is not declared again, and its absence is an error.
  bool seen;
};
using LookUpType = absl::FunctionRef<SentType(const internal::Layout&)>;

// Leaves out the request id and `if_unchanged`, which a replay has no use for.
void PackCommand(const internal::Program& program, LookUpType look_up, internal::Encoder& out);
// For a program without C++ types.
std::string PackCommand(const internal::Program& program);

// Returns null for a number that is not known.
using LookUpLayout = absl::FunctionRef<const StructLayout*(std::uint64_t)>;

// UnpackCommand overwrites `program`, and reuses its memory. It fails with kInvalidRequest. With
// kLeavePacked, the columns of a large command stay in `command`, which must outlive the program,
// and the program can then only be applied.
enum class LargeColumns { kUnpack, kLeavePacked };
void UnpackCommand(std::string_view command, LookUpLayout look_up, internal::Program& program,
                   LargeColumns large = LargeColumns::kUnpack);

// The first entity that a command changes, if it can be read without unpacking the command;
// otherwise null.
Entity FirstTarget(std::string_view command);

// Joins the leading commands that each only Set one entity to a struct of the same layout, and
// writes them as one command with all their rows. Returns how many it joined, or 0.
std::size_t JoinSets(std::span<const std::string_view> commands, LookUpLayout look_up,
                     internal::Encoder& out);

// The results of a CommitResponse. A result can be packed if it has few rows and handles, and no
// warnings or cascades.
bool CanPack(const BatchResult& result);
void PackResult(const BatchResult& result, internal::Encoder& out);
BatchResult UnpackResult(internal::Decoder& in);

}  // namespace orrery::codec
