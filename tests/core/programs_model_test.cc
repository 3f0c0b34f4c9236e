// Random programs do what a walk of their tree does on a list of agents.
//
// Each part of a program is made as its text together with a closure that runs it. All that a
// program sees is in the order of A.key, so the model needs no rows.

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <random>

#include "support/rows.h"

namespace orrery::test {
namespace {
namespace walked {

// An integer, a truth, or an entity by its key.
using Number = std::optional<std::int64_t>;

struct Agent {
  std::array<std::int64_t, 3> fields;  // x, y and v.
  Number link = {};
  bool tagged = false;
};
constexpr std::array kFields = {"A.x", "A.y", "A.v"};

struct Town {
  Agent* Find(Number key) { return key && agents.contains(*key) ? &agents.at(*key) : nullptr; }

  std::map<std::int64_t, Agent> agents;
  std::int64_t next_key = 0;
  std::int64_t total = 0;
};

struct Frame {
  Town& town;
  std::map<std::string, Number> variables = {};
  Number row = {};
};

struct Refused {};
enum class Flow { kOn, kContinue, kBreak, kReturn };

template <class Result>
struct Part {
  std::string text;
  std::function<Result(Frame&)> run;
};
using Expression = Part<Number>;
using Statement = Part<Flow>;

Number Strict(Number a, Number b,
              const std::function<std::int64_t(std::int64_t, std::int64_t)>& f) {
  return a && b ? Number(f(*a, *b)) : std::nullopt;
}

std::int64_t Known(Number value) { return value ? *value : throw Refused(); }

Agent& Living(Frame& frame, Number key) {
  Agent* agent = frame.town.Find(key);
  return agent != nullptr ? *agent : throw Refused();
}

std::vector<std::int64_t> Passing(Frame& frame, const Expression& condition) {
  std::vector<std::int64_t> keys;
  const Number around = frame.row;
  for (const auto& [key, agent] : frame.town.agents) {
    frame.row = key;
    if (condition.run(frame) == 1) keys.push_back(key);
  }
  frame.row = around;
  return keys;
}

class Author {
 public:
  explicit Author(unsigned seed) : random_(seed) {}

  // Two of each. A later one may use an earlier, and a procedure itself.
  std::string Routines() {
    std::string text;
    for (const std::string name : {"f", "g"}) {
      scope_ = {{"$n"}, {"$e"}};
      functions_.emplace_back(name, Integer(3));
      text += "CREATE FUNCTION " + name + "($e entity, $n i64) AS " +
              functions_.back().second.text + ";\n";
    }
    for (const std::string name : {"p", "q"}) {
      scope_ = {{}, {"$e"}};
      const auto body = procedures_.emplace_back(name, std::make_shared<Statement>()).second;
      in_procedure_ = true;
      *body = Block(2);
      in_procedure_ = false;
      text += "CREATE PROCEDURE " + name + "($e entity, $n i64) { IF $n <= 0 { RETURN } IF true " +
              body->text + " };\n";
    }
    return text;
  }

  Statement Script() {
    scope_ = {};
    return Sequence({Let(2), Each(3), Any(3)});
  }

 private:
  struct Scope {
    std::vector<std::string> integers;
    std::vector<std::string> entities;
    std::vector<std::string> agents = {};  // Of the loops around, and so alive at first.
    bool in_loop = false;
  };

