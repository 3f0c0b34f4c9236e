#pragma once

#include "bind/bound.h"
#include "bind/warnings.h"

namespace orrery::internal {

// Warns of constructs in a planned statement that are legal, but probably don't do what was meant.
void WarnOfPitfalls(const BoundStatement& statement, const Catalog& catalog, const Source& source,
                    Warnings& warnings);

// The same for a value that needs no row.
void WarnOfPitfalls(const Node& value, const Source& source, Warnings& warnings);

}  // namespace orrery::internal
