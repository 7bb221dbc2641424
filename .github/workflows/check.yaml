# Lints, the tests that need no cluster, and the image as users build it. A release runs this first.
name: check
on:
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  quick:
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      # A runner lacks the test data that this repository may not hold, so those tests say that they skipped.
      - run: tests/harness/tools install && env -u CI tests/run quick
      - run: PATH="$(tests/harness/tools path):$PATH" cargo deny check advisories
  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v4
      - run: docker build --file deploy/Dockerfile --tag built . && docker run --rm built --version