  int Below(std::size_t count) { return static_cast<int>(random_() % count); }
  template <class T>
  const T& OneOf(const std::vector<T>& all) {
    return all[Below(all.size())];
  }
  static Expression Variable(const std::string& name) {
    return {name, [=](Frame& f) { return f.variables.at(name); }};
  }
  Expression Constant(int below) {
    const int value = Below(below);
    return {std::to_string(value), [=](Frame&) { return Number(value); }};
  }
  static Expression Binary(const Expression& a, const std::string& sign, const Expression& b,
                           std::function<std::int64_t(std::int64_t, std::int64_t)> how) {
    return {"(" + a.text + " " + sign + " " + b.text + ")",
            [=](Frame& f) { return Strict(a.run(f), b.run(f), how); }};
  }
  static Expression Junction(const Expression& a, bool is_or, const Expression& b) {
    return {"(" + a.text + (is_or ? " OR " : " AND ") + b.text + ")", [=](Frame& f) {
              const Number x = a.run(f);
              const Number y = b.run(f);
              return x == is_or || y == is_or ? Number(is_or) : x && y ? x : std::nullopt;
            }};
  }
  static Expression OfRow(int field) {
    return {kFields[field], [=](Frame& f) { return Number(f.town.Find(f.row)->fields[field]); }};
  }
  static Expression Through(const Expression& entity, int field) {
    return {entity.text + "->" + kFields[field], [=](Frame& f) {
              const Agent* agent = f.town.Find(entity.run(f));
              return agent != nullptr ? Number(agent->fields[field]) : std::nullopt;
            }};
  }
  Expression Storable(int depth) {
    const Expression value = Integer(depth);
    if (Below(100) == 0) return Binary(value, "%", {"9", [](Frame&) { return 9; }}, std::modulus());
    return {"wrap(coalesce(" + value.text + ", 4), 9)",
            [=](Frame& f) { return Number((value.run(f).value_or(4) % 9 + 9) % 9); }};
  }

  // A term of a WHERE, of the kinds that searches treat apart.
  Expression Term(int depth) {
    const int field = Below(3);
    const Expression row = OfRow(field);
    const Expression outer = depth > 0 && Below(3) > 0 ? Through(Handle(0), field) : Integer(0);
    const Expression reach = Constant(4);
    const Expression other = Handle(0);
    switch (Below(10)) {
      case 0:
      case 1:
        return Binary(row, "=", outer, std::equal_to());
      case 2:
        return Binary(row, "<", outer, std::less());
      case 3:
        return {"abs(" + row.text + " - " + outer.text + ") <= " + reach.text, [=](Frame& f) {
                  return Strict(row.run(f), outer.run(f),
                                [&](auto a, auto b) { return std::abs(a - b) <= *reach.run(f); });
                }};
      case 4:
      case 5: {
        const bool ring = Below(2) == 0;
        return {"distance([A.x, A.y], [" + other.text + "->A.x, " + other.text + "->A.y]" +
                    (ring ? ", 9" : "") + ") < " + reach.text + ".5",
                [=](Frame& f) -> Number {
                  const Agent* centre = f.town.Find(other.run(f));
                  if (centre == nullptr) return std::nullopt;
                  const auto gap = [&](int axis) {
                    const auto direct =
                        std::abs(f.town.Find(f.row)->fields[axis] - centre->fields[axis]);
                    return ring ? std::min(direct % 9, 9 - direct % 9) : direct;
                  };
                  return std::hypot(gap(0), gap(1)) < *reach.run(f) + 0.5;
                }};
      }
      case 6:
        return Binary({"id", [](Frame& f) { return f.row; }}, "!=", other, std::not_equal_to());
      case 7:
        return Binary({"A.link", [](Frame& f) { return f.town.Find(f.row)->link; }}, "=", other,
                      std::equal_to());
      case 8:
        return {"has(T)", [](Frame& f) { return Number(f.town.Find(f.row)->tagged); }};
      default:
        return Junction(Binary(row, ">=", outer, std::greater_equal()), true,
                        Binary(OfRow(2), "=", reach, std::equal_to()));
    }
  }

  Expression Where(int depth) {
    Expression all = Term(depth);
    for (int more = Below(3); more > 0; --more) all = Junction(all, false, Term(depth));
    return all;
  }

