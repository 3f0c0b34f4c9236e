// What a C++ type is called in a world, and how it is distinguished from other types.

#include <cxxabi.h>

#include <deque>
#include <mutex>

#include "model/shared_libraries.h"
#include "orrery/internal/encoding.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/reflect.h"
#include "orrery/internal/scalar.h"

namespace orrery::internal {
namespace {

// The T of an OrreryTag<T>.
std::string NameInTag(const std::type_info& tag) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(tag.name(), nullptr, nullptr, nullptr), &std::free);
  if (demangled == nullptr) return tag.name();
  std::string_view name = demangled.get();
  name.remove_prefix(name.find('<') + 1);
  return std::string(name.substr(0, name.find_last_not_of(' ', name.size() - 2) + 1));
}

// The name of a type in a function or an unnamed namespace may mean another type in another file.
bool HasLinkage(std::string_view cpp_name) {
  // Look for a function's `)::`, since parentheses also occur in `Score<(Team)1>` and
  // `std::function<void (int)>`.
  for (std::size_t at = 0; (at = cpp_name.find(')', at)) != std::string_view::npos;) {
    const std::size_t past_qualifiers = cpp_name.find_first_not_of(" &constvolatile", ++at);
    if (cpp_name.substr(std::min(past_qualifiers, cpp_name.size())).starts_with("::")) return false;
  }
  return cpp_name.find_first_of("{$") == std::string_view::npos;
}

// Whether the type may have a member that the macro doesn't list, and that can't be copied as
// bytes.
bool MayHideObjects(const Layout& layout) {
  std::size_t listed = 0;
  for (const Field& field : layout.schema.fields)
    listed += SizeOf(field.type.scalar) * field.type.elements();
  return layout.lifecycle != nullptr && layout.size >= listed + sizeof(void*);
}

TypeKey KeyFor(const Layout& layout, const Description& description, const std::type_info& tag) {
  std::string identity = Cat(tag.name(), " ", layout.schema.name, " ", layout.size, " ",
                             layout.alignment, layout.lifecycle != nullptr ? " objects" : " bytes");
  for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
    const Field& field = layout.schema.fields[i];
    identity += Cat(" ", field.name, ":", field.type.ToString(), "@", layout.offsets[i]);
  }
  if (!HasLinkage(layout.cpp_name)) {
    // Identify the type by its type_info's address, and so per library, if it lacks the macro (it
    // can't be meant for sharing) or may have unlisted objects (another build of its file may have
    // different ones). Otherwise identify it by its file.
    identity += layout.local || MayHideObjects(layout)
                    ? Cat(" ", reinterpret_cast<std::uintptr_t>(&tag))
                    : Cat(" ", description.file);
  }
  return std::max(Checksum(identity), kTypeNotSeenYet + 1);
}

}  // namespace

std::string Description::ComponentName() const {
  if (name != nullptr) return name;
  std::string_view type = spelling;
  if (type.starts_with('(')) type = type.substr(1, type.size() - 2);
  const std::size_t colons = type.substr(0, type.find('<')).rfind("::");
  return std::string(colons == std::string_view::npos ? type : type.substr(colons + 2));
}

const Layout& KeepLayout(Layout layout, Description description, const std::type_info& tag) {
  // Never destroyed, since a world in a static variable may outlive anything else.
  static auto* const kept = new std::deque<Layout>();
  static std::mutex mutex;

  KeepLibraryLoaded(description.file != nullptr ? description.file : tag.name());
  KeepLibraryLoaded(reinterpret_cast<const void*>(layout.construct));
  KeepLibraryLoaded(layout.lifecycle);
  layout.local = description.spelling == nullptr;
  layout.cpp_name = NameInTag(tag);
  layout.schema.name = layout.local ? layout.cpp_name : description.ComponentName();
  layout.key = KeyFor(layout, description, tag);
  const std::scoped_lock lock(mutex);
  return kept->emplace_back(std::move(layout));
}

void RefuseNamesake(const Layout& known, const Layout& other) {
  const std::string& name = known.schema.name;
  Fail(Reason::kSchemaMismatch, "the world's ", name,
       " is bound to another C++ type of the same name: ", known.cpp_name,
       known.cpp_name == other.cpp_name ? ", as another file or library defines it"
                                        : ", and not " + other.cpp_name,
       "; give one of them a name of its own with ORRERY_COMPONENT_AS");
}

}  // namespace orrery::internal
