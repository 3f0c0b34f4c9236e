#!/usr/bin/env bash
# usage: workload_2.sh BIN_DIRECTORY
# After the first release's calls, makes those that came with the second.
set -euo pipefail
"$(dirname "${BASH_SOURCE[0]}")/workload_1.sh" "$1"
PATH=$(cd "$1" && pwd):$PATH

refused() {
  "$@" 2>/dev/null && return 1
  echo "status $?"
}

orrery create bank --seed 2
export ORRERY_WORLD=bank
orrery exec -f - <<'END'
ALTER WORLD RANDOM PER SYSTEM;
CREATE COMPONENT Account (user string, gold i64 = 9, opened date = DATE '2024-02-29');
CREATE COMPONENT Inside (bag ref ACYCLIC ON DESTROY CASCADE);
CREATE UNIQUE INDEX by_user ON Account (user);
ALTER COMPONENT Account ADD CONSTRAINT solvent CHECK (Account.gold >= 0);
CREATE EVENT Paid (to entity, gold i64) KEEP 10;
SPAWN 3 OF Account {user: 'u' || index} NAMED 'u' || index;
SPAWN 2 OF Inside {bag: @u2};
CREATE FUNCTION fee($gold i64) AS $gold / 3;
CREATE QUERY richer($than i64) AS SELECT Account WHERE Account.gold > $than;
CREATE PROCEDURE pay($to entity, $gold i64) {
  UPDATE $to->Account.gold += $gold - fee($gold); EMIT Paid {to: $to, gold: $gold}; SELECT $to->Account.gold AS has };
GRANT pay TO PLAYERS;
CREATE SYSTEM interest EVERY 2 TICKS { FOR EACH $a WITH Account { CALL pay($a, poisson(4)) } };
CREATE SYSTEM audit ON ERROR SKIP { REQUIRE tick != 1 }
END
orrery -o json exec 'CALL pay(@u0, 6)'
orrery -o json query 'CALL richer(9)'
orrery -o csv tick --until 'SELECT tick >= 3' --select 'SELECT Paid' 2>/dev/null
orrery -o json query 'SELECT -2^2' 2>/dev/null
refused orrery exec "SPAWN Account {user: 'u0'}"
orrery -o json exec 'DESTROY @u2'
orrery -o json watch 'SELECT Paid' --count 1
orrery -o json watch 'CALL richer(0)' --changed-fields --count 1
orrery -o json schema
orrery stats >/dev/null
refused orrery cancel 99