  Expression Handle(int depth) {
    if (depth == 0 && scope_.entities.empty())
      return {"(NULL::entity)", [](Frame&) { return Number(); }};
    if (depth == 0 || (!scope_.entities.empty() && Below(2) == 0))
      return Variable(OneOf(scope_.entities));
    if (Below(4) == 0) {
      const Expression from = Handle(0);
      return {from.text + "->A.link", [=](Frame& f) {
                const Agent* agent = f.town.Find(from.run(f));
                return agent != nullptr ? agent->link : std::nullopt;
              }};
    }
    const Expression where = Where(depth);
    const int field = Below(3);
    return {"(SELECT id WITH A WHERE " + where.text + " ORDER BY " + kFields[field] +
                " DESC, A.key LIMIT 1)",
            [=](Frame& f) {
              Number best;
              for (const std::int64_t key : Passing(f, where)) {
                if (!best || f.town.Find(key)->fields[field] > f.town.Find(best)->fields[field])
                  best = key;
              }
              return best;
            }};
  }

  Expression Aggregate(int depth) {
    const Expression where = Where(depth);
    const int how = Below(4);
    const std::array what = {"count(*)", "sum(A.v)", "min(A.v)", "max(A.v)"};
    return {
        std::string("(SELECT ") + what[how] + " WITH A WHERE " + where.text + ")", [=](Frame& f) {
          Number all = how == 0 ? Number(0) : std::nullopt;
          for (const std::int64_t key : Passing(f, where)) {
            const std::int64_t v = how == 0 ? 1 : f.town.Find(key)->fields[2];
            all = !all ? v : how < 2 ? *all + v : how == 2 ? std::min(*all, v) : std::max(*all, v);
          }
          return all;
        }};
  }

  Expression Integer(int depth) {
    const int kind = Below(depth == 0 ? 4 : 11);
    if (kind == 0) return {"R.total % 9", [](Frame& f) { return Number(f.town.total % 9); }};
    if (kind == 1 && !scope_.integers.empty()) return Variable(OneOf(scope_.integers));
    if (kind == 2 && !scope_.entities.empty()) return Through(Handle(0), Below(3));
    if (kind < 4) return Constant(9);
    if (kind < 7) return Aggregate(depth);
    const Expression a = Integer(depth - 1);
    const Expression b = Integer(depth - 1);
    if (kind == 7) return Binary(a, "+", b, std::plus());
    if (kind == 8) return Binary(a, "&", b, std::bit_and());
    if (kind == 9 && !functions_.empty()) {
      const auto [name, body] = OneOf(functions_);
      const Expression entity = Handle(0);
      return {name + "(" + entity.text + ", " + a.text + ")", [=, body = body](Frame& f) {
                Frame inner{f.town, {{"$e", entity.run(f)}, {"$n", a.run(f)}}};
                return body.run(inner);
              }};
    }
    const Expression test = Condition(depth - 1);
    return {"CASE WHEN " + test.text + " THEN " + a.text + " ELSE " + b.text + " END",
            [=](Frame& f) { return (test.run(f) == 1 ? a : b).run(f); }};
  }

  Expression Condition(int depth) {
    switch (Below(depth == 0 ? 3 : 7)) {
      case 0:
        return Binary(Integer(depth), "<=", Integer(depth), std::less_equal());
      case 1:
        return Binary(Integer(depth), "!=", Integer(0), std::not_equal_to());
      case 2:
        return Alive(Handle(depth));
      case 3: {
        const Expression inner = Condition(depth - 1);
        return {"(NOT " + inner.text + ")",
                [=](Frame& f) { return Strict(inner.run(f), 1, std::bit_xor()); }};
      }
      case 4: {
        const Expression where = Where(depth);
        return {"EXISTS (SELECT * WITH A WHERE " + where.text + ")",
                [=](Frame& f) { return Number(!Passing(f, where).empty()); }};
      }
      default:
        return Junction(Condition(depth - 1), Below(2) == 0, Condition(depth - 1));
    }
  }

  static Expression Alive(const Expression& entity) {
    return {"alive(" + entity.text + ")",
            [=](Frame& f) { return Number(f.town.Find(entity.run(f)) != nullptr); }};
  }

