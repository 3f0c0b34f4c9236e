#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "orrery/batch.h"
#include "orrery/table.h"
#include "output/format.h"

namespace orrery::cli {

// Writes one table of rows to standard output as they come. To line columns up, the table format
// holds back its first rows.
class Printer {
 public:
  struct Heading {
    std::string name;
    bool right = false;  // Right-aligned, as numbers are.
  };

  static std::vector<Heading> HeadingsOf(const Table& table);

  Printer(Format format, std::vector<Heading> headings);

  void Add(const std::vector<Value>& row);
  void Add(const Table& part);

  // Writes what is held back. It may be called again after more rows.
  void Flush();

  std::uint64_t rows() const { return rows_; }

 private:
  void WriteCells(const std::vector<std::string>& cells, const char* style) const;

  Format format_;
  std::vector<Heading> headings_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> held_;
  bool begun_ = false;
  std::uint64_t rows_ = 0;
};

// The results of a script's SELECTs, one after the other.
class ResultPrinter {
 public:
  explicit ResultPrinter(Format format) : format_(format) {}

  void Add(std::size_t statement, const Table& part);
  void Finish();

 private:
  Format format_;
  std::optional<Printer> printer_;
  std::size_t statement_ = 0;
};

// The rows of a script's SELECTs, and what it changed.
void PrintCommit(Format format, const BatchResult& result, bool dry_run);

// What a command did: a sentence in the table format, else one row.
void PrintOutcome(Format format, const std::string& sentence,
                  const std::vector<std::pair<std::string, Value>>& fields);

// These write to standard error. The second is a WarningSink.
void PrintWarning(std::string_view message);
void PrintWarnings(std::size_t statement, const std::vector<StatementWarning>& warnings);

}  // namespace orrery::cli
