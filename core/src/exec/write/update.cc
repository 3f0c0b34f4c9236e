// UPDATE writes new values beside the old ones, so that it reads the world as it was and can be
// undone. They go to a fresh page if many of a page's rows change, and otherwise to a list of rows.
// The exception is an update that can't fail and ends its commit, which writes in place.

#include <algorithm>
#include <cstring>

#include "exec/write/point_update.h"
#include "exec/write/writes.h"
#include "plan/plan.h"

namespace orrery::internal {
namespace {

// What happens to one piece.
struct Change {
  bool whole_pages = false;
  std::vector<Page> values;  // For each target: a page, or the rows of the piece.
  std::vector<Entity> entities;
  std::vector<std::string> names;
  MemoryCharge text_memory;
};

class Updater {
 public:
  Updater(const BoundUpdate& update, const WriteContext& context)
      : update_(update),
        context_(context),
        state_(context.environment.state),
        workers_(context.environment) {
    for (const Target& target : update.components) {
      const ComponentType& type = (*state_.catalog)[target.component];

      by_row_ |= type.side();
      observed_ |= context.transaction.Observed(type);
    }
  }

  std::uint64_t Run() {
    pieces_ = FindPieces(update_.cover, workers_.evaluator());
    if (!update_.resources.empty()) return UpdateResources();
    workers_.Expect(pieces_, SizeOf(update_.components, update_.cover));
    if (CanWriteInPlace()) {
      WriteInPlace();
    } else {
      std::vector<Change> changes(pieces_.size());
      workers_.Run(pieces_.size(), [&](std::size_t i, Evaluator& evaluator) {
        Narrow(pieces_[i], update_.cover.where, evaluator);
        if (pieces_[i].count() > 0) changes[i] = Compute(pieces_[i], evaluator);
      });
      Install(changes);
    }
    std::uint64_t touched = 0;
    for (const Piece& piece : pieces_) touched += piece.count();
    return touched;
  }

 private:
  // The flat computation of the only target.
  const Node* flat() const { return update_.components.front().flat; }

  const Archetype& ArchetypeOf(const Piece& piece) const {
    return state_[piece.whole.archetype.value()];
  }

  std::uint64_t UpdateResources() {
    Narrow(pieces_.front(), update_.cover.where, workers_.evaluator());
    if (pieces_.front().count() == 0) return 0;
    std::vector<Page> values;
    MemoryCharge text_memory;
    for (const Target& target : update_.resources) {
      values.push_back(state_.resources.at(target.component)
                           .Clone((*state_.catalog)[target.component].layout, 1, 1));
      Assign(target, Slice(), workers_.evaluator(), values.back().data(), 0, nullptr, text_memory);
    }
    for (std::size_t i = 0; i < values.size(); ++i)
      context_.transaction.SetResource((*state_.catalog)[update_.resources[i].component],
                                       values[i].data());
    return 0;
  }

  bool CanWriteInPlace() const {
    // A write in place can't be interrupted, so its expression must be small.
    constexpr std::size_t kMostNodes = 64;
    if (!context_.ends_commit || update_.components.size() != 1 || flat() == nullptr ||
        flat()->fallible || flat()->size > kMostNodes || update_.cover.where != nullptr ||
        update_.name != nullptr || observed_ || context_.transaction.commit_may_fail() ||
        FollowsEntities(*flat()) || !EndsInTime()) {
      return false;
    }
    return std::all_of(pieces_.begin(), pieces_.end(), [&](const Piece& piece) {
      return piece.count() == ArchetypeOf(piece).RowsIn(piece.whole.page) &&
             state_.archetypes[piece.whole.archetype.value()].unique() &&
             ArchetypeOf(piece)
                 .Find(update_.components[0].component)
                 ->pages[piece.whole.page]
                 .TryOwn();
    });
  }

  bool EndsInTime() const {
    // Well above what the slowest kernel takes for one number.
    constexpr std::chrono::nanoseconds kForNode(100);
    const std::optional<Stop::Clock::time_point> deadline = Interrupt::Deadline();
    if (!deadline.has_value()) return true;
    std::size_t rows = 0;
    for (const Piece& piece : pieces_) rows += piece.count();
    const std::size_t numbers = rows *
                                (*state_.catalog)[update_.components[0].component].layout->size /
                                internal::SizeOf(ScalarOf(flat()->lane));
    return kForNode * static_cast<std::int64_t>(numbers * flat()->size) <
           *deadline - Stop::Clock::now();
  }

  // Whether the node reads through `->`. In place, it could then read a row that was already
  // written.
  static bool FollowsEntities(const Node& node) {
    return node.followed || std::any_of(node.args.begin(), node.args.end(),
                                        [](auto& arg) { return FollowsEntities(*arg); });
  }

  void WriteInPlace() {
    CheckInterrupt();
    workers_.ReserveFor(*flat());
    context_.transaction.NoteWriteInPlace();
    const Uninterrupted irreversible;
    workers_.Run(pieces_.size(), [&](std::size_t i, Evaluator& evaluator) {
      const PagedColumn& column = *ArchetypeOf(pieces_[i]).Find(update_.components[0].component);
      ComputeFlat(*flat(), pieces_[i], column.stride, column.pages[pieces_[i].whole.page].data(),
                  evaluator);
    });
  }

