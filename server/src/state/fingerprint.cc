#include "state/fingerprint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "orrery/internal/failure.h"

namespace orrery::server {
namespace {

class Chain {
 public:
  void Add(const void* data, std::size_t bytes) {
    hash_ = XXH3_64bits_withSeed(data, bytes, hash_);
  }
  void Add(std::string_view text) { Add(text.data(), text.size()); }
  void Add(const Parameters& values) {
    for (const auto& [name, value] : values) {
      Add(name);
      Add(value.ToString());
    }
  }
  void Add(const internal::ComponentKey& key) {
    Add(internal::Cat(static_cast<std::uint32_t>(key.id), key.name));
  }

  std::uint64_t hash() const { return hash_; }

 private:
  std::uint64_t hash_ = 0;
};

}  // namespace

std::uint64_t Fingerprint(const internal::Program& program) {
  Chain chain;
  for (const internal::Step& step : program.steps) {
    // A client declares a kind's components only until it has seen the kind.
    if (step.op == internal::Op::kRegister && program.steps.size() > 1) continue;
    const std::size_t shape[] = {static_cast<std::size_t>(step.op), step.rows};
    chain.Add(shape, sizeof(shape));
    chain.Add(step.entities.data(), step.entities.size() * sizeof(Entity));
    chain.Add(step.text);
    chain.Add(step.parameters);
    for (const Value& argument : step.arguments) chain.Add(argument.ToString());
    for (const internal::ComponentKey& key : step.removed) chain.Add(key);
    for (const internal::StepValues& values : step.values) {
      chain.Add(values.key);
      if (const auto* fields = std::get_if<internal::StepValues::Fields>(&values.data))
        chain.Add(*fields);
      if (const auto* columns = std::get_if<std::vector<Column>>(&values.data)) {
        for (const Column& column : *columns) {
          chain.Add(column.name);
          chain.Add(column.data);
          chain.Add(column.ends.data(), column.ends.size() * sizeof(std::uint64_t));
        }
      }
    }
  }
  return chain.hash();
}

std::uint64_t Fingerprint(std::string_view text, const Parameters& parameters) {
  Chain chain;
  chain.Add(text);
  chain.Add(parameters);
  return chain.hash();
}

}  // namespace orrery::server
