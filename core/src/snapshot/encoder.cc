#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

#include "orrery/internal/encoding.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "snapshot/schema_bits.h"

namespace orrery::internal {

std::uint64_t Checksum(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t Checksum(std::span<const std::string> pieces) {
  if (pieces.size() == 1) return Checksum(pieces[0]);
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (const std::string& piece : pieces) XXH3_64bits_update(&state, piece.data(), piece.size());
  return XXH3_64bits_digest(&state);
}

void Encoder::LongNumber(std::uint64_t number) {
  std::array<char, 10> digits;
  std::size_t size = 0;
  for (; number >= 0x80; number >>= 7) digits[size++] = static_cast<char>(number | 0x80);
  digits[size++] = static_cast<char>(number);
  bytes.append(digits.data(), size);
}

void Encoder::Maybe(std::optional<double> number) {
  Number(number.has_value());
  if (number.has_value()) Fixed(*number);
}

void Encoder::Put(FieldType type) {
  Number(static_cast<std::uint8_t>(type.scalar));
  Number(type.length);
}

void Encoder::Put(const Value& value) {
  Number(TypeIndexOf(value));
  VisitValue(
      [&]<class T>(const T& held) {
        if constexpr (std::is_same_v<T, Value::Array>) {
          Number(held.size());
          for (const Value& element : held) Put(element);
        } else if constexpr (!std::is_trivially_copyable_v<T>) {
          Text({reinterpret_cast<const char*>(held.data()), held.size()});
        } else if constexpr (!std::is_empty_v<T>) {
          Fixed(held);
        }
      },
      value);
}

void Encoder::Put(const Parameters& parameters) {
  Number(parameters.size());
  for (const auto& [name, value] : parameters) {
    Text(name);
    Put(value);
  }
}

static void PutIndexesAndChecks(const Schema& schema, Encoder& out) {
  out.Number(schema.indexes.size());
  for (const IndexDeclaration& index : schema.indexes) {
    out.Text(index.name);
    out.Number(index.unique);
    out.Number(index.fields.size());
    for (const std::string& field : index.fields) out.Text(field);
  }
  out.Number(schema.checks.size());
  for (const CheckDeclaration& check : schema.checks) {
    out.Text(check.name);
    out.Text(check.condition);
  }
}

void Encoder::Put(const Schema& schema) {
  Text(schema.name);
  Number(schema.fields.size());
  for (const Field& field : schema.fields) {
    Text(field.name);
    Put(field.type);
    Put(field.default_value);
    Number(field.reference.has_value());
    if (!field.reference.has_value()) continue;
    Text(field.reference->kind);
    Number(static_cast<std::uint8_t>(field.reference->on_destroy) +
           (field.reference->acyclic ? kAcyclicBit : 0));
  }
  const ComponentOptions& options = schema.options;
  Number(static_cast<std::uint8_t>(options.storage));
  for (const bool flag : {options.tracked, options.finalizer, options.isotope}) Number(flag);
  const bool constrained = !schema.indexes.empty() || !schema.checks.empty();
  Number((schema.members.has_value() ? kHasMembersBit : 0) + (constrained ? kHasIndexesBit : 0));
  if (constrained) PutIndexesAndChecks(schema, *this);
  if (!schema.members.has_value()) return;
  Number(schema.members->size());
  for (const KindMember& member : *schema.members) {
    Text(member.component);
    Number(static_cast<std::uint8_t>(member.presence));
    Text(member.initializer);
  }
}

void Encoder::Put(std::span<const Entity> entities) {
  Number(entities.size());
  Raw(entities.data(), entities.size() * sizeof(Entity));
}

void Encoder::Cells(const Column& column) {
  std::uint64_t begin = 0;
  for (const std::uint64_t end : column.ends) Number(end - std::exchange(begin, end));
  bytes += column.data;
}

void Encoder::Put(const Column& column) {
  Text(column.name);
  Put(column.type);
  Number(column.rows);
  Cells(column);
  Text(column.nulls);
}

}  // namespace orrery::internal
