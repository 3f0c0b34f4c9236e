#include "orrery/batch.h"

#include <algorithm>
#include <bit>

#include "orrery/internal/failure.h"
#include "orrery/limits.h"

namespace orrery {

using internal::Argument;
using internal::Layout;
using internal::Op;
using internal::Page;
using internal::Step;
using internal::StepValues;

namespace {

bool CanExtend(const Step& step, Op op, std::span<const Layout* const> removed,
               std::span<const Argument> values) {
  const auto same_key = [](const auto& key, const Layout* type) {
    return key.type == type && !key.isotope.has_value();
  };
  const auto same_type = [](const StepValues& old, const Argument& value) {
    return old.key.type == value.type && old.key.isotope == value.isotope;
  };
  return step.op == op && op != Op::kSetResource && step.rows < internal::kPageRows &&
         std::equal(step.removed.begin(), step.removed.end(), removed.begin(), removed.end(),
                    same_key) &&
         std::equal(step.values.begin(), step.values.end(), values.begin(), values.end(),
                    same_type);
}

void AddEmptyStep(Op op, std::span<const Layout* const> removed, std::span<const Argument> values,
                  std::vector<Step>& steps) {
  Step step{.op = op};
  for (const Layout* type : removed) step.removed.push_back({.type = type, .may_be_unknown = true});
  for (const Argument& value : values)
    step.values.push_back({{.type = value.type, .isotope = value.isotope}, Page()});
  steps.push_back(std::move(step));
}

// Appends `count` rows of each argument, starting at `first`. If it throws, the step is unchanged.
void Extend(Step& step, std::span<const Argument> values, std::size_t first, std::size_t count) {
  std::size_t done = 0;
  try {
    for (; done < values.size(); ++done) {
      const Layout& type = *values[done].type;
      if (type.size == 0) continue;
      Page& page = std::get<Page>(step.values[done].data);
      if (page.bytes() < (step.rows + count) * type.size || !page.unique()) {
        page = page.Clone(internal::Unowned(type), step.rows, std::bit_ceil(step.rows + count));
      }
      page.CopyIn(type, step.rows, values[done].value + first * type.size, count);
    }
  } catch (...) {
    while (done-- > 0) {
      Page& page = std::get<Page>(step.values[done].data);
      for (std::size_t row = count; row-- > 0;) page.Pop(*values[done].type, step.rows + row);
    }
    throw;
  }
  step.rows += count;
}

}  // namespace

void Batch::Append(Op op, Entity entity, std::span<const Layout* const> removed,
                   std::span<const Argument> values) {
  std::vector<Step>& steps = program_.steps;
  if (steps.empty() || !CanExtend(steps.back(), op, removed, values)) {
    AddEmptyStep(op, removed, values, steps);
  }
  Step& step = steps.back();
  const bool targeted = op != Op::kSpawn && op != Op::kSetResource && op != Op::kEmit;
  if (targeted) step.entities.reserve(std::bit_ceil(step.rows + 1));
  Extend(step, values, 0, 1);
  if (targeted) step.entities.push_back(entity);
}

std::vector<Entity> Batch::AppendMany(std::span<const Argument> rows) {
  const absl::StatusOr<std::size_t> count = internal::Catch([&] { return CommonRows(rows); });
  program_.misuse.Update(count.status());
  if (!count.ok()) return {};
  std::vector<Step> steps;
  for (std::size_t first = 0; first < *count || steps.empty(); first += internal::kPageRows) {
    AddEmptyStep(Op::kSpawn, {}, rows, steps);
    const std::size_t run = std::min<std::size_t>(*count - first, internal::kPageRows);
    if (run > 0) Extend(steps.back(), rows, first, run);
  }
  std::move(steps.begin(), steps.end(), std::back_inserter(program_.steps));
  return NextPlaceholders(*count);
}

std::vector<Entity> Batch::NextPlaceholders(std::size_t count) {
  std::vector<Entity> placeholders(count);
  for (Entity& placeholder : placeholders) placeholder = NextPlaceholder();
  return placeholders;
}

Step& Batch::AppendRecords(Op op, const std::vector<Record>& values) {
  Step step{.op = op, .rows = 1};
  for (const Record& record : values)
    step.values.push_back({internal::KeyOf(record), record.fields});
  return program_.steps.emplace_back(std::move(step));
}

Entity Batch::Spawn(const std::vector<Record>& values) {
  AppendRecords(Op::kSpawn, values);
  return NextPlaceholder();
}

std::vector<Entity> Batch::SpawnMany(std::size_t count, std::vector<ComponentColumns> values) {
  Step step{.op = Op::kSpawn, .rows = count};
  for (ComponentColumns& value : values) {
    step.values.push_back({{.id = value.id}, std::move(value.columns)});
  }
  program_.steps.push_back(std::move(step));
  return NextPlaceholders(count > kMaxEntities ? 0 : count);  // Apply refuses such a count.
}

void Batch::Exchange(Entity entity, const std::vector<ComponentId>& removed,
                     const std::vector<Record>& values) {
  Step& step = AppendRecords(Op::kExchange, values);
  step.entities = {entity};
  step.removed = internal::KeysOf(removed);
}

void Batch::AppendRemove(Entity entity, internal::ComponentKey key) {
  program_.steps.push_back(
      {.op = Op::kExchange, .rows = 1, .entities = {entity}, .removed = {std::move(key)}});
}

void Batch::Rearrange(std::span<const Entity> order) {
  program_.steps.push_back(
      {.op = Op::kRearrange, .rows = order.size(), .entities = {order.begin(), order.end()}});
}

void Batch::Set(Entity entity, const Record& value) {
  AppendRecords(Op::kSet, {value}).entities = {entity};
}

void Batch::SetName(Entity entity, std::string_view name) {
  std::vector<Step>& steps = program_.steps;
  // A name with a line break is invalid. Give it a step of its own, so that Apply can report it.
  const auto joins = [&](const Step& last) {
    return last.op == Op::kSetName && last.rows < internal::kPageRows &&
           last.text.size() < internal::kChunkBytes && name.find('\n') == std::string_view::npos &&
           (last.rows > 1 || last.text.find('\n') == std::string::npos);
  };
  if (steps.empty() || !joins(steps.back())) {
    steps.push_back(
        {.op = Op::kSetName, .rows = 1, .entities = {entity}, .text = std::string(name)});
    return;
  }
  Step& step = steps.back();
  step.entities.reserve(std::bit_ceil(step.rows + 1));
  step.text += internal::Cat("\n", name);
  step.entities.push_back(entity);
  ++step.rows;
}

void Batch::SetResource(const Record& value) { AppendRecords(Op::kSetResource, {value}); }

void Batch::Emit(const Record& event) { AppendRecords(Op::kEmit, {event}); }

void Batch::Execute(std::string_view statements, Parameters parameters) {
  program_.steps.push_back(
      {.op = Op::kExecute, .text = std::string(statements), .parameters = std::move(parameters)});
}

void Batch::CallWith(std::string_view procedure, std::vector<Value> arguments) {
  program_.steps.push_back(
      {.op = Op::kCall, .text = std::string(procedure), .arguments = std::move(arguments)});
}

namespace internal {

std::vector<std::string_view> NamesOf(const Step& step) {
  std::vector<std::string_view> names;
  for (std::string_view rest = step.text; names.size() < step.rows;) {
    names.push_back(rest.substr(0, names.size() + 1 < step.rows ? rest.find('\n') : rest.size()));
    rest.remove_prefix(std::min(rest.size(), names.back().size() + 1));
  }
  return names;
}

Program& ProgramOf(Batch& batch) { return batch.program_; }
const Program& ProgramOf(const Batch& batch) { return batch.program_; }

Batch RegisterBatch(const Layout& type) {
  Batch batch;
  ProgramOf(batch).steps.push_back({.op = Op::kRegister, .values = {{{.type = &type}, Page()}}});
  return batch;
}

Batch RegisterBatch(const Schema& schema) {
  Batch batch;
  ProgramOf(batch).steps.push_back(
      {.op = Op::kRegister, .values = {{.key = {.name = schema.name}, .declaration = schema}}});
  return batch;
}

std::size_t CommonRows(std::span<const Argument> arguments) {
  const Argument* first = nullptr;
  for (const Argument& argument : arguments) {
    if (argument.rows == Argument::kAnyRows) continue;
    if (first == nullptr) first = &argument;
    if (argument.rows != first->rows) {
      Fail(Reason::kInvalidRequest, "SpawnMany was given ", first->rows, " of ",
           first->type->schema.name, " but ", argument.rows, " of ", argument.type->schema.name);
    }
  }
  return first == nullptr ? 0 : first->rows;
}

}  // namespace internal
}  // namespace orrery
