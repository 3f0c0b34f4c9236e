#pragma once

#include <string>
#include <vector>

#include "values.h"

namespace orrery::python {

// Adds the rows of `part`. Fails unless `all` has the same columns, or none yet.
void AppendAlike(Table part, Table& all);

// What a run collects, tick by tick. It keeps its rows when the run fails.
class Series {
 public:
  // `collect` and `until` may each be empty.
  Series(const std::string& collect, const std::string& until, Parameters parameters);

  // What to run after each tick.
  const std::string& script() const { return script_; }
  const Parameters& parameters() const { return parameters_; }

  // Runs the script before the first tick, and fails on an error that every tick would hit, so that
  // no tick is wasted.
  template <class W>
  void Try(const W& world, const Stop& stop) const {
    if (script_.empty()) return;
    std::vector<StatementResult> results;
    const RowSink keep = [&](std::size_t statement, Table part) {
      results.resize(statement + 1);
      results.back().rows = std::move(part);
      return absl::OkStatus();
    };
    Judge(world.Query(script_, parameters_, keep, stop).status(), results);
  }

  // Takes the script's results for one tick, and returns whether to continue.
  bool Add(std::vector<StatementResult> results);

  std::uint64_t ticks() const { return ticks_; }
  const std::vector<StatementWarning>& warnings() const { return warnings_; }
  Columns Take() { return Share(std::exchange(rows_, {})); }

 private:
  void Judge(const absl::Status& status, const std::vector<StatementResult>& results) const;
  bool Ends(const std::vector<StatementResult>& results) const;

  const bool collects_;
  const bool has_end_;
  const std::string script_;
  const Parameters parameters_;
  std::uint64_t ticks_ = 0;
  Table rows_;
  std::vector<StatementWarning> warnings_;  // Of the first tick.
};

}  // namespace orrery::python
