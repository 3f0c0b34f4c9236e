#include <algorithm>
#include <cstring>

#include "codec/command.h"
#include "codec/command_form.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"

namespace orrery::codec {
namespace {

void TakeHandles(internal::Decoder& in, auto& handles) {
  const std::string_view bytes = in.View(in.Number(std::uint64_t{1} << 40) * sizeof(Entity));
  handles.resize(bytes.size() / sizeof(Entity));
  if (!bytes.empty()) std::memcpy(static_cast<void*>(handles.data()), bytes.data(), bytes.size());
}

// A Decoder fails with kDataLoss, as for a damaged file. Reports that as kInvalidRequest instead.
void AsRequest(const char* what, absl::FunctionRef<void()> decode) {
  const absl::Status status = internal::Catch(decode);
  if (status.ok()) return;
  if (ReasonOf(status) != Reason::kDataLoss) internal::Throw(status);
  internal::Fail(Reason::kInvalidRequest, what, " is malformed: ", status.message());
}

class CommandUnpacker {
 public:
  CommandUnpacker(std::string_view command, LookUpLayout look_up, bool leaves_columns)
      : in_(command), look_up_(look_up), leaves_columns_(leaves_columns) {}

  void Take(internal::Program& program) {
    const std::uint64_t flags = in_.Number(kSkipDead | kDryRun | kIfRevision | kOmitHandles);
    program.skip_dead = (flags & kSkipDead) != 0;
    program.dry_run = (flags & kDryRun) != 0;
    program.omits_handles = (flags & kOmitHandles) != 0;
    program.if_revision = (flags & kIfRevision) != 0 ? std::optional(in_.Number()) : std::nullopt;
    program.if_unchanged.reset();
    program.series = false;
    std::size_t count = 0;
    for (; !in_.AtEnd(); ++count) Take(Next(program.steps, count));
    program.steps.resize(count);
  }

 private:
  using Op = internal::Op;

  // Returns the item at `index`, and appends it if `index` is one past the end.
  template <class Items>
  typename Items::value_type& Next(Items& items, std::size_t index) {
    if (index < items.size()) return items[index];
    Grow(2 * sizeof(items[0]));
    return items.emplace_back();
  }

  // Charges for unpacked data, since a few bytes of a command can take many more in memory.
  void Grow(std::size_t bytes) {
    internal::Spend(bytes);
    memory_.Gather(bytes);
  }

  void Take(internal::Step& step) {
    step.op = in_.Choice(Op::kEmit);
    step.entities.clear();
    if (HasTargets(step.op)) TakeHandles(in_, step.entities);
    step.rows = HasRowCount(step.op)          ? in_.Number()
                : step.op == Op::kSetResource ? 1
                                              : step.entities.size();

    const std::uint64_t removed = step.op == Op::kExchange ? in_.Number() : 0;
    for (std::size_t i = 0; i < removed; ++i) TakeName(in_.Flag(), Next(step.removed, i));
    step.removed.resize(removed);

    const std::uint64_t values = HasManyValues(step.op) ? in_.Number() : HasOneValue(step.op);
    for (std::size_t i = 0; i < values; ++i) Take(step.rows, Next(step.values, i));
    step.values.resize(values);

    step.script = nullptr;
    step.parameters.clear();
    step.text.clear();
    step.arguments.clear();
    if (step.op == Op::kCall) {
      CheckSendable(step.text = in_.TextView(), "the procedure");
      for (std::uint64_t left = in_.Number(kMaxRoutineArguments); left > 0; --left)
        step.arguments.push_back(in_.TakeValue());
      Grow(step.arguments.size() * sizeof(Value));
      CheckSendable(step.arguments);
    }
    if (step.op != Op::kSetName && step.op != Op::kExecute) return;
    step.text = in_.TextView();
    CheckSendable(step.text, step.op == Op::kExecute ? "the script" : "the entity name");
    if (step.op == Op::kExecute) CheckSendable(step.parameters = in_.TakeParameters());
  }

  void TakeName(bool may_be_unknown, internal::ComponentKey& key) {
    key.may_be_unknown = may_be_unknown;
    key.id = static_cast<ComponentId>(in_.Number(~0U));
    key.name = in_.TextView();
    CheckSendable(key.name, "the component name");
  }

  void Take(std::size_t rows, internal::StepValues& values) {
    const std::uint64_t flags = in_.Number(kFormBits | kDeclared | kMayBeUnknown | kOfIsotope);
    const std::uint64_t form = flags & kFormBits;
    values.declaration.reset();
    values.packed_columns = {};
    if (form == kStructValues) return TakeStructs(rows, flags, values);

    TakeName((flags & kMayBeUnknown) != 0, values.key);
    values.version = static_cast<std::uint32_t>(in_.Number(~0U));
    if ((flags & kDeclared) != 0) TakeDeclaration(values);
    values.data = std::monostate();
    if (form == kFieldValues)
      CheckSendable(values.data.emplace<internal::StepValues::Fields>(in_.TakeParameters()));
    if (form != kColumnValues) return;
    auto& columns = values.data.emplace<std::vector<Column>>();
    std::uint64_t left = in_.Number();
    // Columns that stay packed are checked by a temporary decoder, whose memory charge ends with
    // this function.
    internal::Decoder passing(in_.rest());
    for (; left > 0; --left) {
      Column column = (leaves_columns_ ? passing : in_).TakeColumn();
      CheckSendable(column.name, "the column name");
      internal::CheckColumnShape(column, rows);
      internal::Spend(256 + column.data.size() / 8);
      if (!leaves_columns_) Next(columns, columns.size()) = std::move(column);
    }
    if (leaves_columns_)
      values.packed_columns = in_.View(in_.rest().size() - passing.rest().size());
  }

