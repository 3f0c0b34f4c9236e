// A client's struct may have a narrower number than the world's field.

#pragma once

#include <string_view>

#include "orrery/table.h"

namespace orrery::internal {

// Whether both are numbers or arrays of as many, and `wide` holds every value of `narrow` exactly.
bool IsNarrower(FieldType narrow, FieldType wide);

// Converts a column to a narrower or wider numeric type. Only f64 to f32 rounds. If a value doesn't
// fit, fails with kSchemaMismatch, naming `field`.
Column ConvertNumbers(const Column& column, FieldType to, std::string_view field);

}  // namespace orrery::internal