  static Statement Simple(std::string text, const std::function<void(Frame&)>& act) {
    return {std::move(text), [=](Frame& f) { return act(f), Flow::kOn; }};
  }
  static Statement Sequence(const std::vector<Statement>& all) {
    std::string text;
    for (const Statement& one : all) text += one.text + ";\n";
    return {text, [=](Frame& f) {
              Flow flow = Flow::kOn;
              for (auto one = all.begin(); one != all.end() && flow == Flow::kOn; ++one)
                flow = one->run(f);
              return flow;
            }};
  }
  static Statement If(const Expression& test, const Statement& then) {
    return {"IF " + test.text + " { " + then.text + " }",
            [=](Frame& f) { return test.run(f) == 1 ? then.run(f) : Flow::kOn; }};
  }

  Statement Block(int depth) {
    const Scope around = scope_;
    std::vector<Statement> all;
    for (int count = 1 + Below(4); count > 0; --count) all.push_back(Any(depth));
    scope_ = around;
    Statement block = Sequence(all);
    block.text = "{\n" + block.text + "}";
    return block;
  }

  Statement Let(int depth) {
    const bool entity = Below(2) == 0;
    const Expression value = entity ? Handle(depth) : Integer(depth);
    const std::string name =
        (entity ? scope_.entities : scope_.integers).emplace_back("$v" + std::to_string(++names_));
    return Simple("LET " + name + " = " + value.text,
                  [=](Frame& f) { f.variables[name] = value.run(f); });
  }

  Statement Each(int depth) {
    const bool all = scope_.agents.empty() && !in_procedure_;
    const Expression where = all ? Expression{"true", [](Frame&) { return 1; }} : Where(1);
    const std::size_t limit = all ? 1000 : 1 + Below(3);
    const Scope around = scope_;
    const std::string name =
        scope_.agents.emplace_back(scope_.entities.emplace_back("$a" + std::to_string(++names_)));
    scope_.in_loop = true;
    const Statement body = Block(depth - 1);
    scope_ = around;
    return {"FOR EACH " + name + " WITH A WHERE " + where.text + " ORDER BY A.key LIMIT " +
                std::to_string(limit) + " " + body.text,
            [=](Frame& f) {
              std::vector<std::int64_t> keys = Passing(f, where);
              keys.resize(std::min(limit, keys.size()));
              for (const std::int64_t key : keys) {
                f.variables[name] = key;
                const Flow flow = f.town.Find(key) != nullptr ? body.run(f) : Flow::kOn;
                if (flow >= Flow::kBreak) return flow == Flow::kBreak ? Flow::kOn : flow;
              }
              return Flow::kOn;
            }};
  }

  Statement Repeat(int depth) {
    const Expression count = Constant(4);
    const std::optional<Expression> until =
        Below(30) == 0 ? std::optional(Condition(1)) : std::nullopt;
    const bool in_loop = std::exchange(scope_.in_loop, true);
    const Statement body = Block(depth - 1);
    scope_.in_loop = in_loop;
    return {"REPEAT " + count.text + " " + body.text + (until ? " UNTIL " + until->text : ""),
            [=](Frame& f) {
              for (std::int64_t left = *count.run(f); left > 0; --left) {
                const Flow flow = body.run(f);
                if (flow >= Flow::kBreak) return flow == Flow::kBreak ? Flow::kOn : flow;
                if (until && until->run(f) == 1) return Flow::kOn;
              }
              return until ? throw Refused() : Flow::kOn;
            }};
  }

  Statement Call() {
    const auto [name, body] = OneOf(procedures_);
    const Expression entity = Handle(1);
    const Expression depth =
        in_procedure_ ? Binary(Variable("$n"), "-", {"1", [](Frame&) { return 1; }}, std::minus())
                      : Constant(3);
    // The body of one that calls itself would keep itself alive.
    return Simple("CALL " + name + "(" + entity.text + ", " + depth.text + ")",
                  [=, body = body.get()](Frame& f) {
                    Frame inner{f.town, {{"$e", entity.run(f)}, {"$n", depth.run(f)}}};
                    if (inner.variables["$n"] > 0) body->run(inner);
                  });
  }

