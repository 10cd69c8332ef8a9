#!/usr/bin/env bash
# Checks formatting and lints, and runs every test on every backend. On Debian and Ubuntu it first
# installs a software GPU and a virtual display, if they are missing.
set -euo pipefail
cd "$(dirname "$0")"

if command -v apt-get >/dev/null; then
    missing=()
    for package in mesa-vulkan-drivers libvulkan1 xvfb xauth libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    if ((${#missing[@]})); then
        echo "Installing ${missing[*]}"
        as_root=()
        ((EUID == 0)) || as_root=(sudo)
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
    fi
fi
cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy

# The tests choose their own backends. Mesa complains when the second variable is not set.
unset EDDY_BACKEND
# Every kernel is compiled anew. The tests of the cache choose folders of their own.
export EDDY_CACHE=off
export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-${TMPDIR:-/tmp}}"
# A miscompiled loop must fail the run, and not hang it.
limit=(env)
! command -v timeout >/dev/null || limit=(timeout 1500)

cargo fmt --all -- --check
cargo clippy --locked --workspace --all-targets -- -D warnings
# A headless server with no LLVM, which has none of Bevy's renderer.
cargo clippy --locked -p bevy_eddy --no-default-features -- -D warnings
if cargo tree --locked -p bevy_eddy --no-default-features | grep bevy_render; then exit 1; fi
cargo test --locked --workspace --no-run
"${limit[@]}" cargo test --locked --workspace
