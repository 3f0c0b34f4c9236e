# The Debian 12 packages behind each command of ./dev, and how they get installed.
# shellcheck shell=bash disable=SC2034

BUILD_PACKAGES=(g++ cmake ninja-build ccache pkg-config libabsl-dev libsleef-dev libxxhash-dev
  libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc libcli11-dev libspdlog-dev
  libutf8proc-dev libzstd-dev)
TEST_PACKAGES=(libgtest-dev libgmock-dev libsqlite3-dev nlohmann-json3-dev)
BENCH_PACKAGES=(redis-server redis-tools)
LINT_PACKAGES=(clang-format clang-tidy shellcheck)
FUZZ_PACKAGES=(clang libclang-rt-dev)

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

# Puts grpcurl on the PATH if it can: Debian has none, but conda-forge does. Without it, the test of
# the commands in docs/protocol.md is skipped, except in CI.
find_grpcurl() {
  export PATH=$PATH:$PWD/build/tools/bin
  if ! command -v grpcurl >/dev/null && command -v micromamba >/dev/null; then
    echo "Installing grpcurl in build/tools" >&2
    micromamba create --quiet --yes --prefix "$PWD/build/tools" --channel conda-forge grpcurl >&2
  fi
}
