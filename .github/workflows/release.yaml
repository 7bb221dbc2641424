# On a version tag: runs the tests, then publishes binaries, SBOMs, checksums and an image, with their provenance.
# It needs the variable IMAGE (registry and repository) and the secrets REGISTRY_USER and REGISTRY_TOKEN.
# The steps are scripts in deploy/release, so that tests/release can run them.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  IMAGE: ${{ vars.IMAGE }}
jobs:
  preflight:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v4
      - run: deploy/release/preflight "$GITHUB_REF_NAME" "$IMAGE"

  check:
    needs: preflight
    uses: ./.github/workflows/check.yaml

  cluster:
    needs: preflight
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      # As in check.yaml, tests whose data a runner lacks say that they skipped.
      - run: sudo env -u CI "PATH=$PATH" "HOME=$HOME" tests/run cluster

  build:
    needs: [check, cluster]
    strategy:
      matrix:
        include:
          - {platform: linux-amd64, runner: ubuntu-24.04, container: "rust:1.95-bookworm"}
          - {platform: linux-arm64, runner: ubuntu-24.04, container: "rust:1.95-bookworm"}
          - {platform: darwin-amd64, runner: macos-15-intel, container: ""}
          - {platform: darwin-arm64, runner: macos-15, container: ""}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 40
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'macOS'
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: |
          binary=$(deploy/release/build "$PLATFORM")
          deploy/release/package "$PLATFORM" "$binary" dist
      - uses: actions/upload-artifact@v4
        with:
          name: wavegate-${{ matrix.platform }}
          path: dist
          if-no-files-found: error

  # Only this job can write, and it compiles nothing.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: wavegate-*
          merge-multiple: true
          path: dist
      - run: deploy/release/checksums dist
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/SHA256SUMS
      - uses: docker/setup-buildx-action@v3
      - id: image
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: |
          docker login --username "$REGISTRY_USER" --password-stdin "${IMAGE%%/*}" <<<"$REGISTRY_TOKEN"
          digest=$(deploy/release/image dist "$IMAGE")
          echo "digest=$digest" >>"$GITHUB_OUTPUT"
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ env.IMAGE }}
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true
      - env:
          GH_TOKEN: ${{ github.token }}
          DIGEST: ${{ steps.image.outputs.digest }}
        run: deploy/release/publish dist "$IMAGE" "$DIGEST"
