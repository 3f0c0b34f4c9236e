// The nodes that read the world.

#include <algorithm>
#include <cstring>

#include "eval/evaluator.h"
#include "eval/random.h"
#include "eval/transfer.h"
#include "orrery/internal/fields.h"
#include "parallel/simd.h"
#include "storage/query/event_ranges.h"

namespace orrery::internal {

using Op = Node::Op;

namespace {

// For a kHas or kMarked node.
bool Holds(const Environment& environment, const Node& node, RowAddress at,
           const ComponentType& type) {
  const State& state = environment.state;
  const bool has = state.Has(at, type);
  if (node.op == Op::kHas) return has;
  const auto op = static_cast<FilterOp>(node.number);
  const ChangeMarks& marks = state.SideStorageOf(type.id).marks;
  const std::uint32_t index = state.IndexAt(at);
  const Stamp stamp = op == FilterOp::kChanged ? marks.changed(index) : marks.toggled(index);
  return has == (op != FilterOp::kRemoved) &&
         stamp > static_cast<Stamp>(*environment.inputs[node.column].If<std::int64_t>());
}

}  // namespace

Vec Evaluator::Entities(const Slice& slice) {
  if (slice.pairs != nullptr)
    return Gather(Lane::kEntity, slice.pairs->inner[0].data.data(), nullptr, slice.pairs->rows,
                  slice.count, pool_);
  const State& state = environment_.state;
  Vec values;
  auto* out = values.Allocate<Entity>(pool_);
  if (slice.events) {
    for (std::size_t i = 0; i < slice.count; ++i)
      out[i] = Entity(static_cast<std::uint32_t>(slice.Row(i) + 1), 0);
    return values;
  }
  const std::uint32_t* indices = state[slice.archetype.value()].IndicesIn(slice.page);
  for (std::size_t i = 0; i < slice.count; ++i) out[i] = state.entities.At(indices[slice.Row(i)]);
  return values;
}

// The byte offset of a field or a resource. Its argument, if any, must pick the same array element
// for all rows.
std::size_t Evaluator::OffsetOf(const Node& node, const Slice& slice, const Flag* active) {
  if (node.args.empty() || (active != nullptr && std::memchr(active, 1, slice.count) == nullptr))
    return node.offset;
  return node.offset + *Evaluate(*node.args[0], Slice()).as<std::int64_t>() * SizeOf(node.scalar);
}

Vec Evaluator::EventField(const Node& node, const Slice& slice) {
  const State& state = environment_.state;
  const EventQueue& queue = *state.event_queues.at(node.component);
  const std::uint64_t first = CoveredEvents(state, node.component, environment_.events_after).begin;
  const Vec rows = Entities(slice);
  const auto number = [&](std::size_t i) { return first + rows.as<Entity>()[i].index() - 1; };
  Vec values;
  if (node.op == Op::kEventRevision) {
    auto* out = values.Allocate<std::uint64_t>(pool_);
    for (std::size_t i = 0; i < slice.count; ++i)
      out[i] = RevisionOf(queue.StampOfEvent(number(i)));
    return values;
  }
  WithScalar(node.scalar, [&]<class T>() {
    auto* out = values.Allocate<Computed<T>>(pool_);
    for (std::size_t i = 0; i < slice.count; ++i)
      out[i] = LoadField<T>(queue.ValueOf(number(i)) + node.offset);
    if constexpr (std::is_same_v<T, Entity>)
      std::transform(out, out + slice.count, values.AllocateNulls(pool_), std::logical_not<>());
  });
  return values;
}

Vec Evaluator::Variable(const Node& node) {
  const Register& held = environment_.registers[node.number];
  Vec values;
  WithLane(node.lane,
           [&]<class T>() { *values.Allocate<T>(pool_) = held.null ? T() : held.As<T>(); });
  if (held.null) *values.AllocateNulls(pool_) = 1;
  return values;
}

Vec Evaluator::Resource(const Node& node, const Slice& slice, const Flag* active) {
  const std::byte* value =
      environment_.state.resources.at(node.component).data() + OffsetOf(node, slice, active);
  Vec values = LoadSlice(node.scalar, value, SizeOf(node.scalar), nullptr, 1, pool_);
  if (node.lane == Lane::kEntity) *values.AllocateNulls(pool_) = !*values.as<Entity>();
  return values;
}

Vec Evaluator::Field(const Node& node, const Slice& slice, const Flag* active) {
  const std::size_t offset = OffsetOf(node, slice, active);
  const PagedColumn* column = environment_.state[slice.archetype.value()].Find(node.component);
  if (column == nullptr) {
    const SideTable* side = environment_.state.SideTableOf(node.component);
    return side != nullptr ? SideField(node, offset, *side, slice)
                           : Repeat(node.lane, Value(), slice.count, pool_);
  }
  const std::size_t stride = slice.flat ? SizeOf(node.scalar) : column->stride;
  const std::byte* first = column->pages[slice.page].data() + slice.first * stride + offset;
  Vec values = LoadSlice(node.scalar, first, stride, slice.rows, slice.count, pool_);
  if (node.lane == Lane::kEntity) {
    MapRows(
        slice.count, values.AllocateNulls(pool_), [](Entity entity) -> Flag { return !entity; },
        values.as<Entity>());
  }
  return values;
}

Vec Evaluator::SideField(const Node& node, std::size_t offset, const SideTable& side,
                         const Slice& slice) {
  const std::uint32_t* indices = environment_.state[slice.archetype.value()].IndicesIn(slice.page);
  Vec values;
  Flag* nulls = values.AllocateNulls(pool_);
  WithScalar(node.scalar, [&]<class T>() {
    auto* out = values.Allocate<Computed<T>>(pool_);
    for (std::size_t i = 0; i < slice.count; ++i) {
      const std::byte* value = side.Find(indices[slice.Row(i)]);
      out[i] = value == nullptr ? Computed<T>() : LoadField<T>(value + offset);
      nulls[i] = value == nullptr;
      if constexpr (std::is_same_v<T, Entity>) nulls[i] = !out[i];
    }
  });
  if (std::memchr(nulls, 1, slice.count) == nullptr) values.nulls = nullptr;
  return values;
}

Vec Evaluator::FieldOfValues(const Node& node, const Slice& slice) {
  Vec values;
  WithScalar(node.scalar, [&]<class T>() {
    auto* out = values.Allocate<Computed<T>>(pool_);
    for (std::size_t i = 0; i < slice.count; ++i)
      out[i] = LoadField<T>(slice.values[i] + node.offset);
    if constexpr (std::is_same_v<T, Entity>)
      std::transform(out, out + slice.count, values.AllocateNulls(pool_), std::logical_not<>());
  });
  return values;
}

Vec Evaluator::Has(const Node& node, const Slice& slice) {
  const State& state = environment_.state;
  const ComponentType& type = (*state.catalog)[node.component];
  const auto has = [&](std::size_t row) {
    return state.Has(
        {slice.archetype.value(), slice.page * kPageRows + static_cast<std::uint32_t>(row)}, type);
  };
  if (!type.side()) return Repeat(Lane::kBool, has(0), slice.count, pool_);
  Vec values;
  Flag* out = values.Allocate<Flag>(pool_);
  for (std::size_t i = 0; i < slice.count; ++i) out[i] = has(slice.Row(i));
  return values;
}

// The row-by-row path: for names, change marks, elements and isotopes that an expression picks, and
// anything read through `->`.
Vec Evaluator::ReadEachRow(const Node& node, const Slice& slice, const Flag* active) {
  const State& state = environment_.state;
  const Vec entities = node.followed ? Evaluate(*node.args[0], slice, active) : Entities(slice);
  const std::size_t key_at = node.followed ? 1 : 0;
  const Vec keys = node.keyed ? Evaluate(*node.args[key_at], slice, active) : Vec();
  const auto type_at = [&](std::size_t i) -> const ComponentType* {
    if (!node.keyed)
      return node.component == ComponentId::kNone ? nullptr : &(*state.catalog)[node.component];
    const std::int64_t key = keys.as<std::int64_t>()[i];
    if (keys.IsNull(i) || !std::in_range<Discriminant>(key)) return nullptr;
    return state.catalog->FindIsotope(node.component, static_cast<Discriminant>(key));
  };
  const bool picks = node.args.size() > key_at + (node.keyed ? 1 : 0);
  const Vec element = picks ? Evaluate(*node.args.back(), slice, active) : Vec();
  Vec values;
  Flag* nulls = values.AllocateNulls(pool_);
  WithScalar(node.scalar, [&]<class T>() {
    const auto read = [&](std::size_t i) -> std::optional<Computed<T>> {
      const bool wanted = (active == nullptr || active[i] != 0) && !entities.IsNull(i);
      const Entity entity = wanted ? entities.as<Entity>()[i] : Entity();
      const Location location = state.entities.Find(entity);
      const ComponentType* type = location ? type_at(i) : nullptr;
      if constexpr (std::is_same_v<T, bool>) {
        if (node.op != Op::kField)
          return type != nullptr && Holds(environment_, node, state.AddressOf(location), *type);
      } else if constexpr (std::is_same_v<T, Entity>) {
        if (node.op == Op::kId && location) return entity;
      } else if constexpr (std::is_same_v<T, std::string>) {
        const auto name = node.op == Op::kName && location ? state.names.Of(entity.index()) : "";
        if (!name.empty()) return name;
      }
      const std::byte* value =
          type == nullptr ? nullptr : state.ValueAt(state.AddressOf(location), type->id);
      if (value == nullptr || element.IsNull(i)) return std::nullopt;
      value += node.offset + (picks ? element.as<std::int64_t>()[i] * sizeof(T) : 0);
      const Computed<T> field = LoadField<T>(value);
      if constexpr (std::is_same_v<T, Entity>) {
        if (!field) return std::nullopt;
      }
      return field;
    };
    auto* out = values.Allocate<Computed<T>>(pool_);
    for (std::size_t i = 0; i < slice.count; ++i) {
      const std::optional<Computed<T>> value = read(i);
      out[i] = value.value_or(Computed<T>());
      nulls[i] = !value.has_value();
    }
  });
  if (!node.nullable) values.nulls = nullptr;
  return values;
}

Vec Evaluator::Random(const Node& node, const Slice& slice) {
  const BufferPool::Buffer buffer = pool_.Take();
  auto* indices = buffer.as<std::uint64_t>();
  for (std::size_t i = 0; i < slice.count; ++i) indices[i] = DrawIndex(slice, i);
  const Vec entities =
      slice.has_entities() ? Entities(slice) : Repeat(Lane::kEntity, Value(), slice.count, pool_);
  Vec values;
  const auto fill = [&](auto draw) {
    const auto map = [&](auto* out, auto fn) {
      MapRows(slice.count, out, fn, entities.as<Entity>(), buffer.as<const std::uint64_t>());
    };
    if (node.lane == Lane::kUInt) return map(values.Allocate<std::uint64_t>(pool_), draw);
    map(values.Allocate<double>(pool_),
        [draw](Entity entity, std::uint64_t index) { return ToUnit(draw(entity, index)); });
  };
  const std::uint64_t key = environment_.random_key;
  if (node.salt != 0) {
    fill([key, salt = node.salt](Entity entity, std::uint64_t index) {
      return SaltedDraw(key, salt, entity.bits(), index);
    });
  } else {
    fill([key, site = node.number, column = node.column](Entity entity, std::uint64_t index) {
      return Draw(key, site, column, entity.bits(), index);
    });
  }
  return values;
}

Vec Evaluator::Subquery(const Node& node, const Slice& slice, const Flag* active) {
  const SubqueryResult& result = environment_.subqueries[node.number];
  if (active != nullptr && *active == 0) return Repeat(node.lane, Value(), slice.count, pool_);
  OrThrow(result.error);
  const Column& column = result.columns[node.column];
  if (node.op == Op::kExists) return Repeat(Lane::kBool, column.rows > 0, 1, pool_);
  if (column.rows > 1) {
    Fail(node, slice, 0, Reason::kInvalidValue,
         "this subquery gives more than one row; add LIMIT 1 or an aggregate");
  }
  return column.rows == 0 ? Repeat(node.lane, Value(), 1, pool_)
                          : ReadSlice(column, 0, nullptr, 1, pool_);
}

Vec Evaluator::OfPair(const Node& node, const Slice& slice) {
  const Pairs& pairs = *slice.pairs;
  if (node.op == Op::kOuter) {
    const Vec& values = pairs.outer[node.number];
    return Gather(node.lane, values.data, values.nulls, pairs.owners, slice.count, pool_);
  }
  const Series& values = pairs.inner[node.number];
  return Gather(node.lane, values.data.data(), values.nulls.empty() ? nullptr : values.nulls.data(),
                pairs.rows, slice.count, pool_);
}

Vec Evaluator::OfWindow(const Node& node, const Slice& slice) {
  const WindowResult& window = environment_.windows.at(node.number);
  const std::uint32_t* indices = slice.archetype.has_value()
                                     ? environment_.state[*slice.archetype].IndicesIn(slice.page)
                                     : nullptr;
  const BufferPool::Buffer buffer = pool_.Take();
  auto* rows = buffer.as<std::uint32_t>();
  for (std::size_t i = 0; i < slice.count; ++i)
    rows[i] = window.rows[indices == nullptr ? slice.Row(i) : indices[slice.Row(i)]];
  return Gather(window.values, rows, slice.count, pool_);
}

const KeySet& Evaluator::SetOf(const Node& in) const {
  if (in.set != nullptr) return *in.set;
  OrThrow(environment_.subqueries[in.number].error);
  return environment_.subqueries[in.number].set.value();
}

Vec Evaluator::In(const Node& node, const Slice& slice, const Flag* active) {
  if (active != nullptr && std::memchr(active, 1, slice.count) == nullptr) {
    return Repeat(Lane::kBool, false, slice.count, pool_);
  }
  const KeySet& set = SetOf(node);
  const Lane lane = node.args[0]->lane;
  const Vec operand = Evaluate(*node.args[0], slice, active);
  Vec values;
  Flag* found = values.Allocate<Flag>(pool_);
  Flag* nulls = values.AllocateNulls(pool_);
  std::string key;
  for (std::size_t i = 0; i < slice.count; ++i) {
    key.clear();
    AppendKey(lane, operand, i, key);
    Spend(key.size());
    const bool nan = IsFloat(lane) && WithFloat(lane, [&]<class T>() -> bool {
                       return std::isnan(operand.as<T>()[i]);
                     });
    found[i] = !operand.IsNull(i) && !nan && set.Contains(key);
    nulls[i] = !found[i] && set.values().rows > 0 && (operand.IsNull(i) || set.has_null());
  }
  return values;
}

}  // namespace orrery::internal
