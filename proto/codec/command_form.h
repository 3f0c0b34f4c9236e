// The parts of a command's encoding that packing and unpacking share.

#pragma once

#include <cstdint>
#include <string_view>

#include "orrery/batch.h"

namespace orrery::codec {

enum CommandFlag : std::uint8_t { kSkipDead = 1, kDryRun = 2, kIfRevision = 4, kOmitHandles = 8 };

// A component's values begin with their form, plus any of the flags.
enum ValuesForm : std::uint8_t { kNoValues, kColumnValues, kFieldValues, kStructValues };
enum ValuesFlag : std::uint8_t {
  kFormBits = 3,
  kDeclared = 4,
  kMayBeUnknown = 8,
  kOfIsotope = 16,  // Only for structs.
};

constexpr bool HasTargets(internal::Op op) {
  using enum internal::Op;
  return op != kSpawn && op != kSetResource && op != kRegister && op != kExecute && op != kCall &&
         op != kEmit;
}

constexpr bool HasRowCount(internal::Op op) {
  return op == internal::Op::kSpawn || op == internal::Op::kEmit;
}

// Whether a step has any number of components, or exactly one.
constexpr bool HasManyValues(internal::Op op) {
  return op == internal::Op::kSpawn || op == internal::Op::kExchange;
}
constexpr bool HasOneValue(internal::Op op) {
  using enum internal::Op;
  return op == kSet || op == kSetResource || op == kRegister || op == kEmit;
}

// These fail with kInvalidValue for text that is not UTF-8, and for an array of arrays.
void CheckSendable(std::string_view text, std::string_view what);
void CheckSendable(const Parameters& values);
void CheckSendable(const std::vector<Value>& arguments);
void CheckSendable(const Schema& schema);

}  // namespace orrery::codec
