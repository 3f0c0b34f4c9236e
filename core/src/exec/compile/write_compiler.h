#pragma once

#include <span>
#include <vector>

#include "exec/compile/select_compiler.h"

namespace orrery::internal::vm {

// Compiles bound writes, of the statement that the SelectCompiler has begun. One that covers many
// rows lists them with all that it reads, and then writes one after the other.
class WriteCompiler {
 public:
  WriteCompiler(Assembler& assembler, const Catalog& catalog, SelectCompiler& selects)
      : assembler_(assembler), catalog_(catalog), selects_(selects), values_(selects.values()) {}

  // Whether a search is likely to leave so few rows that writing them one by one is quicker.
  bool CoversFew(const Cover& cover) const;

  void Assignments(const BoundAssignments& update);

  // These give false, and emit nothing, where only Bulk will do.
  // Of the entity in that register, where the cover says no more. Else of those that it covers.
  bool Exchange(const BoundExchange& exchange, std::optional<Reg> entity);
  bool Destroy(const BoundDestroy& destroy, std::optional<Reg> entity);
  bool Spawn(const BoundStatement& statement, Reg to);
  // One that covers no rows.
  void Emit(const BoundEmit& emit);

  // Leaves the statement to loops over pages. `last` says that nothing follows in the program.
  void Bulk(const BoundStatement& statement, bool last, std::optional<Reg> entity = {},
            Reg spawned = kNothing);

 private:
  // The registers that a cell's place and value are in.
  struct CellRegisters {
    Reg entity = kNothing;
    Reg isotope = kNothing;
    Reg element = kNothing;
    Reg value = kNothing;
  };

  // Emits `each` for the rows of the list at `mark`, which it loads into the registers.
  void ForEachListed(Reg mark, std::vector<Reg> registers, bool backwards,
                     absl::FunctionRef<void()> each);
  // The same for the entities of a cover, with these values. The first register is the entity.
  void ForEachCovered(const Cover& cover, std::vector<NodePtr> nodes, bool backwards,
                      absl::FunctionRef<void(std::span<const Reg>)> each);

  void Cells(const BoundAssignments& update, bool claims);
  // Of one component of one entity, or of one resource.
  void Store(std::span<const BoundAssignments::Cell> cells, std::span<const CellRegisters> from,
             bool counts);

  std::vector<Reg> ValuesOf(const std::vector<Target>& targets);
  // Puts each target's value together from those registers.
  steps::Change Build(const std::vector<Target>& targets, std::span<const Reg> from);

  Assembler& assembler_;
  const Catalog& catalog_;
  SelectCompiler& selects_;
  ValueCompiler& values_;
};

}  // namespace orrery::internal::vm
