#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bind/inputs.h"
#include "eval/node.h"
#include "orrery/internal/memory.h"
#include "orrery/internal/semantics.h"

namespace orrery::internal {

// Builds the nodes of one statement by the language's rules for scalar types. Each call fails with
// kInvalidStatement, pointing at the place, if the types don't fit.
class Typing {
 public:
  // If `pins_all`, each input and resource becomes a constant.
  Typing(Source source, InputCollector& inputs, bool pins_all, Semantics semantics)
      : source_(source), inputs_(inputs), pins_all_(pins_all), semantics_(semantics) {}

  Semantics semantics() const { return semantics_; }

  // Roughly the memory that its nodes use.
  std::size_t bytes() const { return nodes_ * (sizeof(Node) + 64) + constant_bytes_; }

  // Fills in the members that are derived from the node's operation and arguments.
  NodePtr Finish(Node node);

  // Counts nodes that are revisited, so that binding takes bounded time.
  void Spend(std::size_t nodes, Span span);

  // Identifies the current position in a program or a function, and salts its random numbers. It is
  // 0 in a plain statement of a script or a system.
  std::uint64_t place() const { return place_; }
  void set_place(std::uint64_t place) { place_ = place; }

  // In a function's body, nodes have the span of the call.
  std::optional<Span> SwapCallSpan(std::optional<Span> span) { return std::exchange(call_, span); }
  bool in_call() const { return call_.has_value(); }
  Span Placed(Span span) const { return call_.value_or(span); }

  // A slot that is a string whether or not it is null, so that one plan serves all callers.
  NodePtr Caller(Span span);
  // An f64 in [0, 1), or a u64.
  NodePtr Random(Lane lane, std::uint32_t site, std::uint32_t column, Span span);
  NodePtr Id(Span span);
  NodePtr IsNull(const NodePtr& node, Span span);
  NodePtr Variable(std::uint32_t number, ScalarType scalar, Span span, std::string label = "");

  // `value` is not an array.
  NodePtr Constant(const Value& value, Span span, bool weak = true);
  NodePtr Null(Lane lane, Span span);

  // A node that reads a slot, which holds `value` in this run.
  NodePtr Slot(Input input, const Value& value, Span span, bool weak);
  // Finishes a kInput or a kResource. In a program only parameters are marked `given`, since
  // everything else may change while it runs.
  NodePtr Given(Node node, bool parameter = false);
  // Replaces a `given` node by its value, as a constant that the plan then depends on. Returns any
  // other node unchanged.
  NodePtr Pinned(const NodePtr& node);
  NodePtr Apply(Kernel kernel, Lane lane, std::vector<NodePtr> args, Span span,
                bool fallible = false);

  // Implicit conversions.
  NodePtr As(const NodePtr& node, Lane lane);
  NodePtr Expect(const NodePtr& node, Lane lane);
  NodePtr Integer(const NodePtr& node);
  NodePtr Number(const NodePtr& node);
  // Converts all the nodes to their common lane, and returns that lane.
  Lane Unify(std::vector<NodePtr>& nodes, Span span);
  Lane UnifyAsFloats(std::vector<NodePtr>& nodes, Span span);

  NodePtr Cast(const NodePtr& node, ScalarType scalar, Span span);
  // Converts a value for storing in the field that `target` names.
  NodePtr Storable(const NodePtr& node, ScalarType scalar, const std::string& target);
  // The same for a variable, which may be null.
  NodePtr Assignable(const NodePtr& node, ScalarType scalar, const std::string& target);

  NodePtr Arithmetic(Kernel kernel, NodePtr a, NodePtr b, Span span);
  NodePtr Bitwise(Kernel kernel, const NodePtr& a, const NodePtr& b, Span span);
  NodePtr Compare(std::string_view op, NodePtr a, NodePtr b, Span span);
  // The lane in which two values are compared.
  Lane ComparedAs(const NodePtr& a, const NodePtr& b, Span span);
  NodePtr Not(const NodePtr& node, Span span);
  NodePtr Junction(Node::Op op, std::vector<NodePtr> terms, Span span);
  NodePtr Case(const std::vector<NodePtr>& conditions, std::vector<NodePtr> values, Span span);
  NodePtr Coalesce(std::vector<NodePtr> values, Span span);

  static std::string Describe(const Node& node);

 private:
  bool SpellsEntity(const NodePtr& node);
  Lane Common(const std::vector<NodePtr>& nodes, Span span);
  NodePtr DateArithmetic(Kernel kernel, const NodePtr& a, const NodePtr& b, Span span);
  NodePtr Narrow(const NodePtr& node);
  NodePtr Convert(Kernel kernel, const NodePtr& node, ScalarType scalar, Span span,
                  std::string label);
  NodePtr Selecting(Node::Op op, std::vector<NodePtr> args, const std::vector<NodePtr>& values,
                    Span span);

  Source source_;
  InputCollector& inputs_;
  bool pins_all_;
  Semantics semantics_;
  std::uint64_t place_ = 0;
  std::optional<Span> call_;
  std::size_t nodes_ = 0;
  std::size_t spent_ = 0;
  std::size_t constant_bytes_ = 0;
  MemoryCharge memory_;
};

}  // namespace orrery::internal
