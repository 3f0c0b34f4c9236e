#pragma once

// The binary encoding of numbers, text, values and batches in snapshots and logs. docs/format.md
// describes it; what a release wrote must always be readable.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "orrery/internal/memory.h"
#include "orrery/internal/step.h"

namespace orrery::internal {

// The format version of every file that this release writes.
inline constexpr std::uint32_t kFormatVersion = 2;

// Fails with kUnsupportedFormat for a newer version.
void CheckFormatVersion(std::uint32_t version);

// XXH3.
std::uint64_t Checksum(std::string_view bytes, std::uint64_t seed = 0);
// The checksum of the pieces, concatenated.
std::uint64_t Checksum(std::span<const std::string> pieces);

class Encoder {
 public:
  void Number(std::uint64_t number) {
    if (number >= 0x80) return LongNumber(number);
    bytes.push_back(static_cast<char>(number));
  }
  void LongNumber(std::uint64_t number);
  // Writes the value's bytes as they are in memory.
  template <class T>
  void Fixed(const T& value) {
    Raw(&value, sizeof(T));
  }
  void Raw(const void* data, std::size_t size) {
    if (size > 0) bytes.append(static_cast<const char*>(data), size);
  }
  void Text(std::string_view text) {
    Number(text.size());
    bytes += text;
  }
  void Maybe(std::optional<double> number);

  void Put(FieldType type);
  void Put(const Value& value);
  void Put(const Parameters& parameters);
  void Put(const Schema& schema);
  void Put(std::span<const Entity> entities);
  void Put(const std::vector<Entity>& entities) { Put(std::span(entities)); }
  void Put(const Column& column);
  // The values of a column whose name, type and length are known.
  void Cells(const Column& column);

  std::string bytes;
};

// Treats its input as untrusted: it fails with kDataLoss, and allocates only for bytes that have
// actually arrived. Decoded data counts against the memory limit for as long as the decoder lives.
class Decoder {
 public:
  // `more` returns the next bytes, which must stay valid until its next call. It returns none at
  // the end.
  explicit Decoder(std::string_view bytes, std::function<std::string_view()> more = {})
      : rest_(bytes), more_(std::move(more)) {}

  // Only for a decoder without `more`.
  std::string_view rest() const { return rest_; }
  bool AtEnd() { return rest_.empty() && (!more_ || (rest_ = more_()).empty()); }

  std::uint64_t Number(std::uint64_t most = ~std::uint64_t{0}) {
    if (rest_.empty()) return LongNumber(most);
    const auto byte = static_cast<unsigned char>(rest_.front());
    if (byte >= 0x80 || byte > most) return LongNumber(most);
    rest_.remove_prefix(1);
    return byte;
  }
  bool Flag() { return Number(1) != 0; }
  template <class Enum>
  Enum Choice(Enum last) {
    return static_cast<Enum>(Number(static_cast<std::uint64_t>(last)));
  }
  template <class T>
  T Fixed() {
    T value;
    Raw(&value, sizeof(T));
    return value;
  }
  void Raw(void* data, std::size_t size);
  std::string Text(std::size_t most_bytes = ~std::size_t{0});
  void SkipText();

  // These copy nothing, and are only for a decoder without `more`.
  std::string_view View(std::size_t size);
  std::string_view TextView() { return View(Number()); }

  std::optional<double> Maybe();

  FieldType TakeType();
  Value TakeValue(bool in_array = false);
  Parameters TakeParameters();
  Schema TakeSchema();
  std::vector<Entity> TakeEntities();
  Column TakeColumn();
  Program TakeProgram();  // As the logs of format 1 have it.

  // Fills a column that has its type and number of rows.
  void Cells(Column& column);

  // Counts memory that the caller allocates for decoded data.
  void Charge(std::size_t bytes) { memory_.Add(bytes); }

 private:
  std::uint64_t LongNumber(std::uint64_t most);
  std::string_view Some(std::size_t most);
  void Append(std::size_t size, std::string& to);
  ComponentKey TakeKey();
  Step TakeStep();

  std::string_view rest_;
  std::function<std::string_view()> more_;
  MemoryCharge memory_;
};

}  // namespace orrery::internal
