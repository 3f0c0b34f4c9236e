#include "eval/keys.h"

#include <cmath>
#include <limits>

#include "eval/transfer.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"
#include "orrery/limits.h"

namespace orrery::internal {
namespace {

template <class T>
void AppendBytes(const T& value, std::string& key) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

template <class T>
void AppendValue(T value, std::string& key) {
  key += '\1';
  if constexpr (std::is_floating_point_v<T>) {
    AppendBytes(std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value + T{0}, key);
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    AppendBytes(static_cast<std::uint32_t>(value.size()), key);
    Spend(value.size());
    if (key.size() > kMaxTextBytes) ExpectRoomFor(key.size() + value.size());
    key += value;
  } else {
    AppendBytes(value, key);
  }
}

}  // namespace

void AppendKey(Lane lane, const Vec& values, std::size_t row, std::string& key) {
  if (values.IsNull(row)) return key.push_back('\0');
  WithLane(lane, [&]<class T>() { AppendValue(values.as<T>()[row], key); });
}

void AppendKey(const Column& column, std::size_t row, std::string& key) {
  if (column.IsNull(row)) return key.push_back('\0');
  WithScalar(column.type.scalar, [&]<class T>() { AppendValue(CellOf<T>(column, row), key); });
}

KeySet::KeySet(Column values) : values_(std::move(values)) {
  MemoryCharge memory;
  for (std::size_t row = 0; row < values_.rows; ++row) {
    has_null_ |= values_.IsNull(row);
    std::string key;
    AppendKey(values_, row, key);
    Spend(64);
    const std::size_t bytes = 2 * sizeof(std::string) + key.size();
    if (keys_.insert(std::move(key)).second) memory.Gather(bytes);
  }
}

}  // namespace orrery::internal
