#include "import/importer.h"

#include <algorithm>
#include <mutex>

#include "import/forms/numerals.h"
#include "import/labels.h"
#include "import/preamble.h"
#include "import/spawner.h"
#include "import/values.h"
#include "orrery/internal/failure.h"
#include "orrery/limits.h"
#include "output/format.h"

namespace orrery::cli {
namespace {

using internal::Cat;

bool IsNumber(FieldType type) {
  return internal::IsInteger(type.scalar) || internal::IsFloat(type.scalar);
}

class Importer {
 public:
  Importer(Sheet sheet, const RemoteWorld& world, const ImportOptions& options, Notes& notes)
      : sheet_(std::move(sheet)), world_(world), options_(options), notes_(notes) {}

  Import Run() && {
    const WorldSchema schema = OrThrow(world_.Describe());
    std::vector<Schema> types;
    for (const auto* some : {&schema.components, &schema.kinds}) {
      for (const ComponentInfo& type : *some) types.push_back(type.schema);
    }
    std::optional<ExportedWorld> exported;
    if (sheet_.preamble.has_value())
      exported.emplace(*sheet_.preamble, schema).AddTypes(types, import_.batch);

    profiles_ = ProfileColumns(sheet_, options_.missing);
    MappingOptions mapping = options_.mapping;
    mapping.exported = exported.has_value();
    mapping_ = MapColumns(sheet_, profiles_, types, mapping, notes_);
    labels_.emplace(sheet_, mapping_, world_);
    if (mapping_.id.has_value() && profiles_[*mapping_.id].not_handle)
      notes_.push_back(
          "the ids only say which row a cell refers to, and are not stored; with --into they would "
          "be a field");
    ChooseReaders();
    fillings_.resize(sheet_.blocks.size());
    gaps_.resize(sheet_.headers.size());
    SideBySide(sheet_.blocks.size(),
               [&](std::size_t i) { fillings_[i] = FindRows(sheet_.blocks[i]); });
    CreateTypes();
    AddRows();
    if (exported.has_value()) exported->AddRest(FindEntity(), import_.batch, notes_);
    ForEachCell(mapping_.terminating, [&](Entity entity, Cell cell) {
      if (ReadBool(cell.text, true).value_or(false)) import_.batch.Destroy(entity);
    });
    return std::move(import_);
  }

 private:
  // Of a column, in the rows that have its component.
  struct Gaps {
    std::uint64_t count = 0;
    std::uint64_t first_line = -1;
  };

  std::function<Entity(std::string_view)> FindEntity() {
    return [this](std::string_view label) { return labels_->Find(label); };
  }

  // One mark holds for the whole file, so a column that could have either goes by the others.
  char ChooseDecimal() const {
    if (options_.decimal.has_value() || sheet_.is_json()) return options_.decimal.value_or('.');
    bool points = false;
    bool commas = false;
    std::optional<std::size_t> doubtful;
    for (const Target& target : mapping_.targets) {
      for (const Target::Source& source : target.sources) {
        if (!target.is_new && !IsNumber(target.schema.fields[source.field].type)) continue;
        const Profile::Reading& point = profiles_[source.column].With('.');
        const Profile::Reading& comma = profiles_[source.column].With(',');
        points |= !point.other && comma.other;
        // Among commas, "1,2" may as well be a list.
        commas |= point.other && !comma.other && comma.fraction &&
                  (sheet_.delimiter != ',' || !target.is_new);
        const bool usual =
            sheet_.delimiter != ';' && point.marked.text.find(',') == std::string::npos;
        if (!point.other && !comma.other && point.marked && !usual)
          doubtful = doubtful.value_or(source.column);
      }
    }
    if (points || commas || !doubtful.has_value()) return commas && !points ? ',' : '.';
    const Witness& witness = profiles_[*doubtful].With('.').marked;
    RejectCell(witness.line, sheet_.headers[*doubtful],
               Cat(Shown(witness.text),
                   " may be a fraction or have thousands, and no other cell tells; give --decimal "
                   ". or --decimal ,"));
  }

