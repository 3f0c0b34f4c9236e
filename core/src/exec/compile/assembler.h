#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"

#include "exec/machine/program.h"
#include "orrery/internal/memory.h"

namespace orrery::internal::vm {

// Puts a Program together: its registers, its instructions and the jumps between them.
class Assembler {
 public:
  enum class Label : std::uint32_t {};

  explicit Assembler(Program& program);

  Program& program() const { return program_; }
  std::size_t bytes() const { return bytes_; }

  // The statement that the next instructions belong to.
  const Site& site() const { return program_.sites[site_]; }
  std::uint32_t site_number() const { return site_; }
  void set_site(Site site);
  // The one that gets the next registers.
  void set_unit(Unit& unit) { unit_ = &unit; }

  // Each has the number after that of the one before.
  Reg NewRegister(Lane lane);
  Reg NewRegister(Lane lane, Unit& unit);
  Reg Constant(Lane lane, const Value& value);
  Reg Input(std::uint32_t slot, Lane lane);
  // A component's, in the PageCache.
  std::uint32_t PlaceOf(ComponentId component);

  // It lasts as long as the program.
  template <class T>
  T* Keep(T detail) {
    Count(sizeof(T) + 64);
    auto kept = std::make_shared<T>(std::move(detail));
    program_.details.push_back(kept);
    return kept.get();
  }

  Label NewLabel();
  void Place(Label label);
  // Link sets the variable to where the label is.
  void Export(Label label, std::uint32_t& position) { exports_.emplace_back(label, &position); }

  void Emit(const Instruction& instruction);
  void Emit(const Instruction& jump, Label target);
  void Move(Reg to, Reg from);
  // How many instructions there are so far, on the usual path.
  std::uint32_t size() const { return static_cast<std::uint32_t>(sections_[0].code.size()); }

  std::span<const Instruction> Since(std::uint32_t size) const {
    return std::span(sections_[0].code).subspan(size);
  }

  // What `emit` adds lies apart, so that the usual path needs no jump over it. It doesn't nest.
  void Aside(absl::FunctionRef<void()> emit);

  void Link();

 private:
  struct Section {
    std::vector<Instruction> code;
    std::vector<std::uint32_t> sites;
  };
  struct Position {
    std::size_t section = 0;
    std::uint32_t at = 0;
  };

  Position Here() const {
    return {section_, static_cast<std::uint32_t>(sections_[section_].code.size())};
  }
  Reg NewSharedRegister(Lane lane);
  void Count(std::size_t bytes);

  Program& program_;
  Unit* unit_ = nullptr;
  std::uint32_t site_ = 0;
  Section sections_[2];
  std::size_t section_ = 0;
  std::vector<Position> labels_;
  std::vector<std::pair<Position, Label>> jumps_;
  std::vector<std::pair<Label, std::uint32_t*>> exports_;
  absl::flat_hash_map<std::pair<Lane, std::uint64_t>, Reg> constants_;
  absl::flat_hash_map<ComponentId, std::uint32_t> places_;
  std::size_t bytes_ = 0;
  MemoryCharge memory_;
};

}  // namespace orrery::internal::vm
