#!/usr/bin/env bash
# usage: install.sh BUILD_DIRECTORY CMAKE_ARG...
# Installs the build, and uses it from outside the tree.
set -euo pipefail
# shellcheck source=tests/package/user.sh
source "$(dirname "${BASH_SOURCE[0]}")/user.sh"

cmake --install "$1" --prefix "$work/prefix" >/dev/null
use_prefix "$work/prefix" "${@:2}"
