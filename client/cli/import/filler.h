#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "import/column_readers.h"
#include "import/spawner.h"

namespace orrery::cli {

// The missing cells of each column, in the rows that have its target.
struct Gaps {
  explicit Gaps(std::size_t columns) : counts(columns), first_lines(columns, UINT64_MAX) {}

  void Add(const Gaps& more);

  std::vector<std::uint64_t> counts;
  std::vector<std::uint64_t> first_lines;
};

// Turns blocks of text into values. It is safe to use from many threads.
class Filler {
 public:
  // The arguments must outlive the Filler.
  Filler(const Sheet& sheet, const Mapping& mapping, const ColumnReaders& readers)
      : sheet_(sheet), mapping_(mapping), readers_(readers) {}

  // Finds the rows that have each target, and counts the gaps. Parses no values yet.
  std::vector<Filling> FindRows(const Block& block, Gaps& gaps) const;
  // Adds to `filling` a column for each field that has any source. Fails for a cell that doesn't
  // fit.
  void Fill(const Block& block, Filling& filling, Gaps& gaps) const;

 private:
  void ReadFlags(const Block& block, std::size_t column, std::vector<std::uint8_t>& has) const;
  Column ReadColumn(const Block& block, const Filling& filling, Target::Source source,
                    Gaps& gaps) const;

  const Sheet& sheet_;
  const Mapping& mapping_;
  const ColumnReaders& readers_;
};

}  // namespace orrery::cli
