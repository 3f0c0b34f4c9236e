#pragma once

#include <span>
#include <vector>

#include "exec/compile/select_compiler.h"

namespace orrery::internal::vm {

// Compiles the writes of the statement that the SelectCompiler has begun. A write that covers many
// rows first lists them with every value that it reads, and then writes them one by one.
class WriteCompiler {
 public:
  WriteCompiler(Assembler& assembler, const Catalog& catalog, SelectCompiler& selects)
      : assembler_(assembler), catalog_(catalog), selects_(selects), values_(selects.values()) {}

  // Whether a search is likely to leave so few rows that writing them one by one is quicker.
  bool CoversFew(const Cover& cover) const;

  void Assignments(const BoundAssignments& update);

  // These return false, and emit nothing, if the statement needs Bulk. If `entity` is set, its
  // register holds the only entity to write, and the cover has no other conditions. Otherwise they
  // write the covered entities.
  bool Exchange(const BoundExchange& exchange, std::optional<Reg> entity);
  bool Destroy(const BoundDestroy& destroy, std::optional<Reg> entity);
  bool Spawn(const BoundStatement& statement, Reg to);
  // For an EMIT that covers no rows.
  void Emit(const BoundEmit& emit);

  // Runs the statement on the vectorized executor. `last` says that nothing follows in the program.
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
  // Stores cells that all belong to one component of one entity, or to one resource.
  void Store(std::span<const BoundAssignments::Cell> cells, std::span<const CellRegisters> from,
             bool counts);

  std::vector<Reg> ValuesOf(const std::vector<Target>& targets);
  // Builds each target's value from the registers in `from`.
  steps::Change Build(const std::vector<Target>& targets, std::span<const Reg> from);

  Assembler& assembler_;
  const Catalog& catalog_;
  SelectCompiler& selects_;
  ValueCompiler& values_;
};

}  // namespace orrery::internal::vm
