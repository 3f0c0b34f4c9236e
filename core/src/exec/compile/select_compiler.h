// Compiles SELECTs: subqueries, and the lists of rows that loops and writes work through.
//
// Most get two ways to their result: a search, whose rows the program goes through one at a time,
// and the loops over pages that any statement has. The search may decline as it runs. Both give the
// same bits.

#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"

#include "exec/compile/value_compiler.h"
#include "exec/machine/steps.h"

namespace orrery::internal::vm {

class SelectCompiler {
 public:
  using Label = Assembler::Label;

  SelectCompiler(Assembler& assembler, const Catalog& catalog)
      : assembler_(assembler), catalog_(catalog), values_(assembler, catalog, this) {}

  ValueCompiler& values() { return values_; }

  // The statement, like any SELECT that is given, must last as long as the program.
  void Begin(const BoundStatement& statement) {
    statement_ = &statement;
    values_.ForgetAll();
  }

  // Whether a search can do what the SELECT asks.
  static bool CanSearch(const BoundSelect& select);

  // Gives the register of its first column. The others follow.
  Reg Subquery(const Node& node);

  // Puts the rows on the stack, and gives the register that has their mark.
  Reg List(const BoundSelect& select) { return List(Query{&select}); }

  // For the steps that run it in loops over pages.
  steps::List* Describe(const BoundSelect& select);

 private:
  struct Query {
    const BoundSelect* select;
    std::uint64_t most = -1;
    Reg salt = kNothing;
    bool picks = false;
    bool any_order = false;
    // A step that may settle it as soon as the search has found its rows, and where that then goes.
    std::optional<std::pair<Instruction, Label>> shortcut = {};
  };

  void Answer(const Node& node, const Query& query, Reg last_argument, Reg result);
  // Gives false, and emits nothing, unless it can do without a list.
  bool Direct(const Node& node, const Query& query, Reg bits, Reg result, Label declined);
  void AddUp(const Query& query, const SearchPlan& plan, Reg result, Label declined);

  Reg List(const Query& query);
  Reg ListByPages(const Query& query, Reg mark = kNothing);

  // Gives the search's number, after the code that works out what it looks for.
  std::uint32_t Prepare(const Query& query, const SearchPlan& plan, Label none, Label declined);
  void ListBounds(SearchCode& search);
  void WorkOutLeftOut(SearchCode& search);
  void EmitIndexCode(SearchCode& search);
  // Emits `each` for the rows that pass the WHERE. It may jump to `done`, which follows the loop.
  void ForEachRow(const Query& query, const SearchPlan& plan, Label declined, Label done,
                  absl::FunctionRef<void()> each);

  Assembler& assembler_;
  const Catalog& catalog_;
  ValueCompiler values_;
  const BoundStatement* statement_ = nullptr;
  // Within a loop over rows: the memos that hold only until the outermost one begins again.
  std::vector<std::uint32_t>* passing_memos_ = nullptr;
};

}  // namespace orrery::internal::vm
