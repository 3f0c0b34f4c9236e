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
  // Sets the unit that owns the next registers.
  void set_unit(Unit& unit) { unit_ = &unit; }

  // Registers are numbered consecutively.
  Reg NewRegister(Lane lane);
  Reg NewRegister(Lane lane, Unit& unit);
  Reg Constant(Lane lane, const Value& value);
  Reg Input(std::uint32_t slot, Lane lane);
  // The component's place in the PageCache.
  std::uint32_t PlaceOf(ComponentId component);

  // Stores `detail` for as long as the program lives.
  template <class T>
  T* Keep(T detail) {
    Count(sizeof(T) + 64);
    auto kept = std::make_shared<T>(std::move(detail));
    program_.details.push_back(kept);
    return kept.get();
  }

  Label NewLabel();
  void Place(Label label);
  // Link will set `position` to the label's instruction index.
  void Export(Label label, std::uint32_t& position) { exports_.emplace_back(label, &position); }

  void Emit(const Instruction& instruction);
  void Emit(const Instruction& jump, Label target);
  void Move(Reg to, Reg from);
  // How many instructions the hot path has so far.
  std::uint32_t size() const { return static_cast<std::uint32_t>(sections_[0].code.size()); }

  std::span<const Instruction> Since(std::uint32_t size) const {
    return std::span(sections_[0].code).subspan(size);
  }

  // Emits out-of-line code, so that the hot path needs no jump over it. Calls must not nest.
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
