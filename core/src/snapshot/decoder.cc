#include <algorithm>
#include <cstring>

#include "orrery/internal/encoding.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/limits.h"
#include "snapshot/schema_bits.h"

namespace orrery::internal {
namespace {

// About what a value, field or step takes in memory, however short its encoding is.
constexpr std::size_t kItemBytes = 128;

Reference TakeReference(Decoder& in) {
  Reference reference{in.Text()};
  const std::uint64_t rule = in.Number(2 * kAcyclicBit - 1);
  if (rule % kAcyclicBit > static_cast<std::uint64_t>(OnDestroy::kCascade))
    Fail(Reason::kDataLoss, "a ref has an unknown ON DESTROY");
  reference.on_destroy = static_cast<OnDestroy>(rule % kAcyclicBit);
  reference.acyclic = rule >= kAcyclicBit;
  return reference;
}

void TakeIndexesAndChecks(Decoder& in, Schema& schema) {
  for (std::uint64_t n = in.Number(); n > 0; --n) {
    in.Charge(kItemBytes);
    IndexDeclaration& index =
        schema.indexes.emplace_back(IndexDeclaration{in.Text(), {}, in.Flag()});
    for (std::uint64_t fields = in.Number(); fields > 0; --fields) {
      in.Charge(kItemBytes);
      index.fields.push_back(in.Text());
    }
  }
  for (std::uint64_t n = in.Number(); n > 0; --n) {
    in.Charge(kItemBytes);
    schema.checks.push_back({in.Text(), in.Text()});
  }
}

}  // namespace

void CheckFormatVersion(std::uint32_t version) {
  if (version == 0) Fail(Reason::kDataLoss, "there is no format version 0");
  if (version <= kFormatVersion) return;
  Fail(Reason::kUnsupportedFormat, "it has format version ", version,
       ", and this release reads up to version ", kFormatVersion, "; use a newer release");
}

std::string_view Decoder::Some(std::size_t most) {
  if (AtEnd()) Fail(Reason::kDataLoss, "it ends too early");
  const std::string_view some = rest_.substr(0, most);
  rest_.remove_prefix(some.size());
  return some;
}

void Decoder::Raw(void* data, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const std::string_view some = Some(size - done);
    std::memcpy(static_cast<char*>(data) + done, some.data(), some.size());
    done += some.size();
  }
}

void Decoder::Append(std::size_t size, std::string& to) {
  MemoryCharge growing;
  while (size > 0) {
    const std::string_view some = Some(size);
    growing.Add(2 * some.size());
    to += some;
    size -= some.size();
  }
}

