#include "shell/completer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::cli {
namespace {

constexpr char kKeywords[] =
    "ADD ALL ALTER AND AS ASC AUTO BETWEEN BY CASCADE CASE CAST CHANGE CLEAR COMPONENT CREATE DESC "
    "DESTROY DISTINCT "
    "DROP EACH ELSE END EXISTS EXPLAIN FILTER FINALIZER FOR GROUP HAVING IF ILIKE IN IS ISOTOPE "
    "KIND LIKE "
    "LIMIT NAMED NOT NULL "
    "OF OFFSET ON OPTIONAL OR ORDER OVER PARTITION REARRANGE REMOVE RENAME REPLACE REQUIRE RESET "
    "RESOURCE "
    "RESTRICT SAMPLE SELECT "
    "AFTER BEFORE BREAK CALL CONTINUE DISABLE ENABLE ERROR EVERY FROM FUNCTION LET PAUSE PROCEDURE "
    "REPEAT RETURN SKIP TICKS UNCHANGED UNTIL "
    "EMIT EVENT KEEP QUERY CONNECT DISCONNECT GRANT PLAYERS REVOKE "
    "PER RANDOM WORLD ACYCLIC CHECK CONSTRAINT INDEX SET UNIQUE UNTRACKED "
    "SHRINK SPAWN STORAGE SYSTEM THEN TO TRACKED UPDATE WHEN WHERE WITH WITHOUT XOR";
constexpr char kOtherWords[] =
    "outer. rank() row_number() id name tick dt index true false string bytes entity sparse "
    "indexed abs( added( atan2( avg( "
    "ceil( changed( clamp( "
    "coalesce( concat( cos( count( count_if( distance( exp( floor( greatest( has( least( length( "
    "ancestors( depth( descendants( reachable( ln( max( min( morton( "
    "date day( day_of_year( make_date( month( year( "
    "beta( binomial( exponential( gamma( lognormal( negative_binomial( poisson( "
    "arg_max( arg_min( corr( lag( lead( median( quantile( "
    "caller() now() "
    "alive( displacement( dot( norm( pick( random_int( unit( "
    "normal( pow( random() removed( round( sin( sqrt( stddev( sum( variance( wrap(";

bool IsWordByte(char c) { return absl::ascii_isalnum(c) || c == '_' || (c & 0x80) != 0; }

std::string_view LastWord(std::string_view text, std::string_view also = "") {
  const auto first = std::find_if_not(text.rbegin(), text.rend(), [&](char c) {
    return IsWordByte(c) || also.find(c) != std::string_view::npos;
  });
  return text.substr(text.rend() - first);
}

std::vector<std::string> CommandWords(std::string_view line, Invocation& run) {
  std::vector<std::string> words;
  if (line.find(' ') == std::string_view::npos) {
    words = {"use", "output", "timing", "help", "quit"};
    for (const Command& command : AllCommands()) words.push_back(command.name);
  } else if (line.starts_with("\\output ")) {
    words = {"table", "json", "csv"};
  } else {
    for (const WorldInfo& world : run.client().Worlds().value_or(std::vector<WorldInfo>()))
      words.push_back(world.name);
  }
  return words;
}

// After `Position.` or in `Position {`, its fields; else the names of types.
std::vector<std::string> StatementWords(std::string_view before, std::string_view typed,
                                        const WorldSchema& schema) {
  const std::string_view head = before.substr(0, before.size() - typed.size());
  const std::size_t brace = head.find_last_of("{}");
  const char last = head[std::min(head.find_last_not_of(' '), head.size() - 1)];
  const bool wants_field =
      brace != std::string_view::npos && head[brace] == '{' && (last == '{' || last == ',');
  const std::string_view filled =
      wants_field ? LastWord(head.substr(0, head.find_last_not_of("{ ", brace) + 1)) : "";
  const std::string dot = typed.find("?.") != std::string_view::npos ? "?." : ".";
  std::vector<std::string> words;
  for (const RoutineInfo& procedure : schema.procedures)
    words.push_back(internal::QuoteName(procedure.name));
  for (const RoutineInfo& query : schema.queries) words.push_back(internal::QuoteName(query.name));
  if (internal::EqualsIgnoringCase(LastWord(head.substr(0, head.find_last_not_of(' ') + 1)),
                                   "CALL")) {
    for (std::string& word : words) word += '(';
    return words;
  }
  for (const RoutineInfo& function : schema.functions) words.push_back(function.name + "(");
  std::vector<ComponentInfo> events;
  for (const EventInfo& event : schema.events) events.push_back({.schema = event.schema});
  for (const auto* types :
       {&schema.components, &schema.resources, &schema.kinds, &std::as_const(events)}) {
    for (const ComponentInfo& type : *types) {
      const std::string name = internal::QuoteName(type.schema.name);
      if (name == filled) words.clear();
      for (const Field& field : type.schema.fields) {
        if (name == filled) words.push_back(internal::QuoteFieldName(field.name));
        if (typed.starts_with(name + dot))
          words.push_back(name + dot + internal::QuoteFieldName(field.name));
      }
      if (name == filled) return words;
      words.push_back(name);
    }
  }
  for (const SystemInfo& system : schema.systems) words.push_back(internal::QuoteName(system.name));
  const bool lower = !typed.empty() && absl::ascii_islower(typed[0]);
  for (const auto word : absl::StrSplit(kKeywords, ' '))
    words.push_back((lower ? absl::AsciiStrToLower(word) : std::string(word)) + " ");
  for (const auto word : absl::StrSplit(kOtherWords, ' ')) words.emplace_back(word);
  return words;
}

}  // namespace

LineEditor::Completions Complete(std::string_view before_cursor, Invocation& run) {
  const bool command =
      before_cursor.starts_with('\\') && before_cursor.find('\'') == std::string_view::npos;
  std::string_view typed = LastWord(before_cursor, command ? ".-" : ".?\"");
  while (typed.starts_with("outer.")) typed.remove_prefix(typed.find('.') + 1);
  const auto describe = [&] { return OrThrow(run.world().Describe()); };
  const std::vector<std::string> words =
      command ? CommandWords(before_cursor, run)
              : StatementWords(internal::Cat(" ", before_cursor), typed,
                               internal::Catch(describe).value_or(WorldSchema()));
  std::set<std::string> fitting;
  for (const bool exactly : {true, false}) {
    for (const std::string& word : words) {
      if (exactly ? word.starts_with(typed)
                  : internal::EqualsIgnoringCase(word.substr(0, typed.size()), typed))
        fitting.insert(word);
    }
    if (!fitting.empty()) break;
  }
  return {typed.size(), {fitting.begin(), fitting.end()}};
}

}  // namespace orrery::cli
