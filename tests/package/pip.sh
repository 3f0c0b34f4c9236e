#!/usr/bin/env bash
# usage: pip.sh [git]
# Installs the Python package outside the tree: from the checkout, and from a wheel that is built
# here; with `git`, also from the last commit's URL. Nothing is downloaded.
set -euo pipefail
source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CMAKE_CXX_COMPILER_LAUNCHER=ccache
offline=(--quiet --no-index --no-build-isolation)

# check WHAT
check() {
  rm -rf venv
  /usr/bin/python3 -m venv --system-site-packages venv
  venv/bin/pip install "${offline[@]}" "$1"
  [[ $(venv/bin/python -c 'import orrery; print(orrery.__file__)') == "$work"/venv/* ]]
  [[ -f $(echo venv/lib/*/site-packages/orrery/py.typed) && -f $(echo venv/lib/*/site-packages/orrery/_native.pyi) ]]
  [[ $(venv/bin/python -c '
import orrery
world = orrery.World()
world.insert({"x": [1, 2]}, into="C")
with world.serve("127.0.0.1:0") as server:
    print(orrery.connect(server.address).open().query("SELECT sum(C.x)").item())') == 3 ]]
  echo "pip installs $1"
}

check "$source_dir"
rm -rf "$source_dir/build/wheel"
venv/bin/pip wheel "${offline[@]}" --no-deps --wheel-dir "$source_dir/build/wheel" "$source_dir"
check "$source_dir"/build/wheel/orrery-*.whl
[[ ${1:-} != git ]] || check "git+file://$source_dir"
