name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        image: ["debian:12", "ubuntu:24.04"]
    container:
      image: ${{ matrix.image }}
      # Tests leave daemons behind on purpose, and something must reap them. One mounts a small disk of its own.
      options: --init --security-opt seccomp=unconfined --security-opt apparmor=unconfined --cap-add SYS_ADMIN
    steps:
      # Without git, the checkout is a plain archive and the linters find no files.
      - name: Install git
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends git ca-certificates
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
