# The Debian 12 packages behind each command of ./dev, and how they get installed.
# shellcheck shell=bash disable=SC2034

BUILD_PACKAGES=(g++ cmake ninja-build ccache mold pkg-config libabsl-dev libsleef-dev libxxhash-dev
  libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc libcli11-dev libspdlog-dev
  libutf8proc-dev libzstd-dev libssl-dev prometheus-cpp-dev libedit-dev libcsv-dev nlohmann-json3-dev
  libjwt-dev)
TEST_PACKAGES=(libgtest-dev libgmock-dev libsqlite3-dev openssl curl tmux zsh python3-grpcio python3-numpy python3-protobuf)
HTTP_PACKAGES=(libboost-dev)
CLUSTER_PACKAGES=(libcurl4-openssl-dev libpugixml-dev)
BROWSER_PACKAGES=(chromium fonts-liberation fonts-dejavu-core)
PYTHON_PACKAGES=(python3-dev python3-venv python3-numpy python3-pandas python3-pytest pybind11-dev)
BENCH_PACKAGES=(redis-server redis-tools sqlite3 libsqlite3-dev)
LINT_PACKAGES=(clang-format clang-tidy shellcheck mypy flake8)
FUZZ_PACKAGES=(clang libclang-rt-dev)
# From conda-forge.
PYTHON_LIBRARIES=('numpy>=2' pandas pyarrow polars distributed python-duckdb nbclient ipykernel
  matplotlib-base pytest pip)

# need PACKAGE...
need() {
  if ! grep -qs '^VERSION_CODENAME=bookworm$' /etc/os-release; then
    echo "This is not Debian 12, so nothing is installed for you. You need the likes of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Any Node from 18 on will do, and Debian's packages would conflict with another.
need_node() {
  command -v npm >/dev/null || need nodejs npm
}

# unpack PROGRAM PACKAGE: puts it on the PATH without installing the package, which would start a
# service.
unpack() {
  export PATH=$PATH:$PWD/build/unpacked/usr/bin
  ! command -v "$1" >/dev/null || return 0
  echo "Unpacking $2 in build/unpacked" >&2
  mkdir -p build/unpacked
  (cd build/unpacked && apt-get download -qq "$2" && dpkg --extract "$2"_*.deb . && rm "$2"_*.deb)
}

# conda_install PREFIX PACKAGE...: for what Debian lacks. It fails if there is no micromamba.
conda_install() {
  local verb=create
  if ! command -v micromamba >/dev/null; then
    echo "Not installed, and there is no micromamba to get them with: ${*:2}" >&2
    return 1
  fi
  echo "Installing ${*:2} in $1" >&2
  [[ ! -d $1/conda-meta ]] || verb=install
  micromamba "$verb" --quiet --yes --prefix "$PWD/$1" --channel conda-forge "${@:2}" >&2
}

# conda_library PREFIX PACKAGE: in a prefix of its own, so that its headers hide no others.
conda_library() {
  [[ -d $1/include ]] || conda_install "$@"
}

# from_conda PROGRAM[=PACKAGE]...: puts them on the PATH.
from_conda() {
  local wanted missing=()
  export PATH=$PATH:$PWD/build/tools/bin
  for wanted in "$@"; do
    command -v "${wanted%=*}" >/dev/null || missing+=("${wanted#*=}")
  done
  ((${#missing[@]} == 0)) || conda_install build/tools "${missing[@]}"
}
