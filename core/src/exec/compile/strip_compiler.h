#pragma once

#include <cstdint>
#include <optional>

#include "exec/compile/value_compiler.h"
#include "exec/machine/strips.h"

namespace orrery::internal::vm {

// For a SELECT whose aggregates go to the Totals from `first_totals` on. Returns nullopt unless
// they are all counts, or float sums and averages that strips can compute. Emits code for the
// uniform values.
std::optional<StripProgram> CompileStrips(const BoundSelect& select, const SearchPlan& plan,
                                          std::uint32_t first_totals, const Catalog& catalog,
                                          Assembler& assembler, ValueCompiler& values);

}  // namespace orrery::internal::vm
