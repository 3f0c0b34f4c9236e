#include "import/forms/geojson.h"

#include <algorithm>

#include "orrery/internal/failure.h"

namespace orrery::cli {
namespace {

constexpr std::string_view kProperties = "properties.";
constexpr std::string_view kAxes[] = {"x", "y", "z"};

std::size_t ColumnOfKey(const JsonRows& rows, std::string_view key) {
  return std::ranges::find(rows.keys, key) - rows.keys.begin();
}

// Returns the largest number of axes that any point has.
std::size_t ReadCoordinates(const Block& block, const Cells& types, const Cells& coordinates,
                            std::span<Cells> axes) {
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (types[i].text == "Point") continue;
    internal::Fail(Reason::kInvalidValue, "line ", block.lines[types.row(i)], " has a ",
                   Shown(types[i].text), ", and only points can be imported");
  }
  std::size_t most = 0;
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    const std::optional<std::vector<Element>> list = ReadList(coordinates[i].text);
    if (!list.has_value() || list->size() == 1 || list->size() > axes.size())
      RejectCell(block.lines[coordinates.row(i)], "coordinates", "a point has 2 or 3 numbers");
    for (std::size_t axis = 0; axis < list->size(); ++axis)
      axes[axis].Add(coordinates.row(i), {(*list)[axis].text, (*list)[axis].mark});
    most = std::max(most, list->size());
  }
  return most;
}

// Empty for GeoJSON's structural keys and for the geometry, which get no column of their own.
std::string HeaderOfKey(const std::string& key) {
  if (key == "type" || key == "properties" || key == "geometry" || key.starts_with("geometry."))
    return "";
  if (!key.starts_with(kProperties)) return "feature_" + key;
  const std::string name = key.substr(kProperties.size());
  const bool taken = name.empty() || std::ranges::count(kAxes, name) > 0 ||
                     name.starts_with("feature_") || name.starts_with("property_");
  return taken ? "property_" + name : name;
}

}  // namespace

void MakePoints(JsonRows& features) {
  const std::size_t type = ColumnOfKey(features, "geometry.type");
  const std::size_t coordinates = ColumnOfKey(features, "geometry.coordinates");
  std::vector<std::size_t> kept;
  std::vector<std::string> headers;
  for (std::size_t i = 0; i < features.keys.size(); ++i) {
    if (HeaderOfKey(features.keys[i]).empty()) continue;
    kept.push_back(i);
    headers.push_back(HeaderOfKey(features.keys[i]));
  }
  std::size_t axes = 2;
  for (Block& block : features.blocks) {
    std::vector<Cells> columns(kept.size() + std::size(kAxes));
    axes = std::max(axes, ReadCoordinates(block, block[type], block[coordinates],
                                          std::span(columns).subspan(kept.size())));
    for (std::size_t i = 0; i < kept.size() && kept[i] < block.columns.size(); ++i)
      columns[i] = std::move(block.columns[kept[i]]);
    columns.resize(kept.size() + axes);
    block.columns = std::move(columns);
  }
  headers.insert(headers.end(), kAxes, kAxes + axes);
  features.keys = std::move(headers);
}

}  // namespace orrery::cli
