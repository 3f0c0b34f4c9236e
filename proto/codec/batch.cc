#include <algorithm>
#include <set>

#include "codec/reads.h"
#include "codec/writes.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"

namespace orrery::codec {

using internal::Fail;
using internal::Op;
using internal::Step;
using internal::StepValues;

namespace {

// The columns of each of a step's values; none for readable ones.
using Packed = std::vector<std::vector<Column>>;
using RepeatedValues = google::protobuf::RepeatedPtrField<v1::ComponentValues>;

std::vector<Column> ColumnsOf(const StepValues& values, std::size_t rows) {
  std::vector<Column> columns;
  if (const auto* given = std::get_if<std::vector<Column>>(&values.data)) {
    for (const Column& column : *given) internal::CheckColumnShape(column, rows);
    columns = *given;
  } else if (const auto* structs = std::get_if<internal::Page>(&values.data)) {
    const internal::Layout& layout = *values.key.type;
    for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
      const Field& field = layout.schema.fields[i];
      Column& column = columns.emplace_back(Column{field.name, field.type});
      if (rows > 0)
        internal::GatherField(structs->data() + layout.offsets[i], layout.size, rows, column);
    }
  }
  return columns;
}

class BatchEncoder {
 public:
  explicit BatchEncoder(const Seen& seen) : seen_(seen), parts_(1) {}

  void Add(const Step& step) {
    for (const StepValues& values : step.values) {
      const internal::Layout* type = values.key.type;
      if (type != nullptr && !type->members.empty() && (step.op == Op::kRegister || !seen_(*type)))
        DeclareMembers(*type);
    }
    Packed packed;
    for (const StepValues& values : step.values) packed.push_back(ColumnsOf(values, step.rows));
    std::size_t bytes = step.entities.size() * sizeof(Entity);
    for (const auto& columns : packed) {
      for (const Column& column : columns) bytes += internal::BytesOf(column);
    }
    if (bytes <= 2 * internal::kChunkBytes) return AddRows(step, packed, 0, step.rows);
    // Rows may differ in size, so each run ends where its bytes say.
    for (std::size_t first = 0; first < step.rows;) {
      std::size_t end = first;
      for (bytes = 0; end < step.rows && bytes < internal::kChunkBytes; ++end) {
        bytes += sizeof(Entity);
        for (const auto& columns : packed) bytes += internal::BytesOfRow(columns, end);
      }
      Packed run;
      for (const auto& columns : packed)
        run.push_back(internal::CopyRows(columns, first, end - first));
      AddRows(step, run, first, end - first);
      first = end;
    }
  }

  std::vector<v1::ApplyRequest> Finish() && { return std::move(parts_); }

 private:
  // A kind can be declared only after its components.
  void DeclareMembers(const internal::Layout& kind) {
    if (!declared_.insert(&kind).second) return;
    for (const internal::Layout* member : kind.members)
      Add(internal::ProgramOf(internal::RegisterBatch(*member)).steps.front());
  }