std::string_view Decoder::View(std::size_t size) {
  if (size > rest_.size()) Fail(Reason::kDataLoss, "it ends too early");
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

std::uint64_t Decoder::LongNumber(std::uint64_t most) {
  std::uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(Some(1).front());
    if (shift == 63 && byte > 1) Fail(Reason::kDataLoss, "a number has more than 64 bits");
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  if (number > most) Fail(Reason::kDataLoss, "a number is ", number, " where the most is ", most);
  return number;
}

std::string Decoder::Text(std::size_t most_bytes) {
  std::string text;
  Append(Number(most_bytes), text);
  Charge(text.size());
  return text;
}

void Decoder::SkipText() {
  for (std::uint64_t left = Number(); left > 0;) left -= Some(left).size();
}

std::optional<double> Decoder::Maybe() {
  return Flag() ? std::optional(Fixed<double>()) : std::nullopt;
}

FieldType Decoder::TakeType() {
  return {Choice(kLastScalar), static_cast<std::uint32_t>(Number(kMaxComponentBytes))};
}

// The cases are those of TypeIndexOf.
Value Decoder::TakeValue(bool in_array) {
  Charge(kItemBytes);
  switch (Number(kDateIndex)) {
    // clang-format off
    case 0: return {};
    case 1: return Flag();
    case 2: return Fixed<std::int64_t>();
    case 3: return Fixed<std::uint64_t>();
    case 4: return Fixed<float>();
    case 5: return Fixed<double>();
    case 6: return Text();
    case 7: { const std::string text = Text(); return Bytes(text.begin(), text.end()); }
    case 8: return Fixed<Entity>();
    case kDateIndex: return Fixed<CalendarDate>();
    default: break;
      // clang-format on
  }
  if (in_array) Fail(Reason::kDataLoss, "an array holds an array");
  Value::Array elements;
  for (std::uint64_t n = Number(); n > 0; --n) elements.push_back(TakeValue(true));
  return elements;
}

Parameters Decoder::TakeParameters() {
  Parameters parameters;
  for (std::uint64_t n = Number(); n > 0; --n) {
    std::string name = Text();
    parameters.emplace(std::move(name), TakeValue());
  }
  return parameters;
}

// Doesn't validate the schema: a logged declaration may be invalid if the world already had the
// type.
Schema Decoder::TakeSchema() {
  Schema schema{Text()};
  for (std::uint64_t n = Number(); n > 0; --n) {
    Field& field = schema.fields.emplace_back(
        Field{Text(), {Choice(kLastScalar), static_cast<std::uint32_t>(Number(~0U))}, TakeValue()});
    if (Flag()) field.reference = TakeReference(*this);
  }
  schema.options = {Choice(Storage::kIndexed), Flag(), Flag(), Flag()};
  const std::uint64_t more = Number(kHasMembersBit + kHasIndexesBit);
  if ((more & kHasIndexesBit) != 0) TakeIndexesAndChecks(*this, schema);
  if ((more & kHasMembersBit) == 0) return schema;
  schema.members.emplace();
  for (std::uint64_t n = Number(); n > 0; --n) {
    Charge(kItemBytes);
    schema.members->push_back({Text(), Choice(Presence::kAuto), Text()});
  }
  return schema;
}

std::vector<Entity> Decoder::TakeEntities() {
  std::string bytes;
  Append(Number(std::uint64_t{1} << 40) * sizeof(Entity), bytes);
  std::vector<Entity> entities(bytes.size() / sizeof(Entity));
  if (!bytes.empty()) std::memcpy(static_cast<void*>(entities.data()), bytes.data(), bytes.size());
  return entities;
}

void Decoder::Cells(Column& column) {
  const std::size_t elements = column.rows * column.type.elements();
  if (!IsText(column.type.scalar))
    return Append(elements * SizeOf(column.type.scalar), column.data);
  std::uint64_t end = 0;
  while (column.ends.size() < elements) column.ends.push_back(end += Number(~0U));
  Append(end, column.data);
  Charge(end);
}

Column Decoder::TakeColumn() {
  Column column{Text(), TakeType(), Number(kMaxEntities)};
  Cells(column);
  column.nulls = Text(column.rows);
  CheckColumnShape(column, column.rows);
  return column;
}

ComponentKey Decoder::TakeKey() {
  return {.id = static_cast<ComponentId>(Number(~0U)), .name = Text(), .may_be_unknown = Flag()};
}

Step Decoder::TakeStep() {
  Charge(kItemBytes);
  Step step{.op = Choice(Op::kRearrange), .rows = Number()};
  const std::vector<Entity> entities = TakeEntities();
  step.entities.assign(entities.begin(), entities.end());
  const bool targeted = step.op != Op::kSpawn && step.op != Op::kSetResource &&
                        step.op != Op::kRegister && step.op != Op::kExecute;
  if (targeted && step.entities.size() != step.rows)
    Fail(Reason::kDataLoss, "a step lacks entities");
  for (std::uint64_t n = Number(); n > 0; --n) step.removed.push_back(TakeKey());
  for (std::uint64_t n = Number(); n > 0; --n) {
    StepValues& values = step.values.emplace_back(StepValues{TakeKey()});
    if (Flag()) values.declaration = TakeSchema();
    const std::uint64_t form = Number(2);
    if (form == 2) values.data = TakeParameters();
    if (form != 1) continue;
    auto& columns = values.data.emplace<std::vector<Column>>();
    for (std::uint64_t count = Number(); count > 0; --count) columns.push_back(TakeColumn());
  }
  if (step.values.empty() && (step.op == Op::kSetResource || step.op == Op::kRegister)) {
    Fail(Reason::kDataLoss, "a step lacks its component");
  }
  step.text = Text();
  step.parameters = TakeParameters();
  return step;
}

Program Decoder::TakeProgram() {
  Program program;
  program.skip_dead = Flag();
  for (std::uint64_t n = Number(); n > 0; --n) program.steps.push_back(TakeStep());
  return program;
}

}  // namespace orrery::internal
