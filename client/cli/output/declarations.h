#pragma once

// How the parts of a schema are spelled.

#include <string>
#include <vector>

#include "orrery/schema.h"
#include "output/format.h"

namespace orrery::cli {

// In lower case, as JSON has them.
const char* NameOf(Storage storage);
const char* NameOf(OnDestroy rule);
const char* NameOf(Presence presence);

// As statements have them: `ref<Sheep> ON DESTROY CLEAR`, `STORAGE sparse TRACKED`.
std::string SpellType(const Field& field);
std::string SpellOptions(const ComponentOptions& options);

// The statements that make it, each safe on a terminal.
std::vector<std::string> SpellSchema(const WorldSchema& schema);

JsonObject& AddOptions(const ComponentOptions& options, JsonObject& object);

}  // namespace orrery::cli
