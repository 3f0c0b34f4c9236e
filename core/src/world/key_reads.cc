// Reader's look-ups in an index.

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/reader.h"
#include "world/engine.h"

namespace orrery {

using internal::Catch;
using internal::ComponentType;
using internal::Layout;
using internal::State;

Entity Reader::FindByInteger(const internal::MemberField& field, std::uint64_t bits) const {
  const internal::DirectoryEntry* entry = directory_->Find(field.type.key);
  if (entry == nullptr || !entry->complete()) return {};
  const State& state = static_cast<const State&>(*state_);
  const ComponentType& type = (*state.catalog)[entry->id];
  std::size_t number = 0;
  for (const internal::IndexKey& key : type.keys) {
    if (key.unique() && key.IsIntegerAt(field.offset, field.size))
      return state.SideStorageOf(entry->id).indexes[number].First(bits);
    ++number;
  }
  return {};
}

std::optional<Entity> Reader::FindInIndex(internal::MemberFields fields,
                                          const void* const* values) const {
  const Layout& cpp = fields.front()->type;
  const State* state = &engine_->state();
  const ComponentType* type = state->catalog->FindBound(cpp.key);
  if (type == nullptr) [[unlikely]] {
    state = Catch([&] { return &engine_->StateBinding(std::array{&cpp}); }).value_or(state);
    type = state->catalog->FindBound(cpp.key);
  }
  if (type == nullptr || type->dropped || type->is_family()) return std::nullopt;
  engine_->store.pages.directory().NoteMiss(engine_->state(), cpp.key);
  const auto is_field = [&](internal::IndexKey::Part part, const internal::MemberField* field) {
    return &field->type == &cpp && part.offset == field->offset && part.size == field->size;
  };
  for (std::size_t i = 0; i < type->keys.size(); ++i) {
    const internal::IndexKey& key = type->keys[i];
    if (!std::ranges::equal(key.parts(), fields, is_field)) continue;
    const internal::KeyIndex& index = state->SideStorageOf(type->id).indexes[i];
    const std::optional<std::uint64_t> code = key.CodeOf(values, index.seed());
    const Entity first = code.has_value() ? index.First(*code) : Entity();
    if (!first) return first;
    if (!key.unique() && index.HasNext(first.index())) break;
    if (key.exact() || key.Same(state->ValueAt(state->Locate(first), type->id), values))
      return first;
  }
  return std::nullopt;
}

}  // namespace orrery
