#include "exec/compile/assembler.h"

#include "eval/transfer.h"
#include "exec/machine/steps.h"
#include "orrery/internal/interrupt.h"

namespace orrery::internal::vm {

Assembler::Assembler(Program& program) : program_(program) { NewSharedRegister(Lane::kNull); }

void Assembler::Count(std::size_t bytes) {
  constexpr std::size_t kMostBytes = 256 << 20;
  Spend(64);
  memory_.Gather(bytes);
  if ((bytes_ += bytes) > kMostBytes)
    Fail(Reason::kLimitExceeded, "this is too large once it is compiled, with all that it calls");
}

void Assembler::set_site(Site site) {
  Count(sizeof(Site) + site.agent_name.size());
  site_ = static_cast<std::uint32_t>(program_.sites.size());
  program_.sites.push_back(std::move(site));
}

Reg Assembler::NewSharedRegister(Lane lane) {
  Count(3 * sizeof(Register));
  program_.lanes.push_back(lane);
  program_.initial.emplace_back();
  return static_cast<Reg>(program_.lanes.size() - 1);
}

Reg Assembler::NewRegister(Lane lane) { return NewRegister(lane, *unit_); }
Reg Assembler::NewRegister(Lane lane, Unit& unit) {
  return unit.locals.emplace_back(NewSharedRegister(lane));
}

Reg Assembler::Constant(Lane lane, const Value& value) {
  if (value.is_null()) return kNothing;
  BufferPool pool;
  Register held;
  WithLane(lane, [&]<class T>() {
    const T one = *Repeat(lane, value, 1, pool).as<T>();
    if constexpr (std::is_same_v<T, std::string_view>) {
      Count(one.size());
      held.Set(Keep(std::string(one)));
    } else {
      held.Set(one);
    }
  });
  Reg& known = constants_[{lane, held.bits}];
  if (known == kNothing) {
    known = NewSharedRegister(lane);
    program_.initial[known] = held;
  }
  return known;
}

Reg Assembler::Input(std::uint32_t slot, Lane lane) {
  if (slot >= program_.inputs.size()) program_.inputs.resize(slot + 1);
  for (const Reg known : program_.inputs[slot]) {
    if (program_.lanes[known] == lane) return known;
  }
  return program_.inputs[slot].emplace_back(NewSharedRegister(lane));
}

std::uint32_t Assembler::PlaceOf(ComponentId component) {
  constexpr std::size_t kBytesOfPlace = 1024;
  const auto [place, fresh] = places_.try_emplace(component, program_.paged.size());
  if (fresh) {
    Count(kBytesOfPlace);
    program_.paged.push_back(component);
  }
  return place->second;
}

Assembler::Label Assembler::NewLabel() {
  labels_.emplace_back();
  return static_cast<Label>(labels_.size() - 1);
}

void Assembler::Place(Label label) { labels_[static_cast<std::size_t>(label)] = Here(); }

void Assembler::Emit(const Instruction& instruction) {
  constexpr std::size_t kLongestChain = 64;
  Section& section = sections_[section_];
  if (instruction.step != steps::Yield && section.code.size() % kLongestChain == kLongestChain - 1)
    Emit({steps::Yield});
  Count(2 * sizeof(Instruction));
  section.code.push_back(instruction);
  section.sites.push_back(site_);
}

void Assembler::Emit(const Instruction& jump, Label target) {
  Emit(jump);
  jumps_.push_back({{section_, Here().at - 1}, target});
}

void Assembler::Move(Reg to, Reg from) {
  if (to != from) Emit({steps::ForMove(program_.lanes[to]), to, from});
}

void Assembler::Aside(absl::FunctionRef<void()> emit) {
  section_ = 1;
  emit();
  section_ = 0;
}

void Assembler::Link() {
  const auto absolute = [&](Position position) {
    return position.at + (position.section == 0 ? 0 : size());
  };
  const auto find = [&](Label label) { return absolute(labels_[static_cast<std::size_t>(label)]); };
  for (const Section& section : sections_) {
    program_.code.insert(program_.code.end(), section.code.begin(), section.code.end());
    program_.site_of.insert(program_.site_of.end(), section.sites.begin(), section.sites.end());
  }
  for (const auto& [from, label] : jumps_)
    program_.code[absolute(from)].c = static_cast<std::int32_t>(find(label) - absolute(from));
  for (const auto& [label, position] : exports_) *position = find(label);
}

}  // namespace orrery::internal::vm
