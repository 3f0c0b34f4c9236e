#include "exec/compile/compiler.h"

#include "exec/compile/unit_compiler.h"

namespace orrery::internal::vm {
namespace {

void CompileProcedure(const Routine& procedure, Compilation& compilation, Warnings& warnings) {
  const Binder::Options options{.parameters = procedure.info.parameters, .fixed_parameters = true};
  UnitCompiler(compilation, *compilation.units.at(&procedure), options, warnings)
      .Procedure(procedure);
}

// `first` compiles the program's own unit, and perhaps more.
Plan Assemble(Environment& environment, const Binder::Options& options, bool callees,
              absl::FunctionRef<void(UnitCompiler&, Compilation&, Warnings&)> first) {
  const Source source = environment.source;
  return PinningIfNeeded(options, [&](const Binder::Options& how) {
    const auto program = std::make_shared<Program>();
    Assembler assembler(*program);
    InputCollector inputs(environment, true);
    Compilation compilation{environment.state, inputs, assembler, how.pins_all};
    Unit& unit = program->units.emplace_back(Unit{"", source});
    unit.key = assembler.NewRegister(Lane::kUInt, unit);
    Warnings warnings;
    UnitCompiler compiler(compilation, unit, how, warnings);
    first(compiler, compilation, warnings);
    for (; callees && !compilation.waiting.empty(); compilation.waiting.pop_front()) {
      const Routine& procedure = *compilation.waiting.front();
      Warnings given_when_created;
      const absl::Status status =
          CatchUnlessStopped([&] { CompileProcedure(procedure, compilation, given_when_created); });
      if (!status.ok())
        Throw(Reword(status, Cat("in procedure ", procedure.info.name, ", ", status.message())));
    }
    if (callees) assembler.Link();
    return Plan{{},
                std::move(inputs).Finish(),
                environment.state.catalog->version(),
                sizeof(Plan) + assembler.bytes() + compilation.node_bytes,
                warnings.list(),
                program};
  });
}

}  // namespace

Plan Compile(const ast::Statement& statement, const ScriptVariables& variables,
             Environment& environment, const Binder::Options& options, bool callees) {
  return Assemble(environment, options, callees,
                  [&](UnitCompiler& compiler, Compilation&, Warnings&) {
                    compiler.OfScript(statement, variables);
                  });
}

Plan CompileCall(const Routine& procedure, Environment& environment) {
  const Parameters none;
  return Assemble(environment, {none}, true, [&](UnitCompiler& compiler, Compilation&, Warnings&) {
    compiler.CallFromOutside(procedure);
  });
}

std::vector<PlanWarning> TryProcedure(const Routine& procedure, const State& state) {
  const Parameters none;
  CallClock clock;
  Environment environment{state, Source(""), 1, 0};
  environment.clock = &clock;
  return Assemble(environment, {none}, false,
                  [&](UnitCompiler& compiler, Compilation& compilation, Warnings& warnings) {
                    compiler.CallFromOutside(procedure);
                    CompileProcedure(procedure, compilation, warnings);
                  })
      .warnings;
}

}  // namespace orrery::internal::vm
