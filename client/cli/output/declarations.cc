#include "output/declarations.h"

#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::cli {

using internal::Cat;

const char* NameOf(Storage storage) {
  return std::array{"table", "sparse", "indexed"}.at(static_cast<std::size_t>(storage));
}
const char* NameOf(OnDestroy rule) {
  return std::array{"restrict", "clear", "cascade"}.at(static_cast<std::size_t>(rule));
}
const char* NameOf(Presence presence) {
  return std::array{"required", "optional", "auto"}.at(static_cast<std::size_t>(presence));
}

std::string SpellType(const Field& field) {
  if (!field.reference.has_value()) return field.type.ToString();
  const Reference& ref = *field.reference;
  return Cat("ref", ref.kind.empty() ? "" : Cat("<", internal::QuoteName(ref.kind), ">"),
             field.type.length == 0 ? "" : Cat("[", field.type.length, "]"), " ON DESTROY ",
             absl::AsciiStrToUpper(NameOf(ref.on_destroy)));
}

std::string SpellOptions(const ComponentOptions& options) {
  std::vector<std::string> words;
  if (options.storage != Storage::kTable) words.push_back(Cat("STORAGE ", NameOf(options.storage)));
  if (options.tracked) words.emplace_back("TRACKED");
  if (options.finalizer) words.emplace_back("FINALIZER");
  if (options.isotope) words.emplace_back("ISOTOPE");
  return absl::StrJoin(words, " ");
}

JsonObject& AddOptions(const ComponentOptions& options, JsonObject& object) {
  return object.Add("storage", NameOf(options.storage))
      .Add("tracked", options.tracked)
      .Add("finalizer", options.finalizer)
      .Add("isotope", options.isotope);
}

}  // namespace orrery::cli