  void AddRows(const Step& step, Packed& packed, std::size_t first, std::size_t count) {
    if (bytes_ >= internal::kChunkBytes) {
      parts_.back().set_more(true);
      parts_.emplace_back();
      bytes_ = 0;
    }
    v1::Step& out = *parts_.back().add_steps();
    const auto entities = [&](v1::Entities& to) {
      Encode(std::span(step.entities).subspan(first, count), Form::kPacked, to);
    };
    const auto all_values = [&](RepeatedValues& to) {
      for (std::size_t i = 0; i < packed.size(); ++i)
        AddValues(step.values[i], packed[i], *to.Add());
    };
    switch (step.op) {
      case Op::kSpawn:
        out.mutable_spawn()->set_count(count);
        all_values(*out.mutable_spawn()->mutable_values());
        break;
      case Op::kDestroy:
        entities(*out.mutable_destroy()->mutable_entities());
        break;
      case Op::kExchange:
        entities(*out.mutable_exchange()->mutable_entities());
        for (const auto& key : step.removed)
          Encode(key, seen_, *out.mutable_exchange()->add_removed());
        all_values(*out.mutable_exchange()->mutable_added());
        break;
      case Op::kSet:
        entities(*out.mutable_set()->mutable_entities());
        AddValues(step.values.at(0), packed.at(0), *out.mutable_set()->mutable_values());
        break;
      case Op::kSetName:
        entities(*out.mutable_set_name()->mutable_entities());
        for (const std::string_view name : internal::NamesOf(step))
          out.mutable_set_name()->add_names(Utf8(name, "the entity name"));
        break;
      case Op::kSetResource:
        AddValues(step.values.at(0), packed.at(0), *out.mutable_set_resource());
        break;
      case Op::kRegister:
        out.mutable_register_type()->set_exact(step.values.at(0).data.index() == 0);
        AddValues(step.values.at(0), packed.at(0), *out.mutable_register_type()->mutable_values(),
                  true);
        break;
      case Op::kRearrange:
        entities(*out.mutable_rearrange()->mutable_entities());
        out.mutable_rearrange()->set_continues(first > 0);
        break;
      case Op::kExecute:
        out.mutable_execute()->set_statements(Utf8(step.text, "the script"));
        Encode(step.parameters, *out.mutable_execute()->mutable_parameters());
    }
    const std::size_t bytes = out.ByteSizeLong();
    if (bytes > kMaxRequestBytes - 4 * internal::kChunkBytes) {
      Fail(Reason::kLimitExceeded, "one row of a batch is larger than a server takes (64 MiB)");
    }
    bytes_ += bytes;
  }

  void AddValues(const StepValues& values, std::vector<Column>& columns, v1::ComponentValues& out,
                 bool declare = false) const {
    Encode(values.key, seen_, *out.mutable_component());
    out.set_version(values.version);
    for (Column& column : columns) Encode(column, *out.add_columns());
    if (const auto* fields = std::get_if<StepValues::Fields>(&values.data))
      Encode(*fields, *out.mutable_fields());
    if (values.declaration.has_value()) Encode(*values.declaration, *out.mutable_declaration());
    const internal::Layout* type = values.key.type;
    if (type != nullptr && (declare || !seen_(*type)))
      Encode(type->schema, *out.mutable_declaration());
  }

