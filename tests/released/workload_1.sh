#!/usr/bin/env bash
# usage: workload_1.sh BIN_DIRECTORY
# Has that folder's CLI and released_program make every call of the first release to
# $ORRERY_SERVER. What it prints depends on nothing but their answers.
set -euo pipefail
PATH=$(cd "$1" && pwd):$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

refused() {
  "$@" 2>/dev/null && return 1
  echo "status $?"
}

orrery health
orrery create warren --seed 1
export ORRERY_WORLD=warren
orrery exec -f - --param n=12 <<'END'
CREATE COMPONENT Rabbit (age i32, weight f32, mother entity);
CREATE RESOURCE Meadow (deaths f64 = 0.1);
SPAWN $n OF Rabbit {weight: 1 + random()};
SPAWN Rabbit NAMED 'hazel';
CREATE SYSTEM age { UPDATE Rabbit.age = Rabbit.age + 1 };
CREATE SYSTEM breed { SPAWN Rabbit {mother: id} FOR EACH WITH Rabbit WHERE random() < 0.2 };
CREATE SYSTEM die { DESTROY WITH Rabbit WHERE name IS NULL AND random() < Meadow.deaths }
END
orrery -o csv tick 3 --select 'SELECT tick, count(*) AS rabbits'
orrery -o json query 'SELECT id, name, Rabbit'
orrery -o json get hazel
orrery schema
orrery exec 'DESTROY WITH Rabbit' --dry-run >/dev/null
orrery exec 'SPAWN Rabbit' --request-id once
orrery exec 'SPAWN Rabbit' --request-id once
refused orrery exec 'SPAWN 2 OF Rabbit' --request-id once
refused orrery exec 'SPAWN Rabbit' --if-revision 1
refused orrery query 'SELECT Rabit.age'
refused orrery query 'DESTROY WITH Rabbit'
refused orrery -w burrow hash
orrery -o json watch 'SELECT Rabbit.age WHERE Rabbit.age > 2' --count 1

orrery fork warren plague
orrery -w plague exec 'UPDATE Meadow.deaths = 0.5'
orrery -w plague tick 2
orrery diff warren plague
orrery -o json diff warren plague --rows
orrery drop plague --yes

orrery backup warren.orrery >/dev/null
orrery -w copy restore warren.orrery >/dev/null
orrery -w copy hash
orrery export warren.jsonl >/dev/null
orrery -w default import warren.jsonl >/dev/null
printf 'site,depth\nnorth,1.5\nsouth,2\n' >sites.csv
orrery -w default import sites.csv --into Site --create >/dev/null
orrery -w default hash
orrery stats >/dev/null
orrery worlds >/dev/null

released_program "$ORRERY_SERVER"

# The first tick is due at once, so what follows a run depends on timing.
orrery create clock
orrery -w clock pause
orrery -w clock run --rate 0.01 >/dev/null
