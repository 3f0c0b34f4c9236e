#include "import/mapping.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/ascii.h"

#include "import/forms/numerals.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/layout.h"
#include "orrery/internal/text.h"
#include "output/format.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::QuoteName;

// "Body Mass (g)" gives body_mass_g.
std::string SnakeCase(std::string_view text) {
  std::string name;
  const auto part = [&] {
    if (!name.empty() && name.back() != '_') name += '_';
  };
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    text.remove_prefix(std::max<std::ptrdiff_t>(
        1, utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            std::ssize(text), &character)));
    if (character == 0xB2 || character == 0xB3) character += '2' - 0xB2;  // As in m².
    const utf8proc_category_t category = utf8proc_category(character);
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND) {
      std::array<utf8proc_uint8_t, 4> bytes{};
      name.append(bytes.begin(),
                  bytes.begin() + utf8proc_encode_char(utf8proc_tolower(character), bytes.data()));
      continue;
    }
    part();
    if (character == '%') name += "pct_";
  }
  if (name.ends_with('_')) name.pop_back();
  return !name.empty() && absl::ascii_isdigit(name[0]) ? "_" + name : name;
}

// What is left of a name without its case, spaces and signs.
std::string Folded(std::string_view text) {
  std::string folded = SnakeCase(text);
  std::erase(folded, '_');
  return folded;
}

// Whether a statement can use the name as a field name without quotes.
bool IsUsable(std::string_view name) {
  return internal::QuoteFieldName(name) == name && !Folded(name).empty() &&
         std::none_of(name.begin(), name.end(), [](char c) { return (c & 0x80) != 0; });
}

// Returns the item with exactly this name, or else the only item that matches if case, spaces and
// signs are ignored.
template <class T>
const T* FindNamed(std::span<const T> items, std::string_view name) {
  for (const T& item : items) {
    if (item.name == name) return &item;
  }
  const std::string folded = Folded(name);
  const auto fits = [&](const T& item) { return !folded.empty() && Folded(item.name) == folded; };
  return std::count_if(items.begin(), items.end(), fits) == 1
             ? &*std::find_if(items.begin(), items.end(), fits)
             : nullptr;
}

template <class T>
std::string SuggestAmong(std::span<const T> items, std::string_view name) {
  std::vector<std::string_view> names;
  for (const T& item : items) names.push_back(item.name);
  return internal::Suggest(name, names);
}

class Mapper {
 public:
  Mapper(const Sheet& sheet, std::span<const Profile> profiles, std::span<const Schema> types,
         const MappingOptions& options, Notes& notes)
      : sheet_(sheet), profiles_(profiles), types_(types), options_(options), notes_(notes) {}

  Mapping Run() && {
    if (!options_.into.empty()) {
      if (Known(options_.into) == nullptr && !options_.create)
        internal::Fail(Reason::kUnknownComponent, NoSuchType(options_.into));
      TargetNamed(options_.into);
    }
    std::vector<std::string> unseen = options_.ignored;
    for (column_ = 0; column_ < sheet_.headers().size(); ++column_) {
      header_ = Unguarded(sheet_.headers()[column_]);
      const auto names_it = [&](const std::string& name) {
        return internal::EqualsIgnoringCase(name, header_);
      };
      std::erase_if(unseen, names_it);
      if (std::none_of(options_.ignored.begin(), options_.ignored.end(), names_it) &&
          (profiles_[column_].any || (!header_.empty() && !IsNullObject())))
        Place();
    }
    if (!unseen.empty())
      internal::Fail(Reason::kInvalidValue, "it has no column ", Shown(unseen[0]), " to --ignore");
    // If no column fills the --into target, as for a tag or a kind, every row gets it.
    if (!options_.into.empty())
      mapping_.targets[0].in_every_row =
          mapping_.targets[0].sources.empty() && !mapping_.targets[0].flag;
    return std::move(mapping_);
  }

 private:
  [[noreturn]] void Reject(const std::string& why) const {
    if (sheet_.is_json()) internal::Fail(Reason::kInvalidValue, "key ", Shown(header_), ": ", why);
    RejectCell(sheet_.header_line(), header_, why);
  }

