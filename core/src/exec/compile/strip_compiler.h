#pragma once

#include <cstdint>
#include <optional>

#include "exec/compile/value_compiler.h"
#include "exec/machine/strips.h"

namespace orrery::internal::vm {

// For a SELECT whose aggregates go to the Totals from `first_totals` on. None unless they are
// counts and sums of floats that strips can work out. It emits code for what is the same in all
// rows.
std::optional<StripProgram> CompileStrips(const BoundSelect& select, const SearchPlan& plan,
                                          std::uint32_t first_totals, const Catalog& catalog,
                                          Assembler& assembler, ValueCompiler& values);

}  // namespace orrery::internal::vm
