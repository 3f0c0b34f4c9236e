// A client's struct may have a narrower number than the world's field.

#pragma once

#include <string_view>

#include "orrery/table.h"

namespace orrery::internal {

// Whether both are numbers or arrays of as many, and `wide` holds every value of `narrow` exactly.
bool IsNarrower(FieldType narrow, FieldType wide);

// The same numbers in a type that is narrower or wider. Only an f64 rounds, to an f32. If one
// doesn't fit, it fails with kSchemaMismatch, naming `field`.
Column ConvertNumbers(const Column& column, FieldType to, std::string_view field);

}  // namespace orrery::internal