  void TakeDeclaration(internal::StepValues& values) {
    CheckSendable(values.declaration.emplace(in_.TakeSchema()));
    const internal::ComponentKey& key = values.key;
    const std::string& name = values.declaration->name;
    if (key.id != ComponentId::kNone ||
        (name != key.name && name != internal::SplitIsotope(key.name).first)) {
      internal::Fail(Reason::kInvalidRequest,
                     "a declaration must go with a component of the same name");
    }
  }

  void TakeStructs(std::size_t rows, std::uint64_t flags, internal::StepValues& values) {
    const auto number = in_.Fixed<std::uint64_t>();
    const StructLayout* layout = look_up_(number);
    if (layout == nullptr)
      internal::Fail(Reason::kDataLoss, "no layout was given the number ", number);
    const Schema& schema = layout->schema;
    Grow(layout->bytes.size() + schema.fields.size() * sizeof(Field));
    values.version = 0;
    values.key.id = ComponentId::kNone;
    values.key.may_be_unknown = (flags & kMayBeUnknown) != 0;
    if (values.key.name != schema.name) values.key.name = schema.name;
    if ((flags & kOfIsotope) != 0) {
      const auto isotope = static_cast<Discriminant>(in_.Number(~Discriminant{0}));
      values.key.name = internal::IsotopeName(schema.name, isotope);
    }
    if ((flags & kDeclared) != 0) values.declaration = schema;

    auto* columns = std::get_if<std::vector<Column>>(&values.data);
    if (columns == nullptr) columns = &values.data.emplace<std::vector<Column>>();
    columns->resize(schema.fields.size());
    for (std::size_t i = 0; i < schema.fields.size(); ++i)
      TakeCells(schema.fields[i], rows, (*columns)[i]);
  }

  void TakeCells(const Field& field, std::size_t rows, Column& column) {
    if (rows > kMaxEntities) internal::Fail(Reason::kDataLoss, "a step has ", rows, " rows");
    if (column.name != field.name) column.name = field.name;
    column.type = field.type;
    column.rows = rows;
    column.ends.clear();
    column.nulls.clear();
    if (internal::IsText(field.type.scalar)) {
      column.data.clear();
      in_.Cells(column);
    } else {
      const std::string_view cells =
          in_.View(rows * field.type.elements() * internal::SizeOf(field.type.scalar));
      column.data.resize(cells.size());
      cells.copy(column.data.data(), cells.size());
      if (field.type.scalar != ScalarType::kBool) return;
    }
    internal::CheckColumnShape(column, rows);
  }

  internal::Decoder in_;
  LookUpLayout look_up_;
  bool leaves_columns_;
  internal::MemoryCharge memory_;
};

}  // namespace

StructLayout StructLayout::Unpack(std::uint64_t number, std::string bytes) {
  StructLayout layout{number, std::move(bytes), {}};
  AsRequest("a struct's layout", [&] {
    internal::Decoder in(layout.bytes);
    CheckSendable(layout.schema = in.TakeSchema());
    const std::vector<Field>& fields = layout.schema.fields;
    const auto too_long = [](const Field& field) { return field.type.length > kMaxComponentBytes; };
    if (!in.AtEnd() || fields.size() > kMaxFields ||
        std::any_of(fields.begin(), fields.end(), too_long)) {
      internal::Fail(Reason::kDataLoss, "no component can have its fields");
    }
  });
  return layout;
}

void UnpackCommand(std::string_view command, LookUpLayout look_up, internal::Program& program,
                   LargeColumns large) {
  constexpr std::size_t kLargeBytes = 1 << 20;
  const bool leaves = large == LargeColumns::kLeavePacked && command.size() > kLargeBytes;
  AsRequest("a packed batch", [&] { CommandUnpacker(command, look_up, leaves).Take(program); });
}

Entity FirstTarget(std::string_view command) {
  // The command begins with its flags, an operation and a count, of one byte each.
  constexpr std::size_t kHeadBytes = 3;
  Entity target;
  if (command.size() >= kHeadBytes + sizeof(target) && (command[0] & kIfRevision) == 0 &&
      HasTargets(static_cast<internal::Op>(command[1]))) {
    std::memcpy(static_cast<void*>(&target), &command[kHeadBytes], sizeof(target));
  }
  return target;
}

BatchResult UnpackResult(internal::Decoder& in) {
  BatchResult result{.revision = in.Number(), .added = in.Number(), .skipped = in.Number()};
  TakeHandles(in, result.spawned);
  for (std::uint64_t left = in.Number(); left > 0; --left) {
    StatementResult& statement = result.statements.emplace_back();
    statement.revision = result.revision;
    statement.touched = in.Number();
    TakeHandles(in, statement.spawned);
    std::vector<Column>& columns = statement.rows.columns;
    for (std::uint64_t more = in.Number(); more > 0; --more) {
      columns.push_back(in.TakeColumn());
      internal::CheckColumnShape(columns.back(), columns.front().rows);
    }
  }
  return result;
}

}  // namespace orrery::codec