  // As in {"Position": null}, where other rows have an object.
  bool IsNullObject() const {
    return sheet_.is_json() && std::ranges::any_of(sheet_.headers(), [&](const std::string& other) {
             return other.size() > header_.size() && other[header_.size()] == '.' &&
                    other.starts_with(header_);
           });
  }

  const Schema* Known(std::string_view name) const {
    for (const Schema& type : types_) {
      if (type.name == name) return &type;
    }
    return FindNamed(types_, internal::SplitIsotope(name).first);
  }

  std::string NoSuchType(std::string_view name) const {
    const std::string hint = SuggestAmong(types_, name);
    return Cat("no component named ", internal::Excerpt(name), hint.empty() ? ";" : hint,
               " --create makes it");
  }

  Target& TargetNamed(std::string_view given) {
    const Schema* known = Known(given);
    const auto [family, isotope] = internal::SplitIsotope(given);
    Schema schema = known != nullptr ? *known
                                     : Schema{.name = std::string(family),
                                              .options = {.isotope = isotope.has_value()}};
    const std::string name = isotope.has_value() && schema.options.isotope
                                 ? internal::IsotopeName(schema.name, *isotope)
                                 : schema.name;
    if (schema.options.isotope != isotope.has_value() && schema.name != given)
      Reject(Cat(schema.name, isotope.has_value()
                                  ? " has no isotopes"
                                  : " has isotopes, so it needs a discriminant, as in [3]"));
    if (known == nullptr && isotope.has_value())
      Reject(Cat("create ", schema.name, " first, with ISOTOPE"));
    const auto [place, fresh] =
        places_.try_emplace(known != nullptr ? name : Folded(name), mapping_.targets.size());
    if (fresh) mapping_.targets.push_back({name, std::move(schema), known == nullptr});
    return mapping_.targets[place->second];
  }

  void Claim(std::optional<std::size_t>& place) const {
    if (place.has_value()) Reject(Cat("column ", *place + 1, " already says this"));
    place = column_;
  }

  void Place() {
    const Profile& profile = profiles_[column_];
    const bool into = !options_.into.empty();
    const Schema* type = Known(header_);
    if (type != nullptr && header_.find('.') != std::string::npos && type->name != header_)
      type = nullptr;
    const bool into_known = into && !mapping_.targets[0].is_new;
    if (into_known && FindNamed<Field>(mapping_.targets[0].schema.fields, header_) != nullptr) {
      const auto refers = [](const Field& field) {
        return field.type.scalar == ScalarType::kEntity;
      };
      mapping_.id_is_field |= Folded(header_) == "id" && !mapping_.id.has_value() &&
                              std::ranges::any_of(mapping_.targets[0].schema.fields, refers);
      if (mapping_.id_is_field) mapping_.id = mapping_.id.value_or(column_);
      return Fill(mapping_.targets[0], header_);
    }
    const bool exact = type != nullptr && type->name == header_;
    if (options_.exported && (header_ == "id" || header_ == "name"))
      return Claim(header_ == "id" ? mapping_.id : mapping_.name);
    if ((!into || into_known) && !exact && Folded(header_) == "id") return Claim(mapping_.id);
    if ((!into || into_known) && !exact && Folded(header_) == "name") return Claim(mapping_.name);
    if (!into && header_ == "Terminating") return Claim(mapping_.terminating);
    if (type != nullptr && type->fields.empty() && (!into || exact || !profile.not_bool))
      return Claim(TargetNamed(header_).flag);
    if (type != nullptr && !into) {
      const bool as_value = type->fields.size() == 1 &&
                            (profile.not_bool || type->fields[0].type.scalar == ScalarType::kBool);
      return as_value ? Fill(TargetNamed(header_), type->fields[0].name)
                      : Claim(TargetNamed(header_).flag);
    }
    if (PlaceDotted()) return;
    if (into) return Fill(mapping_.targets[0], header_);
    if (profile.not_bool || !profile.any)
      Reject(Cat("it names no component", SuggestAmong(types_, header_),
                 ". Call it as in Position.x, or give --into COMPONENT for all such columns"));
    if (!options_.create) Reject(NoSuchType(header_));
    Claim(TargetNamed(IsUsable(header_) ? header_ : SnakeCase(header_)).flag);
  }

