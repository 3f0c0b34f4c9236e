#include "exec/join/answers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "eval/transfer.h"
#include "eval/weights.h"

namespace orrery::internal {
namespace {

using Use = BoundSubquery::Use;

constexpr std::uint64_t kAll = -1;

}  // namespace

Answers::Answers(const Subquery& query, Evaluator& evaluator)
    : query_(query),
      select_(query.select),
      evaluator_(evaluator),
      order_(select_.order, select_.values),
      wanted_(std::min(query.limit, BoundSubquery::RowsNeeded(query.use))),
      projects_(query.use != Use::kExists || select_.distinct),
      projected_(Block::For(select_.values)),
      answers_(projected_.Empty()) {
  if (wanted_ == 0) enough_ = 0;
  if (wanted_ > 0 && !select_.distinct && (select_.order.empty() || !projects_))
    enough_ = wanted_ + std::min(query.offset, kAll - wanted_);
  if (!gives_rows())
    answers_.columns = {{.name = "", .type = {ScalarType::kBool}, .rows = 2, .data = {'\0', '\1'}}};
}

void Answers::Begin(const Owners& owners, bool forget) {
  owners_ = &owners;
  open_ = owners.wanted;
  counts_.assign(owners.count, 0);
  rows_.assign(owners.count, kNoRow);
  settled_ = 0;
  projected_ = projected_.Empty();
  if (forget && gives_rows()) answers_ = answers_.Empty();
  if (select_.grouped)
    select_.keys.empty() ? groups_.emplace(select_, owners.count) : groups_.emplace(select_);
}

void Answers::Give(std::uint32_t owner, std::uint32_t row) {
  open_[owner] = 0;
  rows_[owner] = row;
}

void Answers::Add(PairBatch& batch) {
  if (batch.count == 0) return;
  if (!select_.grouped) return Project(batch);
  const Slice slice = batch.AsSlice(*owners_);
  select_.keys.empty() ? groups_->Add(slice, batch.owners.data(), evaluator_)
                       : groups_->Add(slice, evaluator_);
}

void Answers::Project(PairBatch& batch) {
  constexpr std::size_t kWorthSettling = 4096;
  // Settle the finished owners early, so that few rows are held at a time.
  if (batch.count > 0 && batch.owners[0] > settled_ && projected_.rows() >= kWorthSettling)
    Settle(batch.owners[0]);
  batch.Keep(
      [&](std::size_t i) { return !HasEnough(batch.owners[i]) && ++counts_[batch.owners[i]] > 0; });
  if (!projects_ || batch.count == 0) return;
  const Slice slice = batch.AsSlice(*owners_);
  for (std::size_t i = 0; i < select_.values.size(); ++i) {
    const Vec values = evaluator_.Evaluate(*select_.values[i], slice);
    if (IsText(select_.values[i]->lane)) projected_.memory.Add(TextBytes(values, slice.count));
    AppendSlice(values, slice.count, projected_.columns[i]);
  }
  projected_.Account();
}

void Answers::ProjectGroups() {
  const std::vector<std::uint32_t> owners = groups_->owners();
  const std::size_t count = groups_->size();
  const Block slots = std::move(*groups_).Finish(evaluator_.environment().source);
  const auto batch = std::make_unique_for_overwrite<PairBatch>();
  batch->groups = &slots.columns;
  batch->group_owners = owners;
  for (std::size_t first = 0; first < count; first += kSliceRows) {
    evaluator_.ForgetText();
    batch->count = std::min(kSliceRows, count - first);
    for (std::size_t i = 0; i < batch->count; ++i) {
      batch->rows[i] = first + i;
      batch->owners[i] = owners.empty() ? first + i : owners[first + i];
    }
    batch->Keep([&](std::size_t i) { return open_[batch->owners[i]] != 0; });
    batch->Narrow(select_.having, *owners_, evaluator_);
    Project(*batch);
  }
}

void Answers::Finish() {
  if (select_.grouped) ProjectGroups();
  Settle(owners_->count);
}

void Answers::Settle(std::uint32_t end) {
  std::vector<std::uint32_t> chosen;
  std::vector<std::uint32_t> picked;
  std::uint32_t first = 0;
  for (; settled_ < end; first += counts_[settled_++]) {
    const std::uint32_t owner = settled_;
    if (open_[owner] == 0) continue;
    Choose(first, counts_[owner], chosen);
    if (query_.use == Use::kPick) Draw(owner, chosen);
    if (!gives_rows()) {
      rows_[owner] = query_.use == Use::kExists ? !chosen.empty() : Membership(owner, chosen);
    } else if (chosen.size() > 1) {
      evaluator_.environment().source.Fail(
          query_.span, Reason::kInvalidValue,
          "this subquery gives more than one row; add LIMIT 1 or an aggregate");
    } else if (!chosen.empty()) {
      rows_[owner] = answers_.rows() + picked.size();
      picked.push_back(chosen[0]);
    }
  }
  for (std::size_t i = 0, run = 1; i < picked.size(); i += run) {
    for (run = 1; i + run < picked.size() && picked[i + run] == picked[i] + run;) ++run;
    answers_.Append(projected_, picked[i], run);
  }
  answers_.Account();
  Block rest = projected_.Empty();
  if (projects_ && first < projected_.rows())
    rest.Append(projected_, first, projected_.rows() - first);
  projected_ = std::move(rest);
}

void Answers::Choose(std::uint32_t first, std::uint32_t count,
                     std::vector<std::uint32_t>& chosen) const {
  chosen.resize(count);
  std::iota(chosen.begin(), chosen.end(), first);
  if (select_.distinct && count > 1) {
    absl::flat_hash_set<std::string> seen;
    std::erase_if(chosen, [&](std::uint32_t row) {
      std::string key;
      for (const Column& column : projected_.columns) AppendKey(column, row, key);
      Spend(64 + key.size());
      return !seen.insert(std::move(key)).second;
    });
  }
  const std::size_t skipped = std::min<std::uint64_t>(query_.offset, chosen.size());
  const std::size_t kept = skipped + std::min<std::uint64_t>(wanted_, chosen.size() - skipped);
  if (projects_ && !select_.order.empty()) {
    std::partial_sort(chosen.begin(), chosen.begin() + kept, chosen.end(),
                      [&](std::uint32_t a, std::uint32_t b) {
                        const int order = order_.Compare(projected_, a, projected_, b);
                        return order != 0 ? order < 0 : a < b;
                      });
  }
  chosen.resize(kept);
  chosen.erase(chosen.begin(), chosen.begin() + skipped);
}

void Answers::Draw(std::uint32_t owner, std::vector<std::uint32_t>& chosen) const {
  if (chosen.empty()) return;
  const std::uint64_t bits = owners_->arguments.back().as<std::uint64_t>()[owner];
  const auto weight = [&](std::size_t i) {
    return CellOf<double>(projected_.columns[1], chosen[i]);
  };
  const std::optional<std::size_t> drawn =
      projected_.columns.size() > 1 ? DrawWeighted(bits, chosen.size(), weight)
                                    : static_cast<std::size_t>(ToBelow(bits, chosen.size()));
  if (drawn.has_value()) chosen[0] = chosen[*drawn];
  chosen.resize(drawn.has_value() ? 1 : 0);
}

// As in SQL: true if found, or else null if either side has a null, or else false.
std::uint32_t Answers::Membership(std::uint32_t owner,
                                  const std::vector<std::uint32_t>& chosen) const {
  const Vec& sought = owners_->arguments.back();
  const Column& column = projected_.columns[0];
  bool unknown = sought.IsNull(owner) && !chosen.empty();
  const bool found = !unknown && WithScalar(column.type.scalar, [&]<class T>() {
    return std::any_of(chosen.begin(), chosen.end(), [&](std::uint32_t row) {
      Spend(8 + column.data.size() / column.rows / 8);
      unknown |= column.IsNull(row);
      return !column.IsNull(row) && CellOf<T>(column, row) == sought.as<Computed<T>>()[owner];
    });
  });
  return found ? 1 : unknown ? kNoRow : 0;
}

}  // namespace orrery::internal
