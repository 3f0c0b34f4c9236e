#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "bind/binder.h"
#include "exec/compile/compiler.h"
#include "exec/compile/write_compiler.h"

namespace orrery::internal::vm {

// What the units of one program share while they are compiled.
struct Compilation {
  // The procedure's unit. A new unit is queued in `waiting`.
  Unit& UnitOf(const Routine& procedure, Binder& binder);

  const State& state;
  InputCollector& inputs;
  Assembler& assembler;
  bool pins_all;
  std::map<const Routine*, Unit*> units = {};
  std::deque<const Routine*> waiting = {};
  std::size_t node_bytes = 0;
};

// Binds and compiles the statements of a procedure, or one statement of a script.
class UnitCompiler final : Variables {
 public:
  UnitCompiler(Compilation& compilation, Unit& unit, Binder::Options options, Warnings& warnings);

  void Procedure(const Routine& procedure);
  void OfScript(const ast::Statement& statement, const ScriptVariables& variables);
  // Emits a call of the procedure, whose arguments are the program's shared variables.
  void CallFromOutside(const Routine& procedure);

 private:
  using Label = Assembler::Label;

  struct Loop {
    Label next;
    Label end;
  };

  // The innermost FOR EACH.
  struct Visit {
    Reg first = kNothing;  // The first register of its variable.
    std::string variable = {};
    std::string entity = {};  // How a statement names the entity being visited.
  };

  const Variable& Find(const std::string& name) override;
  std::uint32_t NewRegister(Lane lane) override { return assembler_.NewRegister(lane); }
  Variable& Declare(const std::string& name, VariableType type);

  void Block(const ast::Block& block);
  void Statement(const ast::Statement& statement);
  // Makes a statement the current one for binding and compiling. It is called again after each of
  // the statement's blocks.
  void Enter(Span span, std::uint64_t place);
  // Plans the statement that was just bound, and emits the fetches of its inputs.
  const BoundStatement& Begin(BoundStatement bound);
  std::vector<Reg> Begin(Binder::Values values);
  void Branch(const ast::ExprPtr& condition, bool when, Label target);
  // Emits the body of a loop. Each round has its own random key.
  steps::Loop* LoopBody(const ast::Block& body, Loop labels);

  void Body(const ast::Let& let);
  void Body(const ast::If& choice);
  void Body(const ast::Repeat& repeat);
  void Body(const ast::ForEach& each);
  void ForEachEvent(const ast::ForEach& each);
  void Body(ast::Jump jump);
  void Body(const ast::Call& call);
  void EmitCall(const Routine& procedure, std::vector<Reg> arguments);
  // Adds the registers of each variable that the block assigns, and that was declared before the
  // block.
  void AddAssigned(const ast::Block& block, std::vector<Reg>& registers);

  // In unit_statements.cc.
  void Body(const ast::Select& /*select*/) { GiveRows(); }
  // Emits the output of a SELECT, or of the query that a CALL names.
  void GiveRows();
  void Body(const ast::Require& require);
  void Body(const ast::Update& update);
  void Body(const ast::Add& add) { Exchange(add.coverage); }
  void Body(const ast::Remove& remove) { Exchange(remove.coverage); }
  void Body(const ast::Destroy& destroy) { Exchange(destroy.coverage); }
  void Body(const ast::Spawn& spawn) { Spawn(spawn, kNothing); }
  void Body(const ast::Emit& emit);
  void Body(const ast::Rearrange& rearrange);
  void Exchange(const ast::Coverage& coverage);
  void Spawn(const ast::Spawn& spawn, Reg to);
  void WarnIfItCoversAll(const Cover& cover);
  // Whether the statement is the whole program, and so runs once.
  bool alone() const { return script_ != nullptr && depth_ == 0; }

  Compilation& compilation_;
  Assembler& assembler_;
  const Catalog& catalog_;
  Unit& unit_;
  Warnings& warnings_;
  Binder binder_;
  SelectCompiler selects_;
  ValueCompiler& values_;
  WriteCompiler writes_;

  // The latest variable of each name. The parser has checked the scopes.
  std::map<std::string, Variable> variables_;
  const ScriptVariables* script_ = nullptr;  // Null in a procedure.
  const ast::Statement* statement_ = nullptr;
  std::uint64_t statements_ = 0;
  std::uint64_t place_ = 0;
  std::size_t depth_ = 0;
  Site site_;
  std::vector<Loop> loops_;
  Visit visit_;
};

}  // namespace orrery::internal::vm
