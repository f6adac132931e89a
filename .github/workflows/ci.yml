name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # .ci/run installs Debian's packages. The init process reaps the daemons that tests end.
    container:
      image: debian:bookworm
      options: --init --shm-size 1g
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates gcc git libc6-dev procps python3 util-linux zstd
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