  const Seen& seen_;
  std::set<const internal::Layout*> declared_;
  std::vector<v1::ApplyRequest> parts_;
  std::size_t bytes_ = 0;  // Of the last part.
};

void DecodeValues(v1::ComponentValues& values, Step& step) {
  StepValues decoded{.key = Decode(values.component()), .version = values.version()};
  if (!values.columns().empty() && !values.fields().empty()) {
    Fail(Reason::kInvalidRequest, "a component is given both as columns and as fields");
  }
  std::vector<Column> columns;
  for (v1::Column& column : *values.mutable_columns()) columns.push_back(Decode(column, step.rows));
  if (columns.empty()) {
    decoded.data = Decode(values.fields());
  } else {
    decoded.data = std::move(columns);
  }
  if (values.has_declaration()) {
    decoded.declaration = Decode(values.declaration());
    const std::string& name = decoded.declaration->name;

    if (decoded.key.id != ComponentId::kNone ||
        (name != decoded.key.name && name != internal::SplitIsotope(decoded.key.name).first)) {
      Fail(Reason::kInvalidRequest, "a declaration must go with a component of the same name");
    }
  }
  step.values.push_back(std::move(decoded));
}

Step Targeting(Op op, const v1::Entities& entities) {
  Step step{.op = op, .entities = Decode(entities)};
  step.rows = step.entities.size();
  return step;
}

Step DecodeStep(v1::Step& in) {
  Step step{.op = Op::kExecute};
  switch (in.op_case()) {
    case v1::Step::kSpawn:
      step = {.op = Op::kSpawn, .rows = in.spawn().has_count() ? in.spawn().count() : 1};
      for (v1::ComponentValues& values : *in.mutable_spawn()->mutable_values())
        DecodeValues(values, step);
      return step;
    case v1::Step::kDestroy:
      return Targeting(Op::kDestroy, in.destroy().entities());
    case v1::Step::kExchange:
      step = Targeting(Op::kExchange, in.exchange().entities());
      for (const v1::ComponentRef& ref : in.exchange().removed())
        step.removed.push_back(Decode(ref));
      for (v1::ComponentValues& values : *in.mutable_exchange()->mutable_added())
        DecodeValues(values, step);
      return step;
    case v1::Step::kSet:
      step = Targeting(Op::kSet, in.set().entities());
      DecodeValues(*in.mutable_set()->mutable_values(), step);
      return step;
    case v1::Step::kSetName:
      step = Targeting(Op::kSetName, in.set_name().entities());
      if (std::cmp_not_equal(step.rows, in.set_name().names_size()))
        Fail(Reason::kInvalidRequest, "set_name has ", step.rows, " entities, but ",
             in.set_name().names_size(), " names");
      for (const std::string& name : in.set_name().names()) {
        if (step.rows > 1 && !name.empty()) internal::CheckName("entity", name);
        step.text.append(&name == &in.set_name().names(0) ? "" : "\n").append(name);
      }
      return step;
    case v1::Step::kSetResource:
      step = {.op = Op::kSetResource, .rows = 1};
      DecodeValues(*in.mutable_set_resource(), step);
      return step;
    case v1::Step::kRegisterType:
      step.op = Op::kRegister;
      DecodeValues(*in.mutable_register_type()->mutable_values(), step);
      if (in.register_type().exact()) step.values.front().data = std::monostate();
      return step;
    case v1::Step::kExecute:
      step.text = std::move(*in.mutable_execute()->mutable_statements());
      step.parameters = Decode(in.execute().parameters());
      return step;
    case v1::Step::kRearrange:
      return Targeting(Op::kRearrange, in.rearrange().entities());
    case v1::Step::OP_NOT_SET:
      break;
  }
  Fail(Reason::kInvalidRequest, "a step has no operation that this server knows");
}

}  // namespace

std::vector<v1::ApplyRequest> Encode(const internal::Program& program, const Seen& seen) {
  OrThrow(program.misuse);
  BatchEncoder encoder(seen);
  for (const Step& step : program.steps) encoder.Add(step);
  std::vector<v1::ApplyRequest> parts = std::move(encoder).Finish();
  v1::ApplyRequest& first = parts.front();
  if (program.if_revision.has_value()) first.set_if_revision(*program.if_revision);
  if (program.if_unchanged.has_value()) {
    v1::ReadDigest& read = *first.mutable_if_unchanged();
    Encode(program.if_unchanged->spec, seen, *read.mutable_selection());
    read.set_revision(program.if_unchanged->revision);
    read.set_digest(program.if_unchanged->digest);
  }
  first.set_skip_dead(program.skip_dead);
  first.set_dry_run(program.dry_run);
  return parts;
}

void DecodeOptions(const v1::ApplyRequest& request, internal::Program& program) {
  if (request.has_if_revision()) program.if_revision = request.if_revision();
  if (request.has_if_unchanged()) {
    const v1::ReadDigest& read = request.if_unchanged();
    program.if_unchanged = {Decode(read.selection()), read.revision(), read.digest()};
  }
  program.skip_dead = request.skip_dead();
  program.dry_run = request.dry_run();
}

void DecodeSteps(v1::ApplyRequest& request, internal::Program& program) {
  std::vector<Step>& steps = program.steps;
  for (v1::Step& in : *request.mutable_steps()) {
    Step step = DecodeStep(in);
    if (!in.rearrange().continues()) {
      steps.push_back(std::move(step));
    } else if (steps.empty() || steps.back().op != Op::kRearrange) {
      Fail(Reason::kInvalidRequest, "a rearrangement continues, but none comes before it");
    } else {
      steps.back().entities.insert(steps.back().entities.end(), step.entities.begin(),
                                   step.entities.end());
      steps.back().rows += step.rows;
    }
  }
}

}  // namespace orrery::codec