  Statement WriteOne() {
    const Expression a =
        scope_.agents.empty() || Below(3) == 0 ? Handle(0) : Variable(scope_.agents.back());
    const Expression b = Handle(0);
    const Expression value = Storable(2);
    const int field = Below(3);
    Statement write;
    switch (Below(8)) {
      case 0:
        return Simple("ADD T TO " + a.text, [=](Frame& f) {
          if (Agent* agent = f.town.Find(a.run(f))) agent->tagged = true;
        });
      case 1:
        return Simple("REMOVE T FROM " + a.text, [=](Frame& f) {
          if (Agent* agent = f.town.Find(a.run(f))) agent->tagged = false;
        });
      case 2:
        return If(Binary(value, "=", Constant(9), std::equal_to()),
                  Simple("DESTROY " + a.text,
                         [=](Frame& f) { f.town.agents.erase(a.run(f).value_or(-1)); }));
      case 3:
        write = Simple("UPDATE " + a.text + "->A.link = " + b.text,
                       [=](Frame& f) { Living(f, a.run(f)).link = b.run(f); });
        break;
      case 4:
        write = If(Alive(b), Simple("UPDATE " + a.text + "->A.v -= " + value.text + ", " + b.text +
                                        "->A.v += 3",
                                    [=](Frame& f) {
                                      const std::int64_t amount = Known(value.run(f));
                                      Living(f, a.run(f)).fields[2] -= amount;
                                      Living(f, b.run(f)).fields[2] += 3;
                                    }));
        break;
      default:
        write = Simple("UPDATE " + Through(a, field).text + " = " + value.text,
                       [=](Frame& f) { Living(f, a.run(f)).fields[field] = Known(value.run(f)); });
    }
    return Below(50) == 0 ? write : If(Alive(a), write);
  }

  Statement WriteOthers() {
    const Expression value = Storable(1);
    const Expression where = Where(1);
    const int field = Below(3);
    switch (Below(5)) {
      case 0:
        return If({"R.next < 400", [](Frame& f) { return f.town.next_key < 400; }},
                  Simple("SPAWN A {key: R.next, x: " + value.text +
                             ", y: R.next % 9}; UPDATE R.next += 1",
                         [=](Frame& f) {
                           const Agent born{{Known(value.run(f)), f.town.next_key % 9, 0}};
                           f.town.agents[f.town.next_key++] = born;
                         }));
      case 1:
        return Simple(
            std::string("UPDATE ") + kFields[field] + " = " + value.text + " WHERE " + where.text,
            [=](Frame& f) {
              const Number one = value.run(f);
              for (const std::int64_t key : Passing(f, where))
                f.town.Find(key)->fields[field] = Known(one);
            });
      case 2:
        return Simple("REMOVE T WITH A WHERE " + where.text, [=](Frame& f) {
          for (const std::int64_t key : Passing(f, where)) f.town.Find(key)->tagged = false;
        });
      default:
        return Simple("UPDATE R.total += " + value.text,
                      [=](Frame& f) { f.town.total += Known(value.run(f)); });
    }
  }

  Statement Any(int depth) {
    const int kind = Below(depth == 0 ? 10 : 15);
    if (kind < 2) return Let(2);
    if (kind < 6) return WriteOne();
    if (kind == 6 && !scope_.integers.empty()) {
      const std::string name = OneOf(scope_.integers);
      const Expression value = Storable(2);
      return Simple("UPDATE " + name + " += " + value.text, [=](Frame& f) {
        f.variables[name] = Strict(f.variables[name], value.run(f), std::plus());
      });
    }
    if (kind == 7 && (scope_.in_loop || in_procedure_)) {
      const int how = scope_.in_loop ? std::max(0, Below(8) - 5) : 2;
      return If(Condition(1), {std::array{"CONTINUE", "BREAK", "RETURN"}[how],
                               [=](Frame&) { return static_cast<Flow>(how + 1); }});
    }
    if (kind < 10) return WriteOthers();
    if (kind == 10) return Each(depth);
    if (kind == 11) return Repeat(depth);
    if (kind == 12) return Call();
    const Expression test = Condition(2);
    const Statement then = Block(depth - 1);
    const Statement otherwise = Block(depth - 1);
    return {"IF " + test.text + " " + then.text + " ELSE " + otherwise.text,
            [=](Frame& f) { return (test.run(f) == 1 ? then : otherwise).run(f); }};
  }

