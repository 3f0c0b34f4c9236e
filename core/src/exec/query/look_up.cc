#include "exec/query/look_up.h"

#include <algorithm>

#include "eval/keys.h"
#include "orrery/internal/fields.h"
#include "plan/stored_fields.h"
#include "storage/query/relations.h"

namespace orrery::internal {
namespace {

// Each Add returns false once a scan would be cheaper.
class Seeker {
 public:
  Seeker(Evaluator& evaluator, std::vector<Entity>& found)
      : evaluator_(evaluator), state_(evaluator.environment().state), found_(found) {}

  bool Add(const Access::Probe& probe) {
    const Node& key = *probe.key;
    if (probe.in && key.op == Node::Op::kId && probe.source->op == Node::Op::kRelated) {
      const std::span<const Entity> reached = evaluator_.ReachedBy(*probe.source).entities();
      found_.insert(found_.end(), reached.begin(), reached.end());
      return true;
    }
    const std::optional<std::size_t> slot = RefSlotOf(key, *state_.catalog);
    ForEachValue(probe, [&](const Value& value) {
      // Stop early, so that a repeated key can't fill the memory.
      if (value.is_null() || (slot.has_value() && found_.size() > state_.entities.alive())) return;
      if (!slot.has_value()) {
        return found_.push_back(key.op == Node::Op::kName
                                    ? state_.names.Find(*value.If<std::string>())
                                    : *value.If<Entity>());
      }
      state_.ForEachHolder(
          *value.If<Entity>(), (*state_.catalog)[key.component], *slot,
          [&](std::uint32_t holder) { found_.push_back(state_.entities.At(holder)); });
    });
    return !slot.has_value() || found_.size() <= state_.entities.alive();
  }

  bool Add(const Access::KeyProbe& probe) {
    absl::InlinedVector<absl::InlinedVector<Value, 1>, 2> choices(probe.parts.size());
    std::size_t keys = 1;
    for (std::size_t i = 0; i < choices.size(); ++i) {
      for (const Access::Probe& source : probe.parts[i])
        ForEachValue(source, [&](Value value) { choices[i].push_back(std::move(value)); });
      if ((keys *= choices[i].size()) > most()) return false;
    }
    const IndexKey& key = (*state_.catalog)[probe.component].keys[probe.index];
    const KeyIndex& index = state_.SideStorageOf(probe.component).indexes[probe.index];
    absl::InlinedVector<Value, 2> parts(choices.size());
    for (std::size_t n = 0; n < keys && found_.size() <= most(); ++n) {
      for (std::size_t i = 0, rest = n; i < parts.size(); rest /= choices[i++].size()) {
        parts[i] = choices[i][rest % choices[i].size()];
        Spend(64 + TextBytes(parts[i]));
      }
      const std::optional<std::uint64_t> code = key.CodeOf(parts, index.seed());
      if (!code.has_value()) continue;
      index.ForEach(*code, [&](std::uint32_t holder) {
        Spend(32);
        found_.push_back(state_.entities.At(holder));
        return found_.size() <= most();
      });
    }
    return found_.size() <= most();
  }

 private:
  // Finding a row in an index and sorting it costs about as much as scanning this many.
  static constexpr std::size_t kRowsForOne = 32;

  std::size_t most() const { return 256 + state_.entities.alive() / kRowsForOne; }

  template <class F>
  void ForEachValue(const Access::Probe& probe, F visit) {
    const auto one = [&](Value value) {
      Spend(64 + TextBytes(value));
      visit(std::move(value));
    };
    if (!probe.in) return one(evaluator_.EvaluateOnce(*probe.source));
    if (probe.source->op == Node::Op::kRelated) {
      for (const Entity entity : evaluator_.ReachedBy(*probe.source).entities()) one(entity);
      return;
    }
    const Column& values = evaluator_.SetOf(*probe.source).values();
    for (std::size_t row = 0; row < values.rows; ++row) one(values[row]);
  }

  Evaluator& evaluator_;
  const State& state_;
  std::vector<Entity>& found_;
};

}  // namespace

bool LookUp(const Access& access, Evaluator& evaluator, std::vector<Entity>& found) {
  found.clear();
  Seeker seeker(evaluator, found);
  const auto add = [&](const auto& probe) { return seeker.Add(probe); };
  const absl::StatusOr<bool> cheaper = CatchUnlessStopped([&] {
    return std::ranges::all_of(access.probes, add) && std::ranges::all_of(access.keys, add);
  });
  return cheaper.value_or(false);
}

}  // namespace orrery::internal
