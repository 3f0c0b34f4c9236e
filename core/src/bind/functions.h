#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "bind/bound.h"
#include "bind/typing.h"

namespace orrery::internal {

// A function of scalars. Given components or arrays, it applies to each element.
struct Function {
  struct Site {
    Typing& typing;
    const Function& function;
    Span span;
    std::uint32_t place;    // Its number among the statement's random calls.
    std::uint32_t element;  // Which element of a component or an array.
  };

  static constexpr std::size_t kAny = 1000;

  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  NodePtr (*bind)(const Site& site, std::vector<NodePtr> args);
  Kernel kernel = nullptr;
  // For a string function or a distribution: the result's type, then each argument's. s: string,
  // i: integer, f: f64, b: bool.
  std::string_view types = {};
};

std::span<const Function> Functions();
std::span<const std::pair<std::string_view, Aggregate::Kind>> Aggregates();
// Looks up a window function that is not an aggregate.
std::optional<Window::Function> WindowNamed(std::string_view name);

}  // namespace orrery::internal
