#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "exec/compile/assembler.h"

namespace orrery::internal::vm {

class SelectCompiler;

// Compiles expressions. A value that the code has worked out on every way to a place is used again
// there, which holds within a statement, since that reads all before it writes.
class ValueCompiler {
 public:
  using Label = Assembler::Label;

  // What the nodes that read a row get.
  struct Row {
    Reg entity = kNothing;
    Reg index = kNothing;          // `index`, or a subquery's salt.
    std::vector<Reg> groups = {};  // The aggregates.
  };

  // While one exists, code is emitted that may be jumped over. What that works out is forgotten.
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

  // For after a write.
  void ForgetAll() { ForgetSince(0); }

  // The register must not be written. It may be a variable's own.
  Reg Value(const Node& node);
  Reg Value(const NodePtr& node) { return node == nullptr ? kNothing : Value(*node); }

  // Jumps if whether the condition is true is `when`. Only the code that follows may use its
  // values.
  void Branch(const Node& condition, bool when, Label target);

  // Works out now those parts that are the same for all rows, and can't fail.
  void Hoist(const Node& node);

  // Where an entity's value of a type that is no family is.
  Reg Locate(Reg entity, const ComponentType& type);

 private:
  using Key = std::tuple<const void*, Reg, Reg, std::int32_t, std::uint64_t, std::uint64_t>;

  template <class F>
  Reg Once(const Key& key, F emit);
  // Emits an instruction whose result follows from its operands and from `what`.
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
