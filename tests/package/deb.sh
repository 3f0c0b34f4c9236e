#!/usr/bin/env bash
# usage: deb.sh FILE
# Unpacks the package, and uses it from outside the tree. Nothing is installed.
set -euo pipefail
# shellcheck source=tests/package/user.sh
source "$(dirname "${BASH_SOURCE[0]}")/user.sh"

dpkg --extract "$1" "$work/root"
[[ $(dpkg --field "$1" Package) == orrery && $(dpkg --field "$1" Depends) == *libgrpc++* ]]
[[ $(stat --format %a "$work/root/etc/orrery/orreryd.env") == 600 ]]
[[ -x $work/root$(sed -n 's/^ExecStart=//p' "$work/root/lib/systemd/system/orreryd.service") ]]
use_prefix "$work/root/usr"

coproc "$work/root/usr/bin/orreryd" --in-memory --listen 127.0.0.1:0 --http-listen 127.0.0.1:0 2>/dev/null
{ read -r _ && read -r _ _ url; } <&"${COPROC[0]}"
page=$(curl --silent --noproxy '*' "$url")
kill "$COPROC_PID"
[[ $page == *explorer.js* ]]
echo "$1 works."
