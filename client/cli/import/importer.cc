#include "import/importer.h"

#include <algorithm>

#include "import/filler.h"
#include "import/forms/json_rows.h"
#include "import/labels.h"
#include "import/preamble.h"
#include "orrery/internal/failure.h"
#include "output/format.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::PackedBatch;

// The steps for some rows. Each stage runs after the previous stage of all rows, since it may name
// any row.
struct Stages {
  void Add(Stages&& later) {
    for (const auto stage : {&Stages::spawns, &Stages::links, &Stages::names, &Stages::destroys})
      (this->*stage).Add(std::move(later.*stage));
  }

  PackedBatch spawns;
  PackedBatch links;
  PackedBatch names;
  PackedBatch destroys;
};

void Pack(std::vector<internal::Step> steps, PackedBatch& into) {
  Batch batch;
  internal::ProgramOf(batch).steps = std::move(steps);
  into.Add(batch);
}

class Importer {
 public:
  // Thrown when later rows contradict the survey.
  struct Contradicted {};

  // The survey may cover only the first rows.
  Importer(Sheet& sheet, const Survey& survey, const RemoteWorld& world, const Progress& progress,
           Notes& notes)
      : sheet_(sheet), survey_(survey), world_(world), progress_(progress), notes_(notes) {}

  Import Run(const ImportOptions& options) && {
    const WorldSchema schema = OrThrow(world_.Describe());
    std::vector<Schema> types;
    for (const auto* some : {&schema.components, &schema.kinds}) {
      for (const ComponentInfo& type : *some) types.push_back(type.schema);
    }
    std::optional<ExportedWorld> exported;
    Batch before;
    if (sheet_.preamble().has_value())
      exported.emplace(*sheet_.preamble(), schema).AddTypes(types, before);
    import_.batch.Add(before);

    MappingOptions mapping = options.mapping;
    mapping.exported = exported.has_value();
    mapping_ = MapColumns(sheet_, survey_.profiles(), types, mapping, notes_);
    if (mapping_.id.has_value() && !mapping_.id_is_field &&
        survey_.profiles()[*mapping_.id].not_handle) {
      notes_.push_back(Cat("the ids only say which row a cell refers to, and are not stored",
                           mapping.into.empty() ? "; with --into they would be a field" : ""));
    }
    const auto find_entity = [this](std::string_view label) { return labels_.Find(label); };
    readers_.emplace(sheet_, survey_.profiles(), mapping_, options.values, find_entity);
    CreateTypes(LearnLabelsAndGaps());

    Stages rows = PackRows(Survey(sheet_, options.values.missing));
    for (PackedBatch* stage : {&rows.spawns, &rows.links, &rows.names})
      import_.batch.Add(std::move(*stage));
    Batch after;
    if (exported.has_value()) exported->AddRest(find_entity, after, notes_);
    import_.batch.Add(after);
    import_.batch.Add(std::move(rows.destroys));
    return std::move(import_);
  }

 private:
  std::size_t columns() const { return survey_.profiles().size(); }
  Filler filler() const { return {sheet_, mapping_, *readers_}; }

  // The gaps are counted only if a new type may depend on them.
  Gaps LearnLabelsAndGaps() {
    const auto may_have_gaps = [&](const Target& target) {
      return target.is_new &&
             std::ranges::any_of(target.sources, [&](const Target::Source& source) {
               return survey_.profiles()[source.column].given < survey_.rows();
             });
    };
    const bool counts = std::ranges::any_of(mapping_.targets, may_have_gaps);
    Gaps gaps(columns());
    if (!counts && !mapping_.id.has_value() && !mapping_.name.has_value()) return gaps;
    sheet_.Read(progress_, [&](std::span<Block> blocks) {
      for (const Block& block : blocks) {
        labels_.Learn(block);
        if (counts) filler().FindRows(block, gaps);
      }
    });
    return gaps;
  }

  void CreateTypes(const Gaps& gaps) {
    for (Target& target : mapping_.targets) {
      if (!target.is_new) continue;
      readers_->SettleTypes(target, gaps.counts, notes_);
      import_.batch.Add(internal::RegisterBatch(import_.created.emplace_back(target.schema)));
    }
  }

