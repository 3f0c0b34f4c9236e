#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>

#include "orrery/view.h"
#include "orrery/watch.h"

namespace orrery::internal {

class PreparedScript;

// A watch is the difference of one query between two views. It is safe to use from many threads,
// and fails by throwing.
//
// Where a row depends only on its own entity's columns and on inputs that are unchanged, the
// pages that both views share are skipped. Otherwise the whole query is run, and the results are
// compared.
class LiveQuery {
 public:
  LiveQuery(std::string select, Parameters parameters, bool changed_fields);

  // Fails if it can't be watched in that world.
  void Check(const Reader& world) const;

  // `from` is null for a reset.
  WatchUpdate Step(const View* from, const View& to, const Stop& stop);

  // Lets go of what it kept for a step from a view that is gone.
  void Forget();

 private:
  struct Result;

  std::shared_ptr<const PreparedScript> script_;
  Parameters parameters_;
  bool changed_fields_;

  std::mutex mutex_;  // Guards last_.
  // The latest whole result that the next step is likely to need.
  std::shared_ptr<const Result> last_;
};

// About how much memory `older` holds that `newer` doesn't.
std::size_t BytesApart(const Reader& older, const Reader& newer);

std::size_t BytesOf(const WatchUpdate& update);

}  // namespace orrery::internal
