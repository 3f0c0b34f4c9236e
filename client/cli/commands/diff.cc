#include <array>
#include <iostream>

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/declarations.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

// A newer server may have kinds that this client doesn't know.
const char* KindName(Difference::Kind kind) {
  constexpr std::array kNames = {"resource", "entity", "name", "component", "field"};
  return static_cast<std::size_t>(kind) < kNames.size() ? kNames[static_cast<std::size_t>(kind)]
                                                        : "other";
}

bool IsPresence(Difference::Kind kind) {
  return kind == Difference::Kind::kEntity || kind == Difference::Kind::kComponent;
}

Value UnlessEmpty(const std::string& text) { return text.empty() ? Value() : Value(text); }

void PrintSentences(const WorldDiff& diff, const std::string& left, const std::string& right) {
  std::cout << left << " at revision " << diff.left.revision << " and " << right << " at revision "
            << diff.right.revision << (diff.equal() ? " are equal\n" : " differ\n");
  for (const std::string& statement : SpellSchemaBeyond(diff.left, diff.right))
    std::cout << "only in " << left << ": " << statement << '\n';
  for (const std::string& statement : SpellSchemaBeyond(diff.right, diff.left))
    std::cout << "only in " << right << ": " << statement << '\n';
  for (const Difference& one : diff.resources) {
    std::cout << internal::Printable(one.subject) << " is " << ToCell(one.left) << " in " << left
              << " and " << ToCell(one.right) << " in " << right << '\n';
  }
  for (const DifferenceCount& count : diff.counts) {
    std::cout << (count.kind == Difference::Kind::kEntity ? "entities"
                  : count.kind == Difference::Kind::kName ? "name"
                                                          : internal::Printable(count.subject));
    if (IsPresence(count.kind)) {
      std::cout << ": " << WithThousands(count.only_left) << " only in " << left << ", "
                << WithThousands(count.only_right) << " only in " << right << '\n';
    } else {
      std::cout << " differs for " << Counted(count.entities, "entity", "entities") << '\n';
    }
  }
}

// In JSON and CSV, the summary uses the same columns as the rows, with a count and no id.
void AddSummary(const WorldDiff& diff, Printer& printer) {
  for (const std::string& statement : SpellSchemaBeyond(diff.left, diff.right))
    printer.Add({"schema", {}, {}, statement, {}, {}});
  for (const std::string& statement : SpellSchemaBeyond(diff.right, diff.left))
    printer.Add({"schema", {}, {}, {}, statement, {}});
  for (const Difference& one : diff.resources)
    printer.Add({KindName(one.kind), one.subject, {}, one.left, one.right, {}});
  for (const DifferenceCount& count : diff.counts) {
    const bool sided = IsPresence(count.kind);
    printer.Add({KindName(count.kind),
                 UnlessEmpty(count.subject),
                 {},
                 sided ? Value(count.only_left) : Value(),
                 sided ? Value(count.only_right) : Value(),
                 count.entities});
  }
}

void Compare(Invocation& run) {
  const std::string& left = run.Text("LEFT");
  const std::string& right = run.Text("RIGHT");
  const bool human = run.format == Format::kTable;
  std::optional<Printer> printer;
  const auto begin = [&]() -> Printer& {
    if (printer.has_value()) return *printer;
    std::vector<Printer::Heading> headings = {
        {"kind"}, {"subject"}, {"id"}, {human ? left : "left"}, {human ? right : "right"}};
    if (!human) headings.push_back({"entities"});
    return printer.emplace(run.format, headings);
  };
  const DifferenceSink rows = [&](const Difference& one) {
    std::vector<Value> row = {KindName(one.kind), human ? one.subject : UnlessEmpty(one.subject),
                              one.entity, one.left, one.right};
    if (!human) row.emplace_back();
    begin().Add(row);
    return absl::OkStatus();
  };
  const WorldDiff diff =
      OrThrow(run.client().Diff(left, right, run.Has("--rows") ? rows : nullptr, run.stop()));
  if (!human) AddSummary(diff, begin());
  if (printer.has_value()) printer->Flush();
  if (human && printer.has_value()) std::cout << '\n';
  if (human) PrintSentences(diff, left, right);
  if (run.format != Format::kJson) return;
  PrintOutcome(run.format, "",
               {{"equal", diff.equal()},
                {"left_revision", diff.left.revision},
                {"right_revision", diff.right.revision}});
}

}  // namespace

Command DiffCommand() {
  return {"diff",
          "Show how two worlds differ in schema, entities and fields",
          "orrery diff meadow drought --rows",
          {{"LEFT", "", "One world", Option::Kind::kRequired},
           {"RIGHT", "", "The other", Option::Kind::kRequired},
           {"--rows", "", "Before the summary, list each difference of an entity",
            Option::Kind::kFlag}},
          Compare};
}

}  // namespace orrery::cli
