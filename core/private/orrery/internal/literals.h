// Writes values into statements.

#pragma once

#include <string>
#include <string_view>

#include "orrery/schema.h"
#include "orrery/value.h"

namespace orrery::internal {

// Like Value::ToString, but without control characters, so that it is safe on a terminal.
std::string PrintableLiteral(const Value& value);

// Replaces the parameters with literals. The statements must be valid with these parameters.
std::string WithParameters(std::string_view statements, const Parameters& parameters);

// "pay($from entity, $gold i64)"
std::string SignatureOf(const RoutineInfo& routine);

// Whether statements or their parameters may have a handle, which means something in one world
// only.
bool NamesHandles(std::string_view statements, const Parameters& parameters);

}  // namespace orrery::internal
