#include <algorithm>

#include "codec/command.h"
#include "codec/command_form.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/limits.h"

namespace orrery::codec {
namespace {

class CommandPacker {
 public:
  CommandPacker(LookUpType look_up, internal::Encoder& out) : look_up_(look_up), out_(out) {}

  void Put(const internal::Program& program) {
    OrThrow(program.misuse);
    out_.Number((program.skip_dead ? kSkipDead : 0) | (program.dry_run ? kDryRun : 0) |
                (program.omits_handles ? kOmitHandles : 0) |
                (program.if_revision.has_value() ? kIfRevision : 0));
    if (program.if_revision.has_value()) out_.Number(*program.if_revision);
    for (const internal::Step& step : program.steps) Put(step);
  }

 private:
  using Op = internal::Op;

  void Put(const internal::Step& step) {
    for (const internal::StepValues& values : step.values) {
      const internal::Layout* type = values.key.type;
      if (type == nullptr || type->members.empty()) continue;
      if (step.op == Op::kRegister || !look_up_(*type).seen) DeclareMembers(*type);
    }
    out_.Number(static_cast<std::uint8_t>(step.op));
    if (HasRowCount(step.op)) out_.Number(step.rows);
    if (HasTargets(step.op)) out_.Put(std::span(step.entities));
    if (step.op == Op::kExchange) {
      out_.Number(step.removed.size());
      for (const internal::ComponentKey& key : step.removed) {
        out_.Number(key.may_be_unknown && (key.type == nullptr || !look_up_(*key.type).seen));
        PutName(key);
      }
    }
    if (HasManyValues(step.op)) out_.Number(step.values.size());
    for (const internal::StepValues& values : step.values)
      values.key.type != nullptr ? PutStructs(step, values) : PutValues(step, values);
    if (step.op == Op::kSetName) {
      for (const std::string_view name : internal::NamesOf(step))
        CheckSendable(name, "the entity name");
      out_.Text(step.text);
    } else if (step.op == Op::kExecute) {
      CheckSendable(step.text, "the script");
      CheckSendable(step.parameters);
      out_.Text(step.text);
      out_.Put(step.parameters);
    } else if (step.op == Op::kCall) {
      CheckSendable(step.text, "the procedure");
      CheckSendable(step.arguments);
      if (step.arguments.size() > kMaxRoutineArguments)
        internal::Fail(Reason::kLimitExceeded, "there can be at most ", kMaxRoutineArguments,
                       " arguments");
      out_.Text(step.text);
      out_.Number(step.arguments.size());
      for (const Value& argument : step.arguments) out_.Put(argument);
    }
  }

  // A kind can be declared only after its components.
  void DeclareMembers(const internal::Layout& kind) {
    if (std::find(declared_.begin(), declared_.end(), &kind) != declared_.end()) return;
    declared_.push_back(&kind);
    for (const internal::Layout* member : kind.members)
      Put(internal::ProgramOf(internal::RegisterBatch(*member)).steps.front());
  }

  void PutName(const internal::ComponentKey& key) {
    const std::string name = key.Spelling();
    CheckSendable(name, "the component name");
    out_.Number(static_cast<std::uint32_t>(key.id));
    out_.Text(name);
  }

  void PutValues(const internal::Step& step, const internal::StepValues& values) {
    const auto* columns = std::get_if<std::vector<Column>>(&values.data);
    const auto* fields = std::get_if<internal::StepValues::Fields>(&values.data);
    const ValuesForm form = columns != nullptr  ? kColumnValues
                            : fields != nullptr ? kFieldValues
                                                : kNoValues;
    out_.Number(form + (values.declaration.has_value() ? kDeclared : 0) +
                (values.key.may_be_unknown ? kMayBeUnknown : 0));
    PutName(values.key);
    out_.Number(values.version);
    if (values.declaration.has_value()) {
      CheckSendable(*values.declaration);
      out_.Put(*values.declaration);
    }
    if (fields != nullptr) {
      CheckSendable(*fields);
      out_.Put(*fields);
    }
    if (columns == nullptr) return;
    out_.Number(columns->size());
    for (const Column& column : *columns) {
      CheckSendable(column.name, "the column name");
      internal::CheckColumnShape(column, step.rows);
      out_.Put(column);
    }
  }

  void PutStructs(const internal::Step& step, const internal::StepValues& values) {
    const internal::Layout& type = *values.key.type;
    const SentType sent = look_up_(type);
    out_.Number(kStructValues + (step.op == Op::kRegister || !sent.seen ? kDeclared : 0) +
                (values.key.may_be_unknown && !sent.seen ? kMayBeUnknown : 0) +
                (values.key.isotope.has_value() ? kOfIsotope : 0));
    out_.Fixed(sent.layout);
    if (values.key.isotope.has_value()) out_.Number(*values.key.isotope);
    if (step.rows == 0) return;
    const std::byte* structs = std::get<internal::Page>(values.data).data();
    for (std::size_t i = 0; i < type.offsets.size(); ++i) {
      cells_.type = type.schema.fields[i].type;
      if (step.rows == 1 && !internal::IsText(cells_.type.scalar)) {
        out_.Raw(structs + type.offsets[i],
                 cells_.type.elements() * internal::SizeOf(cells_.type.scalar));
        continue;
      }
      cells_.rows = 0;
      cells_.data.clear();
      cells_.ends.clear();
      internal::GatherField(structs + type.offsets[i], type.size, step.rows, cells_);
      out_.Cells(cells_);
    }
  }

  LookUpType look_up_;
  internal::Encoder& out_;
  std::vector<const internal::Layout*> declared_;
  Column cells_ = {};
};

}  // namespace

StructLayout StructLayout::Of(const internal::Layout& type) {
  if (type.local) {
    internal::Fail(Reason::kInvalidRequest, type.schema.name,
                   " has no ORRERY_COMPONENT, so it can't cross the wire");
  }
  CheckSendable(type.schema);
  internal::Encoder out;
  out.Put(type.schema);
  return {internal::Checksum(out.bytes), std::move(out.bytes), type.schema};
}

void PackCommand(const internal::Program& program, LookUpType look_up, internal::Encoder& out) {
  CommandPacker(look_up, out).Put(program);
}

std::string PackCommand(const internal::Program& program) {
  const auto refuse = [](const internal::Layout& type) -> SentType {
    internal::Fail(Reason::kInternal, "no layout was given for ", type.schema.name);
  };
  internal::Encoder out;
  PackCommand(program, refuse, out);
  return std::move(out.bytes);
}

bool CanPack(const BatchResult& result) {
  constexpr std::size_t kMostItems = 256;
  std::size_t items = result.spawned.size() + result.statements.size();
  for (const StatementResult& statement : result.statements) {
    if (items > kMostItems || !statement.warnings.empty() || statement.cascaded > 0) return false;
    items += statement.spawned.size();
    for (const Column& column : statement.rows.columns) {
      // The packed form has no array that is longer than a component's.
      if (column.type.length > kMostItems) return false;
      items += 2 + (column.name.size() + internal::BytesOf(column)) / sizeof(Entity);
    }
  }
  return items <= kMostItems;
}

void PackResult(const BatchResult& result, internal::Encoder& out) {
  out.Number(result.revision);
  out.Number(result.added);
  out.Number(result.skipped);
  out.Put(result.spawned);
  out.Number(result.statements.size());
  for (const StatementResult& statement : result.statements) {
    out.Number(statement.touched);
    out.Put(statement.spawned);
    out.Number(statement.rows.columns.size());
    for (const Column& column : statement.rows.columns) out.Put(column);
  }
}

}  // namespace orrery::codec
