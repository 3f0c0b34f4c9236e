#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "exec/compile/assembler.h"

namespace orrery::internal::vm {

class SelectCompiler;

// Compiles expressions. A value that was computed on every path to an instruction is reused there.
// That is valid within a statement, which does all its reads before it writes.
class ValueCompiler {
 public:
  using Label = Assembler::Label;

  // The registers that stand for the current row.
  struct Row {
    Reg entity = kNothing;
    Reg index = kNothing;          // `index`, or a subquery's salt.
    std::vector<Reg> groups = {};  // The aggregates.
  };

  // For its lifetime, the emitted code may be jumped over. Values computed there are not reused
  // afterwards.
  class Conditional {
   public:
    explicit Conditional(ValueCompiler& values) : values_(values), mark_(values.order_.size()) {}
    Conditional(const Conditional&) = delete;
    Conditional& operator=(const Conditional&) = delete;
    ~Conditional() { values_.ForgetSince(mark_); }

   private:
    ValueCompiler& values_;
    std::size_t mark_;
  };

  // `selects` may be null if no node will be a subquery.
  ValueCompiler(Assembler& assembler, const Catalog& catalog, SelectCompiler* selects)
      : assembler_(assembler), catalog_(catalog), selects_(selects) {}

  const Row& row() const { return row_; }
  Row SwapRow(Row row) { return std::exchange(row_, std::move(row)); }

  // Call this after a write.
  void ForgetAll() { ForgetSince(0); }

  // The caller must not write the register, which may be a variable's own.
  Reg Value(const Node& node);
  Reg Value(const NodePtr& node) { return node == nullptr ? kNothing : Value(*node); }

  // Jumps if `(condition is true) == when`. Only the fall-through code may use the values that this
  // computes.
  void Branch(const Node& condition, bool when, Label target);

  // Computes now the subexpressions that are uniform and can't fail.
  void Hoist(const Node& node);

  // The address of an entity's value. The type must not be a family of isotopes.
  Reg Locate(Reg entity, const ComponentType& type);

 private:
  using Key = std::tuple<const void*, Reg, Reg, std::int32_t, std::uint64_t, std::uint64_t>;

  template <class F>
  Reg Once(const Key& key, F emit);
  // Emits an instruction whose result depends only on its operands, `what` and `more`, unless that
  // result is already in a register.
  Reg Pure(Lane lane, Instruction instruction, std::uint64_t what = 0, std::uint64_t more = 0);
  void ForgetSince(std::size_t mark);

  Reg Compute(const Node& node);
  Reg Load(const Node& node);
  Reg Kernel(const Node& node);
  Reg Junction(const Node& node);
  Reg Choice(const Node& node);
  Reg Interpreted(const Node& node);

  Assembler& assembler_;
  const Catalog& catalog_;
  SelectCompiler* selects_;
  Row row_;
  absl::flat_hash_map<Key, Reg> known_;
  std::vector<Key> order_;
};

}  // namespace orrery::internal::vm
