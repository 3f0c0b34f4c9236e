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
echo "$1 works."