  // A component's name may have dots too.
  bool PlaceDotted() {
    const std::size_t first = header_.find('.');
    if (first == std::string::npos) return false;
    for (std::size_t dot = first; dot != std::string::npos; dot = header_.find('.', dot + 1)) {
      const std::string_view name = Trimmed(std::string_view(header_).substr(0, dot));
      if (Known(name) == nullptr || dot + 1 == header_.size()) continue;
      Fill(TargetNamed(name), Trimmed(std::string_view(header_).substr(dot + 1)));
      return true;
    }
    const std::string name = header_.substr(0, first);
    const std::string field = header_.substr(first + 1);
    // As in "No. of eggs".
    if (QuoteName(name) != name || field.empty() || field[0] == ' ' ||
        (!options_.into.empty() && (options_.flat || !IsUsable(field))))
      return false;
    if (!options_.create) Reject(NoSuchType(name));
    if (!options_.into.empty() && !sheet_.is_json() && Folded(name) != Folded(options_.into)) {
      notes_.push_back(Cat("column ", Shown(header_), " goes into a component of its own, ", name,
                           "; --flat keeps it in ", options_.into));
    }
    Fill(TargetNamed(name), field);
    return true;
  }

  void Fill(Target& target, std::string_view name) {
    std::vector<Field>& fields = target.schema.fields;
    const Field* field = target.is_new ? &fields.emplace_back(Field{NewName(fields, name)})
                                       : FindNamed<Field>(fields, name);
    std::optional<std::uint32_t> element;
    if (const auto [array, index] = internal::SplitIsotope(name);
        field == nullptr && index.has_value()) {
      field = FindNamed<Field>(fields, name = array);
      element = index;
      if (field != nullptr && *element >= field->type.length)
        Reject(Cat(target.name, ".", field->name, " is ", field->type.ToString(),
                   ", which has no such element"));
    }
    if (field == nullptr) {
      const std::string hint = SuggestAmong<Field>(fields, name);
      Reject(Cat(target.name, " has no such field", hint.empty() ? ";" : hint,
                 " ALTER COMPONENT adds one, and --ignore leaves the column out"));
    }
    const std::size_t number = field - fields.data();
    for (const Target::Source& source : target.sources) {
      if (source.field == number && (!element || !source.element || element == source.element))
        Reject(Cat("column ", source.column + 1, " already fills ", target.name, ".", field->name));
    }
    target.sources.push_back({column_, number, element});
    if (field->name != name && !internal::EqualsIgnoringCase(field->name, name))
      notes_.push_back(Cat("column ", Shown(header_), " is ", target.name, ".", field->name));
  }

  std::string NewName(const std::vector<Field>& fields, std::string_view given) const {
    std::string stem = IsUsable(given) ? std::string(given) : SnakeCase(given);
    if (stem.empty()) stem = Cat("column_", column_ + 1);
    std::string name = stem;
    const auto taken = [&](const Field& field) { return field.name == name; };
    for (int copy = 2; std::any_of(fields.begin(), fields.end(), taken); ++copy)
      name = Cat(stem, "_", copy);
    return name;
  }

  const Sheet& sheet_;
  const std::span<const Profile> profiles_;
  const std::span<const Schema> types_;
  const MappingOptions& options_;
  Notes& notes_;
  Mapping mapping_;
  std::map<std::string, std::size_t> places_;  // In mapping_.targets.
  std::size_t column_ = 0;
  std::string header_;
};

}  // namespace

std::size_t ColumnNamed(const Sheet& sheet, std::string_view header, std::string_view flag) {
  const std::vector<std::string>& all = sheet.headers();
  auto found = std::ranges::find(all, header);
  if (found == all.end())
    found = std::ranges::find_if(
        all, [&](const std::string& one) { return internal::EqualsIgnoringCase(one, header); });
  if (found != all.end()) return found - all.begin();
  internal::Fail(Reason::kInvalidValue, "it has no column ", Shown(header), " for ", flag,
                 internal::Suggest(header, std::vector<std::string_view>(all.begin(), all.end())));
}

Mapping MapColumns(const Sheet& sheet, std::span<const Profile> profiles,
                   std::span<const Schema> types, const MappingOptions& options, Notes& notes) {
  return Mapper(sheet, profiles, types, options, notes).Run();
}

}  // namespace orrery::cli
