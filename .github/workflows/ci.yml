name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    name: ${{ matrix.run }}
    runs-on: ubuntu-latest
    container:
      image: debian:bookworm
      # ThreadSanitizer has to turn off address randomisation, and the tests leave children to reap.
      options: --init --security-opt seccomp=unconfined
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        run: [.ci/run, ./dev preset clang, ./dev preset conda]
    env:
      CCACHE_DIR: /tmp/ccache
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git zstd
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - uses: actions/cache@v4
        with:
          path: /tmp/ccache
          key: ccache-${{ strategy.job-index }}-${{ github.sha }}
          restore-keys: ccache-${{ strategy.job-index }}-
      - run: ${{ matrix.run }}