  static void ComputeFlat(const Node& node, const Piece& piece, std::size_t stride, std::byte* page,
                          Evaluator& evaluator) {
    const std::size_t size = internal::SizeOf(ScalarOf(node.lane));
    Piece elements{piece.whole};
    elements.whole.count = piece.count() * stride / size;
    elements.whole.flat = true;
    if (Evaluator::NeedsNoBuffer(node)) {
      evaluator.Evaluate(node, elements.whole, nullptr, page);
      return;
    }
    ComputeInto(node, elements, page, evaluator);
  }

  // Whether the component is a single float, which the target assigns.
  static bool IsOneNumber(const Target& target, const Layout& layout) {
    return target.assignments.size() == 1 && IsFloat(target.assignments[0].scalar) &&
           layout.size == internal::SizeOf(target.assignments[0].scalar) &&
           layout.lifecycle == nullptr && layout.schema.options.storage == Storage::kTable;
  }

  static void ComputeInto(const Node& node, const Piece& piece, std::byte* page,
                          Evaluator& evaluator) {
    const std::size_t size = internal::SizeOf(ScalarOf(node.lane));
    ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t offset) {
      std::byte* into = page + offset * size;
      const Vec values = evaluator.Evaluate(node, slice, nullptr, into);
      if (values.data != into) std::memcpy(into, values.data, slice.count * size);
    });
  }

  Change Compute(const Piece& piece, Evaluator& evaluator) const {
    // Writing a row through the undo log costs about as much as copying this many.
    constexpr std::size_t kRowsCopiedForOne = 32;
    const Archetype& archetype = ArchetypeOf(piece);
    const std::size_t rows = archetype.RowsIn(piece.whole.page);
    Change change;
    change.whole_pages = !by_row_ && piece.count() * kRowsCopiedForOne > rows;
    for (std::size_t t = 0; t < update_.components.size(); ++t) {
      const Target& target = update_.components[t];
      const LayoutPtr& layout = (*state_.catalog)[target.component].layout;
      const auto old = [&](std::size_t row) {
        return state_.ValueAt({piece.whole.archetype.value(),
                               piece.whole.page * kPageRows + static_cast<std::uint32_t>(row)},
                              target.component);
      };
      Page& fresh = change.values.emplace_back(
          Page::ForRows(layout, change.whole_pages ? archetype.page_capacity() : piece.count()));
      if (target.flat != nullptr && piece.count() == rows) {
        ComputeFlat(*target.flat, piece, layout->size, fresh.data(), evaluator);
        continue;
      }
      if (change.whole_pages && piece.count() == rows && IsOneNumber(target, *layout)) {
        ComputeInto(*target.assignments.front().value, piece, fresh.data(), evaluator);
        continue;
      }
      if (change.whole_pages) fresh.CopyIn(*layout, 0, old(0), rows);
      for (std::size_t i = 0; !change.whole_pages && i < piece.count(); ++i) {
        fresh.CopyIn(*layout, i, old(piece.SliceAt(i).Row(0)), 1);
      }
      ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t offset) {
        std::byte* first =
            fresh.data() + (change.whole_pages ? slice.first : offset) * layout->size;
        Assign(target, slice, evaluator, first, layout->size,
               change.whole_pages ? slice.rows : nullptr, change.text_memory);
      });
    }
    if (update_.name != nullptr) {
      ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
        AppendNames(*update_.name, slice, evaluator, change.names);
      });
    }
    if (!change.whole_pages || update_.name != nullptr || observed_) {
      change.entities = EntitiesOf(piece, evaluator);
    }
    return change;
  }

  void Install(std::vector<Change>& changes) {
    Transaction& transaction = context_.transaction;
    if (by_row_ || observed_) {
      std::size_t writes = 0;
      for (const Change& change : changes) writes += change.entities.size();
      transaction.ExpectWrites(writes);
    }
    for (std::size_t i = 0; i < changes.size(); ++i) {
      Change& change = changes[i];
      Spend(64 * (1 + change.entities.size()) * change.values.size());
      for (std::size_t t = 0; t < change.values.size(); ++t) {
        const ComponentId id = update_.components[t].component;
        const ComponentType& type = (*state_.catalog)[id];
        if (change.whole_pages) {
          transaction.ReplacePage(pieces_[i].whole.archetype.value(), type, pieces_[i].whole.page,
                                  std::move(change.values[t]), change.entities);
          continue;
        }
        std::byte* value = change.values[t].data();
        for (const Entity entity : change.entities) {
          transaction.Overwrite(entity, state_.Locate(entity), type, value);
          value += type.layout->size;
        }
      }
    }
    if (update_.name != nullptr) Rename(changes);
  }

  // Clears all the old names first, so that two entities can swap names.
  void Rename(const std::vector<Change>& changes) const {
    for (const bool give : {false, true}) {
      for (const Change& change : changes) {
        CheckInterrupt();
        context_.environment.source.At(update_.name->span, [&] {
          for (std::size_t row = 0; row < change.names.size(); ++row) {
            context_.transaction.SetName(change.entities[row],
                                         give ? std::string_view(change.names[row]) : "");
          }
        });
      }
    }
  }

  const BoundUpdate& update_;
  const WriteContext& context_;
  const State& state_;
  WorkerGroup workers_;

  std::vector<Piece> pieces_;
  bool by_row_ = false;    // A target has no pages to replace.
  bool observed_ = false;  // The transaction must be told of each written entity.
};

}  // namespace

std::uint64_t Run(const BoundUpdate& update, const WriteContext& context) {
  const std::optional<std::uint64_t> touched = UpdateOneEntity(update, context);
  return touched.has_value() ? *touched : Updater(update, context).Run();
}

}  // namespace orrery::internal