  std::mt19937 random_;
  Scope scope_;
  bool in_procedure_ = false;
  int names_ = 0;
  std::vector<std::pair<std::string, Expression>> functions_;
  std::vector<std::pair<std::string, std::shared_ptr<Statement>>> procedures_;
};

// A link to one that is dead shows as null.
std::string Describe(Town& town) {
  std::string text;
  for (const auto& [key, agent] : town.agents) {
    for (const std::int64_t number : {key, agent.fields[0], agent.fields[1], agent.fields[2]})
      text += std::to_string(number) + ", ";
    text += (town.Find(agent.link) != nullptr ? std::to_string(*agent.link) : "NULL") +
            (agent.tagged ? ", true | " : ", false | ");
  }
  return text + std::to_string(town.total);
}

std::string Describe(World& world) {
  const std::string agents =
      Rows(world, "SELECT A.key, A.x, A.y, A.v, A.link->A.key, has(T) ORDER BY 1");
  return agents + (agents.empty() ? "" : " | ") + Rows(world, "SELECT R.total");
}

TEST(ProgramsModel, RandomProgramsDoWhatAWalkOfTheirTreeDoes) {
  int commits = 0;
  int refusals = 0;
  const char* given = std::getenv("ORRERY_RANDOM_WORLDS");
  const int worlds = given != nullptr ? 3 * std::stoi(given) : 150;
  for (unsigned seed = 0; std::cmp_less(seed, worlds); ++seed) {
    const std::array storages = {"", "", "TRACKED", "STORAGE sparse", "STORAGE indexed"};
    Town town{{}, seed % 10 == 0 ? 140 : 4 + seed % 20};
    for (std::int64_t key = 0; key < town.next_key; ++key)
      town.agents[key] = {{key % 9, key * 5 / 7 % 9, key % 4}};
    Author author(seed);
    std::string history =
        std::string("CREATE COMPONENT A (key i32, x i32, y i16, v i64, link entity) ") +
        storages[seed % 7 % 5] + "; CREATE COMPONENT T " + storages[seed % 4] +
        "; CREATE RESOURCE R (next i32, total i64);" +
        (seed % 3 == 0 ? "CREATE INDEX by_x ON A (x); CREATE INDEX by_link ON A (link);" : "") +
        "UPDATE R.next = " + std::to_string(town.next_key) +
        "; SPAWN (R.next) OF A {key: index, x: index % 9, y: index * 5 / 7 % 9, v: index % 4};\n" +
        author.Routines();
    World world({.threads = 1});
    ASSERT_EQ(Rows(world, history), "") << history;
    for (int round = 0; round < 4; ++round) {
      const Statement script = author.Script();
      const bool as_system = round % 2 == 1;
      const std::string text =
          as_system ? "CREATE OR REPLACE SYSTEM s {" + script.text + "};" : script.text;
      history += text + "\n";
      absl::Status status = world.Execute(text).status();
      if (as_system && status.ok()) status = world.Tick(1);
      try {
        Town changed = town;
        Frame frame{changed};
        script.run(frame);
        town = changed;
        ASSERT_TRUE(status.ok()) << status << "\nseed " << seed << ":\n" << history;
        ++commits;
      } catch (const Refused&) {
        ASSERT_FALSE(status.ok()) << "seed " << seed << ":\n" << history;
        ++refusals;
      }
      ASSERT_EQ(Describe(world), Describe(town)) << "seed " << seed << ":\n" << history;
    }
  }
  EXPECT_GT(commits, 2 * worlds);
  if (given != nullptr) return;
  EXPECT_GT(refusals, 5);
}

}  // namespace walked
}  // namespace
}  // namespace orrery::test
