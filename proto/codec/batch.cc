#include <algorithm>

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
  const std::vector<Entity> targets = Decode(entities);
  Step step{.op = op, .entities = {targets.begin(), targets.end()}};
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
    case v1::Step::kCall:
      step = {.op = Op::kCall, .text = in.call().procedure()};
      for (const v1::Value& argument : in.call().arguments())
        step.arguments.push_back(Decode(argument));
      return step;
    case v1::Step::kEmit:
      step = {.op = Op::kEmit, .rows = in.emit().has_count() ? in.emit().count() : 1};
      DecodeValues(*in.mutable_emit()->mutable_values(), step);
      return step;
    case v1::Step::OP_NOT_SET:
      break;
  }
  Fail(Reason::kInvalidRequest, "a step has no operation that this server knows");
}

}  // namespace

void Encode(const internal::ReadDigest& read, const Seen& seen, v1::ReadDigest& out) {
  Encode(read.spec, seen, *out.mutable_selection());
  out.set_revision(read.revision);
  out.set_digest(read.digest);
}

internal::ReadDigest Decode(const v1::ReadDigest& read) {
  return {Decode(read.selection()), read.revision(), read.digest()};
}

void DecodeOptions(const v1::ApplyRequest& request, internal::Program& program) {
  if (request.has_if_revision()) program.if_revision = request.if_revision();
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
