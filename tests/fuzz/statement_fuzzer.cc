// Parses, binds and runs any text. A script that fails must leave no trace.

#include "harness.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using orrery::OrThrow;
  namespace test = orrery::test;
  static const orrery::View start = [] {
    orrery::SetMemoryLimit(test::kFuzzMemory);
    orrery::World world({.threads = 1});
    OrThrow(world.Execute(test::kSmallWorld));
    OrThrow(world.Tick(0.5));
    return OrThrow(world.View());
  }();
  static const std::uint64_t hash = start.Hash();
  static const std::vector<orrery::Entity> order = OrThrow(start.Entities());
  static const orrery::Parameters parameters = {
      {"n", 2}, {"s", "a%"}, {"l", orrery::Value::Array{1, 2.5}}};

  orrery::World world = start.Fork();
  const auto results = world.Execute({reinterpret_cast<const char*>(data), size}, parameters,
                                     orrery::Stop::After(test::kFuzzDeadline));
  test::CheckError(results.status());
  if (results.ok()) {
    for (const orrery::StatementResult& result : *results) {
      if (!result.rows.empty()) result.rows.Row(result.rows.size() - 1);
    }
    test::CheckError(world.Tick(1, orrery::Stop::After(test::kFuzzDeadline)));
  } else {
    test::Require(world.Hash() == hash && OrThrow(world.Entities()) == order,
                  "a failed script left a trace");
  }
  test::CheckWorld(world);
  test::Require(start.Hash() == hash, "a view changed");
  return 0;
}
