#!/usr/bin/env bash
# Checks the last commit as a release: lints the fluids with few features, runs the tests and the fuzzers at their full
# length, builds each package, then builds and runs a game outside the repository, from those packages and from a git URL.
# It takes too long to be among the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
for feature in "" 2d 3d avian2d avian3d; do
    cargo clippy --locked -p bevy_eddy_fluid --no-default-features --features "$feature" -- -D warnings
done

# Where Vulkan's validation layers are installed, they watch every test here.
EDDY_TEST_SOAK=1 XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-${TMPDIR:-/tmp}}" cargo test --locked --workspace

# The fuzzers. The last run builds its programs with rustc.
for run in "--backend cpu --count 5000" "--backend gpu --count 1000" "--derivatives --count 5000" "--rust --count 2000"; do
    cargo run --locked --release -p eddy_fuzz -- $run
done

root=$PWD
game=$(mktemp -d)
trap 'rm -r "$game"' EXIT
export CARGO_TARGET_DIR=$root/target/release-check CARGO_PROFILE_DEV_DEBUG=false EDDY_CACHE=off
export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-$game}"

cargo package --workspace --exclude eddy_fuzz --locked
version=$(cargo pkgid -p bevy_eddy | sed 's/.*[@#]//')
mkdir "$game/src" "$game/crates"
cp release/outside.rs "$game/src/main.rs"
for crate in "$CARGO_TARGET_DIR"/package/*-"$version".crate; do tar -xzf "$crate" -C "$game/crates"; done

# Takes the rest of the manifest. The lock file keeps the versions that the repository is tested with.
play() {
    cp "$root/Cargo.lock" "$game"
    cat >"$game/Cargo.toml" <<END
[package]
name = "game"
edition = "2024"

[dependencies]
bevy = { version = "0.19", default-features = false }
$1
END
    (cd "$game" && cargo build)
    # With no sources left, a shader that is not embedded cannot be found.
    rm -rf "$game/crates"
    for backend in gpu cpu; do
        (cd "$game" && env -u DISPLAY -u WAYLAND_DISPLAY EDDY_BACKEND=$backend timeout 300 "$CARGO_TARGET_DIR/debug/game")
    done
}

patches=$(cd "$game" && for crate in crates/{bevy_eddy-,eddy_}*; do echo "$(basename "${crate%-"$version"}").path = \"$crate\""; done)
play "bevy_eddy = \"$version\"
[patch.crates-io]
$patches"
play "bevy_eddy = { git = \"file://$root\", rev = \"$(git rev-parse HEAD)\" }"
echo "The release works."
