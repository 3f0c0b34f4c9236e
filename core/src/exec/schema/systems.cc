#include "exec/schema/systems.h"

#include <algorithm>

#include "exec/schema/captures.h"
#include "exec/schema/routines.h"
#include "exec/script.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "storage/write/emission.h"
#include "storage/write/schema/schema_changes.h"
#include "syntax/parser.h"

namespace orrery::internal {
namespace {

using Systems = std::vector<StoredSystem>;

Systems::iterator FindSystem(Systems& systems, const std::string& name) {
  return std::ranges::find_if(systems,
                              [&](const StoredSystem& system) { return system.info.name == name; });
}

[[noreturn]] void RefuseUnknown(const ast::Name& name, const Systems& systems,
                                const Source& source) {
  std::vector<std::string_view> names;
  for (const StoredSystem& system : systems) names.push_back(system.info.name);
  source.Fail(name.span, Reason::kSystemNotFound, "no statement system named ", Excerpt(name.text),
              Suggest(name.text, names));
}

std::uint64_t TicksBetween(const ast::Expr& every, const DefinitionContext& context) {
  const std::int64_t ticks = NumberSetting(every, "the number of ticks", context);
  if (ticks < 1)
    context.environment.source.Fail(every.span, Reason::kInvalidValue,
                                    "EVERY takes 1 or more ticks, not ", ticks);
  return ticks;
}

void Move(Systems& systems, Systems::iterator moving, const ast::Timing& timing,
          const DefinitionContext& context) {
  const ast::Name& name = *timing.neighbour;
  const Source& source = context.environment.source;
  if (name.text == moving->info.name)
    source.Fail(name.span, Reason::kInvalidStatement, "a system can't be placed beside itself");
  StoredSystem system = std::move(*moving);
  systems.erase(moving);
  auto place = FindSystem(systems, name.text);
  if (place != systems.end()) {
    system.rank = place->rank;
    place += timing.after ? 1 : 0;
  } else {
    const auto native = std::ranges::find(context.native_systems, name.text, &NativeSystem::name);
    if (native == context.native_systems.end()) RefuseUnknown(name, systems, source);
    system.rank = native->place + (timing.after ? 1 : 0);
    place = std::ranges::upper_bound(systems, native->place, {}, &StoredSystem::rank);
  }
  systems.insert(place, std::move(system));
}

void SetTiming(Systems& systems, Systems::iterator system, const ast::Timing& timing,
               const DefinitionContext& context) {
  SystemOptions& options = system->info.options;
  if (timing.every != nullptr) options.every = TicksBetween(*timing.every, context);
  options.on_error = timing.on_error.value_or(options.on_error);
  if (timing.enabled == true && !options.enabled)
    StartReadingEvents(context.transaction.state(), *system);
  options.enabled = timing.enabled.value_or(options.enabled);
  if (timing.neighbour.has_value()) Move(systems, system, timing, context);
}

}  // namespace

std::vector<PlanWarning> CreateSystem(const ast::CreateSystem& create,
                                      const DefinitionContext& context) {
  const Source& source = context.environment.source;
  const std::string& name = create.name.text;
  source.At(create.name.span, [&] { CheckName("system", name); });
  StoredSystem system{{name, WithVariables(create.body, create.parameters, context),
                       Captured(create.parameters, context)}};
  system.script = PreparedScript::Stored(ParseSystem(system.info.statements));
  std::vector<PlanWarning> warnings = Checked("system " + name, context, [&] {
    return TryBinding(system.script->syntax(), context.transaction.state(), system.info.parameters);
  });

  const auto& natives = context.native_systems;
  Systems& systems = MutableSystems(context.transaction);
  auto found = FindSystem(systems, name);
  if (std::ranges::count(natives, name, &NativeSystem::name) > 0)
    source.Fail(create.name.span, Reason::kAlreadyExists, "there is already a C++ system named ",
                name);
  if (found != systems.end() && !create.replace) {
    source.Fail(create.name.span, Reason::kAlreadyExists, "there is already a system named ", name,
                "; use CREATE OR REPLACE SYSTEM");
  }
  if (found == systems.end()) {
    if (systems.size() + natives.size() >= kMaxSystems)
      Fail(Reason::kLimitExceeded, "a world can have at most ", kMaxSystems, " systems");
    found = systems.insert(found, StoredSystem());
    found->place = found->rank = TakeSystemPlace(context.transaction.progress());
    StartReadingEvents(context.transaction.state(), *found);
  }
  if (!found->info.options.enabled) StartReadingEvents(context.transaction.state(), *found);
  found->info = std::move(system.info);
  found->script = std::move(system.script);
  SetTiming(systems, found, create.timing, context);
  return warnings;
}

void AlterSystem(const ast::AlterSystem& alter, const DefinitionContext& context) {
  Systems& systems = MutableSystems(context.transaction);
  const auto found = FindSystem(systems, alter.name.text);
  if (found == systems.end()) RefuseUnknown(alter.name, systems, context.environment.source);
  SetTiming(systems, found, alter.timing, context);
}

void DropSystem(const ast::Drop& drop, const DefinitionContext& context) {
  Systems& systems = MutableSystems(context.transaction);
  if (const auto found = FindSystem(systems, drop.name.text); found != systems.end()) {
    systems.erase(found);
  } else if (!drop.if_exists) {
    RefuseUnknown(drop.name, systems, context.environment.source);
  }
}

}  // namespace orrery::internal
