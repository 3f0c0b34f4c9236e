#include "exec/statement.h"

#include <algorithm>
#include <set>

#include "eval/transfer.h"
#include "exec/query/select.h"
#include "exec/query/windows.h"
#include "exec/write/writes.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "storage/write/schema/schema_changes.h"

namespace orrery::internal {
namespace {

void Require(const BoundRequire& require, const Environment& environment) {
  Evaluator evaluator(environment);
  for (Piece& piece : FindPieces(require.cover, evaluator)) {
    Narrow(piece, require.cover.where, evaluator);
    if (piece.count() == 0) continue;
    const Slice culprit = piece.SliceAt(0, 1);
    const Value message =
        require.message == nullptr
            ? Value()
            : ValueOf(Lane::kString, evaluator.Evaluate(*require.message, culprit), 0);
    const std::string words = message.is_null() ? "this requirement doesn't hold"
                                                : Excerpt(*message.If<std::string>(), 1000);
    const absl::Status error = Catch([&] {
      evaluator.Fail({.span = require.condition}, culprit, 0, Reason::kRequireFailed, words);
    });
    Throw(environment.for_player() ? MadePublic(error, words) : error);
  }
}

template <class Body>
std::uint64_t Write(const Body& body, const WriteContext& context) {
  if constexpr (requires { body.cover; }) ComputeWindows(body.cover, context.environment);
  return Run(body, context);
}

Discriminant DiscriminantOf(const Target& target, const Environment& environment) {
  const Value value = Evaluator(environment).EvaluateOnce(*target.discriminant);
  return environment.source.At(target.discriminant->span, [&] {
    return ConvertValue({ScalarType::kU32}, value, "a discriminant").As<Discriminant>();
  });
}

// Runs a statement that may write isotopes that the world doesn't have yet. The new types are kept
// only if the statement touches an entity.
template <class Body>
std::uint64_t WriteAdding(const Body& body, std::vector<Target> Body::*targets,
                          const WriteContext& context) {
  const auto unborn = [](const Target& target) {
    return target.unborn.has_value() || target.discriminant != nullptr;
  };
  if (std::none_of((body.*targets).begin(), (body.*targets).end(), unborn))
    return Write<Body>(body, context);
  const std::size_t types_before = context.transaction.state().catalog->size();
  Body born = body;
  for (Target& target : born.*targets) {
    if (target.discriminant != nullptr) target.unborn = DiscriminantOf(target, context.environment);
    if (target.unborn.has_value())
      target.component = AddIsotope(context.transaction, target.component, *target.unborn).id;
  }
  const std::uint64_t touched = Write<Body>(born, context);
  if (touched == 0) context.transaction.ForgetIsotopes(types_before);
  return touched;
}

std::uint64_t Write(const BoundSpawn& spawn, const WriteContext& context) {
  return WriteAdding(spawn, &BoundSpawn::components, context);
}

std::uint64_t Write(const BoundExchange& exchange, const WriteContext& context) {
  if (exchange.removed_isotopes.empty())
    return WriteAdding(exchange, &BoundExchange::added, context);
  const Catalog& catalog = *context.environment.state.catalog;
  std::set<ComponentId> removed(exchange.removed.begin(), exchange.removed.end());
  BoundExchange known = exchange;
  for (const Target& target : exchange.removed_isotopes) {
    if (target.discriminant == nullptr) {
      for (const ComponentId id : catalog.Expand(catalog[target.component])) removed.insert(id);
    } else if (const ComponentType* type = catalog.FindIsotope(
                   target.component, DiscriminantOf(target, context.environment))) {
      removed.insert(type->id);
    }
  }
  if (removed.empty()) return 0;
  known.removed.assign(removed.begin(), removed.end());
  for (const ComponentId id : removed) {
    known.cover.predicate.Require(&catalog[id]);
    if (id != *removed.begin()) known.cover.predicate.Push(FilterOp::kOr);
  }
  return Write<BoundExchange>(known, context);
}

}  // namespace

std::uint64_t RunStatement(const BoundStatement& statement, Environment& environment,
                           Transaction* transaction, bool ends_commit,
                           std::vector<Entity>* spawned) {
  RunSubqueries(statement, environment);
  return std::visit(
      [&]<class Body>(const Body& body) -> std::uint64_t {
        if constexpr (std::is_same_v<Body, BoundRequire>) {
          Require(body, environment);
        } else if constexpr (!std::is_same_v<Body, BoundSelect> &&
                             !std::is_same_v<Body, BoundAssignments>) {
          return Write(body, {environment, *transaction, ends_commit, spawned});
        }
        return 0;
      },
      statement.body);
}

}  // namespace orrery::internal
