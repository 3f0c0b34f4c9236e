#include <iostream>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

#include "command.h"
#include "orrery/internal/failure.h"

namespace orrery::cli {
namespace {

using internal::Cat;

// Both shells run this. From the words before the cursor, it sets `offer` to the candidates, or
// leaves it empty to complete file names. A world's name has no character that a shell would
// expand.
constexpr char kOffer[] = R"(_orrery_offer() {
  local current=$1 command= previous= word
  local -a access
  shift
  for word in "$@"; do
    case $previous in
      -s|--server|--token|--tls-*) access+=("$previous" "$word") ;;
      -w|--world|-o|--output|--timeout) ;;
      *) [[ -n $command || $word == -* ]] || command=$word ;;
    esac
    previous=$word
  done
  offer=
  case $previous:$command:$current in
    -o:*|--output:*) offer='table json csv' ;;
    --kind:*) offer='scatter density histogram lines' ;;
    -s:*|--server:*|--token:*|--tls-*:*|--timeout:*) ;;
    -w:*|--world:*|*:drop:[!-]*|*:drop:|*:fork:[!-]*|*:fork:|*:diff:[!-]*|*:diff:|move:move:[!-]*|move:move:)
      offer=$(orrery "${access[@]}" --timeout 1 -o csv worlds 2>/dev/null | tail -n +2 | cut -d, -f1 | grep -x '[[:alnum:]_.-]*') ;;
    *:move:[!-]*|*:move:)
      offer=$(orrery "${access[@]}" --timeout 1 -o csv cluster 2>/dev/null | tail -n +2 | cut -d, -f1 | grep -x '[[:alnum:]_.-]*') ;;
@OPTIONS@    *::-*) offer='@GLOBAL@ --version' ;;
    *::*) offer='@COMMANDS@' ;;
    *:completion:*) offer='bash zsh' ;;
  esac
}
)";

constexpr char kBash[] = R"(_orrery() {
  local offer words
  # Not COMP_WORDS, which cuts HOST:PORT in three.
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}."
  _orrery_offer "$2" "${words[@]:1:${#words[@]}-2}"
  mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$2")
}
complete -o default -F _orrery orrery
)";

constexpr char kZsh[] = R"(_orrery() {
  local offer
  _orrery_offer "$words[CURRENT]" "${(@)words[2,CURRENT-1]}"
  if [[ -n $offer ]]; then compadd -- ${=offer}; else _files; fi
}
if [[ $funcstack[1] == _orrery ]]; then _orrery "$@"; else compdef _orrery orrery; fi
)";

void Print(Invocation& run) {
  const bool zsh = run.Choice("SHELL", {"bash", "zsh"}) == 1;
  const std::string global =
      "--server --world --output --timeout --token --tls --tls-ca --tls-cert --tls-key "
      "--tls-server-name --help";
  std::vector<std::string> names;
  std::string cases;
  for (const Command& command : AllCommands()) {
    names.push_back(command.name);
    cases += Cat("    *:", command.name, ":-*) offer='");
    for (const Option& option : command.options) {
      if (option.name.starts_with('-')) cases += option.name.substr(option.name.find("--")) + " ";
    }
    cases += global + "' ;;\n";
  }
  std::cout << (zsh ? "#compdef orrery\n" : "")
            << absl::StrReplaceAll(kOffer, {{"@OPTIONS@", cases},
                                            {"@GLOBAL@", global},
                                            {"@COMMANDS@", absl::StrJoin(names, " ")}})
            << (zsh ? kZsh : kBash);
}

}  // namespace

Command CompletionCommand() {
  return {"completion",
          "Print the script that has a shell complete commands, options and worlds",
          "source <(orrery completion bash)",
          {{"SHELL", "", "bash or zsh", Option::Kind::kRequired}},
          Print};
}

}  // namespace orrery::cli
