// Compiles SELECTs: subqueries, and the lists of rows that loops and writes iterate over.
//
// Most SELECTs get two code paths: a search, whose rows the program visits one at a time, and a
// fallback to the vectorized executor, for when the search declines at run time. Both give the same
// bits.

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

  // The statement, like any SELECT passed in, must live as long as the program.
  void Begin(const BoundStatement& statement) {
    statement_ = &statement;
    values_.ForgetAll();
  }

  // Whether a search can do what the SELECT asks.
  static bool CanSearch(const BoundSelect& select);

  // Returns the register of the subquery's first column. The other columns follow it.
  Reg Subquery(const Node& node);

  // Pushes the rows on the stack, and returns the register that holds the list's mark.
  Reg List(const BoundSelect& select) { return List(Query{&select}); }

  // The detail for the steps that run the SELECT on the vectorized executor.
  steps::List* Describe(const BoundSelect& select);

 private:
  struct Query {
    const BoundSelect* select;
    std::uint64_t most = -1;
    Reg salt = kNothing;
    bool picks = false;
    bool any_order = false;
    // A step that may answer the query as soon as the search has found its rows, and where it jumps
    // if it does.
    std::optional<std::pair<Instruction, Label>> shortcut = {};
  };

  void Answer(const Node& node, const Query& query, Reg last_argument, Reg result);
  // Answers the subquery without listing its rows. If it can't, returns false and emits nothing.
  bool Direct(const Node& node, const Query& query, Reg bits, Reg result, Label declined);
  void AddUp(const Query& query, const SearchPlan& plan, Reg result, Label declined);

  Reg List(const Query& query);
  Reg ListByPages(const Query& query, Reg mark = kNothing);

  // Emits the code that computes what the search looks for, and returns the search's number.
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
  // Inside a loop over rows: the memos that are valid only until the outermost loop begins again.
  std::vector<std::uint32_t>* passing_memos_ = nullptr;
};

}  // namespace orrery::internal::vm
