# What the scripts in this folder know about platforms. They source it from the repository's root.
# shellcheck shell=bash disable=SC2034

fail() { echo "$1" >&2; exit 1; }

HOST=$(uname -sm | tr 'A-Z ' 'a-z-' | sed 's/x86_64/amd64/; s/aarch64/arm64/')
VERSION=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

# use_platform NAME: sets PLATFORM, CPU and TRIPLE, and CROSS_GCC if this machine's own compiler cannot build for it.
use_platform() {
  PLATFORM=$1 CROSS_GCC=
  case $PLATFORM in
    linux-amd64) TRIPLE=x86_64-unknown-linux-gnu ;;
    linux-arm64) TRIPLE=aarch64-unknown-linux-gnu ;;
    darwin-amd64) TRIPLE=x86_64-apple-darwin ;;
    darwin-arm64) TRIPLE=aarch64-apple-darwin ;;
    *) fail "There is no platform $PLATFORM. Use linux-amd64, linux-arm64, darwin-amd64 or darwin-arm64." ;;
  esac
  CPU=${TRIPLE%%-*}
  [[ $PLATFORM != linux-* || $PLATFORM == "$HOST" ]] || CROSS_GCC=$CPU-linux-gnu-gcc
}

# need PROGRAM DEBIAN_PACKAGE...: installs the packages if the program is missing.
need() {
  ! command -v "$1" >/dev/null || return 0
  { [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; } || fail "$1 is missing. On Debian, install: ${*:2}"
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${@:2}" >/dev/null
}

has_standard_library() { [ -d "$(rustc --print target-libdir --target "$TRIPLE")" ]; }

sha256() { if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }
