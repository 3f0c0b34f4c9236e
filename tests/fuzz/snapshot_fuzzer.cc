// Loads any bytes. Few would get past a checksum, so they are also taken for the inside of a
// snapshot. What loads must be a sound world, which saves, loads and ticks.

#include <sstream>

#include "harness.h"
#include "orrery/internal/encoding.h"
#include "orrery/internal/memory.h"
#include "snapshot/blocks.h"

namespace {

using orrery::OrThrow;
using orrery::World;
namespace internal = orrery::internal;
namespace test = orrery::test;

constexpr std::string_view kScript = "CREATE ";

std::string Saved(const World& world) {
  std::ostringstream out;
  OrThrow(world.Save(out));
  return out.str();
}

// Seeds are scripts, so that people can read them.
std::string InsideOf(const std::string& script) {
  const internal::IgnoreMemoryLimit unlimited;
  World world({.threads = 1});
  OrThrow(world.Execute(test::kSmallWorld));
  world.Execute(script, {}, orrery::Stop::After(test::kFuzzDeadline)).IgnoreError();
  std::istringstream in(Saved(world));
  const auto read = [&](std::span<char> buffer) { return internal::ReadFrom(in, buffer); };
  return std::string(internal::BlockReader(read).Next());
}

void Try(const std::string& bytes) {
  std::istringstream in(bytes);
  absl::StatusOr<World> world = World::Load(in, 1);
  test::CheckError(world.status());
  if (!world.ok()) return;
  test::CheckWorld(*world);
  {
    const internal::IgnoreMemoryLimit unlimited;
    std::istringstream again(Saved(*world));
    test::Require(OrThrow(World::Load(again, 1)).Hash() == world->Hash(),
                  "it changed by being saved");
  }
  const orrery::Stop stop = orrery::Stop::After(test::kFuzzDeadline);
  test::CheckError(world->Tick(1, stop));
  for (const char* script :
       {"SELECT *", "SPAWN 3; REQUIRE false", "DESTROY ALL; SPAWN 3; SHRINK", "RESET"}) {
    test::CheckError(world->Execute(script, {}, stop).status());
    test::CheckWorld(*world);
  }
}

}  // namespace

extern "C" [[gnu::weak]] std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size,
                                                      std::size_t most);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned /*seed*/) {
  if (const std::string text(data, data + size); text.starts_with(kScript)) {
    size = InsideOf(text).copy(reinterpret_cast<char*>(data), most);
  }
  return LLVMFuzzerMutate(data, size, most);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  orrery::SetMemoryLimit(test::kFuzzMemory);
  std::string inside(data, data + size);
  Try(inside);
  if (inside.starts_with(kScript)) inside = InsideOf(inside);
  for (std::uint32_t version = 1; version <= internal::kFormatVersion; ++version) {
    std::string whole;
    const auto append = [&](std::string_view bytes, double /*done*/) { whole += bytes; };
    internal::BlockWriter blocks(append, version);
    std::string rest = inside;
    blocks.Write(rest, 0);
    blocks.Finish(rest);
    Try(whole);
  }
  return 0;
}
