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
const char* NameOf(RoutineInfo::Trigger trigger);

// As statements have them: `ref<Sheep> ON DESTROY CLEAR`, `STORAGE sparse TRACKED`.
std::string SpellType(const Field& field);
std::string SpellOptions(const ComponentOptions& options);
std::string SpellOptions(const SystemOptions& options);

// `UNIQUE INDEX once ON Member (player, guild)`, `CONSTRAINT solvent CHECK (Account.gold >= 0)`.
std::string SpellIndex(const Schema& schema, const IndexDeclaration& index);
std::string SpellCheck(const CheckDeclaration& check);

// The statements that create the schema, each safe to print on a terminal.
std::vector<std::string> SpellSchema(const WorldSchema& schema);
// The same, without the types, indexes and constraints that `other` has too.
std::vector<std::string> SpellSchemaBeyond(const WorldSchema& schema, WorldSchema other);

JsonObject& AddOptions(const ComponentOptions& options, JsonObject& object);
JsonObject& AddOptions(const SystemOptions& options, JsonObject& object);

}  // namespace orrery::cli