  void ExpectLabels(const Block& block) {
    std::vector<std::string> labels;
    for (std::size_t column = 0; column < block.columns.size(); ++column) {
      const ValueReader& reader = (*readers_)[column];
      for (std::size_t i = 0; reader.type.scalar == ScalarType::kEntity && i < block[column].size();
           ++i) {
        const std::string_view text = block[column][i].text;
        if (reader.type.length == 0) {
          labels.emplace_back(text);
          continue;
        }
        for (Element& element : ReadList(text).value_or(std::vector<Element>()))
          labels.push_back(std::move(element.text));
      }
    }
    labels_.Expect(labels);
  }

  Stages PackBlock(const Block& block, Gaps& gaps) {
    ExpectLabels(block);
    std::vector<Filling> fillings = filler().FindRows(block, gaps);
    for (Filling& filling : fillings) filler().Fill(block, filling, gaps);
    BlockSteps steps = MakeSteps(block.lines, block.first_row, std::move(fillings));
    Stages stages;
    Pack(std::move(steps.spawns), stages.spawns);
    Pack(std::move(steps.links), stages.links);
    const auto pack_each = [&](std::optional<std::size_t> column, PackedBatch& into, auto add) {
      Batch batch;
      for (std::size_t i = 0; column.has_value() && i < block[*column].size(); ++i)
        add(batch, PlaceholderOf(block, block[*column].row(i)), block[*column][i]);
      into.Add(batch);
    };
    pack_each(mapping_.name, stages.names, [&](Batch& batch, Entity entity, Cell cell) {
      if (!cell.text.empty()) batch.SetName(entity, Labels::NameIn(cell, sheet_));
    });
    pack_each(mapping_.terminating, stages.destroys, [](Batch& batch, Entity entity, Cell cell) {
      if (ReadBool(cell.text, true).value_or(false)) batch.Destroy(entity);
    });
    return stages;
  }

  Stages PackRows(Survey whole) {
    Stages all;
    Gaps gaps(columns());
    sheet_.Read(progress_, [&](std::span<Block> blocks) {
      whole.Add(blocks);
      if (whole.rows() > survey_.rows() && !survey_.AgreesWith(whole)) throw Contradicted();
      std::vector<Stages> stages(blocks.size());
      std::vector<Gaps> found(blocks.size(), Gaps(columns()));
      InParallel(blocks.size(), [&](std::size_t i) { stages[i] = PackBlock(blocks[i], found[i]); });
      for (Stages& some : stages) all.Add(std::move(some));
      for (const Gaps& some : found) gaps.Add(some);
    });
    import_.rows = whole.rows();
    if (!whole.totals().empty()) notes_.push_back(whole.totals());
    for (std::size_t column = 0; column < columns(); ++column) {
      if (gaps.counts[column] == 0 || !internal::IsFloat((*readers_)[column].type.scalar)) continue;
      notes_.push_back(Cat("column ", Shown(sheet_.headers()[column]), " has ",
                           Counted(gaps.counts[column], "empty cell", "empty cells"),
                           ", stored as NaN; the first is on line ", gaps.first_lines[column]));
    }
    return all;
  }

  Sheet& sheet_;
  const Survey& survey_;
  const RemoteWorld& world_;
  const Progress& progress_;
  Notes& notes_;
  Import import_;
  Mapping mapping_;
  Labels labels_{sheet_, mapping_, world_};
  std::optional<ColumnReaders> readers_;
};

}  // namespace

Import PrepareImport(Sheet& sheet, const RemoteWorld& world, const ImportOptions& options,
                     const Progress& progress, Notes& notes) {
  Survey start(sheet, options.values.missing);
  if (sheet.ReadStart([&](std::span<Block> blocks) { start.Add(blocks); }))
    return Importer(sheet, start, world, progress, notes).Run(options);
  try {
    Notes all = notes;
    // An error may be due to profiling only the first rows, so ignore it and retry with a full
    // profile.
    absl::StatusOr<Import> import =
        internal::Catch([&] { return Importer(sheet, start, world, progress, all).Run(options); });
    if (import.ok()) notes = std::move(all);
    if (import.ok()) return *std::move(import);
  } catch (Importer::Contradicted) {
  }
  Survey whole(sheet, options.values.missing);
  sheet.Read(progress, [&](std::span<Block> blocks) { whole.Add(blocks); });
  return Importer(sheet, whole, world, progress, notes).Run(options);
}

}  // namespace orrery::cli
