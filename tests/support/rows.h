// Results and errors as text, so that a test can state them in a line.

#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>

#include "orrery/orrery.h"

namespace orrery::test {

// Rows parted by " | ", and their values, as literals, by ", ".
std::string Spell(const Table& table);

// The rows of a script's last statement, or "error: " and the message.
template <class W>
std::string Rows(W& world, std::string_view script, const Parameters& parameters = {}) {
  const auto results = world.Execute(script, parameters);
  if (!results.ok()) return "error: " + std::string(results.status().message());
  return results->empty() ? "" : Spell(results->back().rows);
}

inline const absl::Status& StatusOf(const absl::Status& status) { return status; }
template <class T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Whether a status has the reason, and a message that holds the words.
testing::AssertionResult Failed(const absl::Status& status, Reason reason, std::string_view words);

std::string ReadFile(const std::string& path);

}  // namespace orrery::test

#define EXPECT_FAILS(result, reason, words) \
  EXPECT_TRUE(                              \
      ::orrery::test::Failed(::orrery::test::StatusOf(result), ::orrery::Reason::reason, words))