  void ChooseReaders() {
    const char decimal = ChooseDecimal();
    const bool has_handles = mapping_.id.has_value() && !profiles_[*mapping_.id].not_handle;
    readers_.assign(sheet_.headers.size(), {.decimal = decimal,
                                            .from_csv = !sheet_.is_json(),
                                            .missing = options_.missing,
                                            .find_entity = FindEntity()});
    for (const Target& target : mapping_.targets) {
      for (const auto& [column, field] : target.sources) {
        const Profile& profile = profiles_[column];
        ValueReader& reader = readers_[column];
        reader.type = !target.is_new ? target.schema.fields[field].type
                      : has_handles && profile.any && !profile.not_handle && profile.longest == 0
                          ? FieldType{ScalarType::kEntity}
                          : Infer(profile, sheet_, decimal, false).type;
        reader.quotes_its_text = profile.any && !profile.any_bare;
      }
    }
  }

  std::vector<Filling> FindRows(const Block& block) {
    std::vector<Filling> fillings;
    std::vector<std::uint8_t> has;
    for (const Target& target : mapping_.targets) {
      const auto is_empty = [&](const Target::Source& source) {
        return block[source.column].size() == 0;
      };
      if (!target.in_every_row && (!target.flag.has_value() || block[*target.flag].size() == 0) &&
          std::all_of(target.sources.begin(), target.sources.end(), is_empty)) {
        continue;
      }
      has.assign(block.lines.size(), target.in_every_row ? 1 : 0);
      if (target.flag.has_value()) ReadFlags(block, *target.flag, has);
      std::vector<std::size_t> given;
      for (const Target::Source& source : target.sources) {
        const Cells& cells = block[source.column];
        std::size_t& count = given.emplace_back();
        for (std::size_t i = 0; i < cells.size(); ++i) {
          if (!readers_[source.column].IsMissing(cells[i])) has[cells.row(i)] = 1, ++count;
        }
      }
      Filling filling{&target};
      for (std::size_t row = 0; row < has.size(); ++row) {
        if (has[row] != 0) filling.rows.push_back(row);
      }
      const std::scoped_lock lock(gaps_mutex_);
      for (std::size_t i = 0; i < given.size(); ++i)
        gaps_[target.sources[i].column].count += filling.rows.size() - given[i];
      if (!filling.rows.empty()) fillings.push_back(std::move(filling));
    }
    return fillings;
  }

  void ReadFlags(const Block& block, std::size_t column, std::vector<std::uint8_t>& has) const {
    const Cells& cells = block[column];
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (readers_[column].IsMissing(cells[i])) continue;
      const std::optional<bool> flag = ReadBool(cells[i].text, true);
      if (!flag.has_value())
        RejectCell(block.lines[cells.row(i)], sheet_.headers[column],
                   Shown(cells[i].text) + " is not true or false, and the column names no field");
      has[cells.row(i)] = *flag ? 1 : 0;
    }
  }

  void CreateTypes() {
    for (Target& target : mapping_.targets) {
      if (!target.is_new) continue;
      for (const auto& [column, number] : target.sources) {
        ValueReader& reader = readers_[column];
        Field& field = target.schema.fields[number];
        if (reader.type.scalar != ScalarType::kEntity) {
          const Inference inference =
              Infer(profiles_[column], sheet_, reader.decimal, gaps_[column].count > 0);
          // What was missing as a number stays so.
          reader.was_not_text = inference.type != reader.type;
          reader.type = inference.type;
          if (!inference.why.empty())
            notes_.push_back(Cat(target.name, ".", field.name, " is ", reader.type.ToString(), ": ",
                                 inference.why));
        }
        field.type = reader.type;
      }
      Batch registration = internal::RegisterBatch(import_.created.emplace_back(target.schema));
      Append(internal::ProgramOf(registration).steps);
    }
  }

