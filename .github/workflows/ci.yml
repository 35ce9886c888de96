name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # The guest rig takes its kernels from Debian's archive. The tests need perf
    # events, eBPF and the NUMA system calls, which a container forbids by default.
    container:
      image: golang:1.26-bookworm
      options: --privileged
    env:
      GOTOOLCHAIN: auto # the image says local, but CI also tests other releases of Go
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the tool pins an earlier commit of the library
          persist-credentials: false
      - run: git config --global --add safe.directory '*'
      - if: github.event_name == 'pull_request'
        # The go command installs only commits that are on a branch.
        run: git branch main origin/main && git switch -c pull-request
      - run: .ci/run
