// The loops of Each, EachSpan and ParallelEach over a world in this process.

#pragma once

#include <cstddef>

#include "orrery/internal/callback.h"
#include "orrery/internal/walk.h"

namespace orrery::internal {

template <class F>
absl::Status EachRow(Engine& engine, const Filter& filter, F& fn) {
  absl::StatusOr<Walk> walk =
      Walk::Begin(engine, filter, RowCallback<F>::Terms(), Walk::Style::kRows);
  if (!walk.ok()) return walk.status();
  const Run& run = walk->run();
  while (walk->Next()) {
    for (std::size_t row = 0; (row = RowCallback<F>::Rows(fn, run, row)) < run.rows;) {
      walk->Refresh();
    }
  }
  return absl::OkStatus();
}

template <class F>
absl::Status EachSpan(Engine& engine, const Filter& filter, F& fn) {
  absl::StatusOr<Walk> walk =
      Walk::Begin(engine, filter, SpanCallback<F>::Terms(), Walk::Style::kSpans);
  if (!walk.ok()) return walk.status();
  while (walk->Next()) SpanCallback<F>::Spans(fn, *walk);
  return absl::OkStatus();
}

template <class F>
absl::Status EachRowInParallel(Engine& engine, const Filter& filter, const F& fn) {
  absl::StatusOr<Walk> walk =
      Walk::Begin(engine, filter, RowCallback<F>::Terms(), Walk::Style::kParallel);
  if (!walk.ok()) return walk.status();
  walk->InParallel([&](const Run& run) { RowCallback<F>::Rows(fn, run, 0); });
  return absl::OkStatus();
}

}  // namespace orrery::internal