  Column ReadColumn(const Block& block, const Filling& filling, Target::Source source) {
    const Field& field = filling.target->schema.fields[source.field];
    const ValueReader& reader = readers_[source.column];
    const Cells& cells = block[source.column];
    Column column{field.name, field.type};
    std::uint64_t first_gap = -1;
    std::size_t i = 0;
    for (const std::uint16_t row : filling.rows) {
      while (i < cells.size() && cells.row(i) < row) ++i;
      const Cell cell = i < cells.size() && cells.row(i) == row ? cells[i] : Cell();
      std::string why;
      if (!reader.IsMissing(cell)) {
        why = reader.Append(cell, column);
      } else if (first_gap = std::min(first_gap, block.lines[row]); !reader.AppendMissing(column)) {
        why = "is no value, and only a float can be NaN";
      }
      if (why.empty()) continue;
      RejectCell(block.lines[row], sheet_.headers[source.column],
                 Cat(cell.text.empty() ? "an empty cell" : Shown(cell.text), " ", why, " (",
                     filling.target->name, ".", field.name, " is ", field.type.ToString(), ")"));
    }
    const std::scoped_lock lock(gaps_mutex_);
    gaps_[source.column].first_line = std::min(gaps_[source.column].first_line, first_gap);
    return column;
  }

  void AddRows() {
    std::vector<std::uint64_t> firsts;
    for (const Block& block : sheet_.blocks)
      firsts.push_back(std::exchange(import_.rows, import_.rows + block.lines.size()));
    if (import_.rows > kMaxEntities)
      internal::Fail(Reason::kLimitExceeded, "a world can have at most ", kMaxEntities,
                     " entities");
    std::vector<BlockSteps> steps(sheet_.blocks.size());
    SideBySide(sheet_.blocks.size(), [&](std::size_t i) {
      Block& block = sheet_.blocks[i];
      for (Filling& filling : fillings_[i]) {
        for (const Target::Source& source : filling.target->sources) {
          filling.columns.push_back(ReadColumn(block, filling, source));
          if (source.column < block.columns.size()) std::exchange(block.columns[source.column], {});
        }
      }
      steps[i] = MakeSteps(block.lines, firsts[i], std::move(fillings_[i]));
    });
    for (BlockSteps& some : steps) Append(some.spawns);
    for (BlockSteps& some : steps) Append(some.links);
    ForEachCell(mapping_.name, [&](Entity entity, Cell cell) {
      if (!cell.text.empty()) import_.batch.SetName(entity, Labels::NameIn(cell, sheet_));
    });
    for (std::size_t column = 0; column < gaps_.size(); ++column) {
      if (gaps_[column].count == 0 || !internal::IsFloat(readers_[column].type.scalar)) continue;
      notes_.push_back(Cat("column ", Shown(sheet_.headers[column]), " has ",
                           Counted(gaps_[column].count, "empty cell", "empty cells"),
                           ", stored as NaN; the first is on line ", gaps_[column].first_line));
    }
  }

  void Append(std::vector<internal::Step>& steps) {
    std::move(steps.begin(), steps.end(),
              std::back_inserter(internal::ProgramOf(import_.batch).steps));
  }

  // With the placeholder of its row.
  void ForEachCell(std::optional<std::size_t> column,
                   absl::FunctionRef<void(Entity, Cell)> visit) const {
    if (!column.has_value()) return;
    std::uint32_t first = 1;
    for (const Block& block : sheet_.blocks) {
      const Cells& cells = block[*column];
      for (std::size_t i = 0; i < cells.size(); ++i) visit({first + cells.row(i), 0}, cells[i]);
      first += block.lines.size();
    }
  }

  Sheet sheet_;
  const RemoteWorld& world_;
  const ImportOptions& options_;
  Notes& notes_;
  Import import_;
  Mapping mapping_;
  std::optional<Labels> labels_;
  std::vector<std::vector<Filling>> fillings_;  // For each block.

  // For each column.
  std::vector<Profile> profiles_;
  std::vector<ValueReader> readers_;
  std::mutex gaps_mutex_;  // Guards gaps_ while the rows are converted on many threads.
  std::vector<Gaps> gaps_;
};

}  // namespace

Import PrepareImport(Sheet sheet, const RemoteWorld& world, const ImportOptions& options,
                     Notes& notes) {
  return Importer(std::move(sheet), world, options, notes).Run();
}

}  // namespace orrery::cli
