#!/usr/bin/env bash
# Checks the last commit as a release: lints the fluids with few features, builds each package, then builds and runs a
# game outside the repository, from those packages and from a git URL. It builds Bevy anew, so it is not among the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
for feature in "" 2d 3d avian2d avian3d; do
    cargo clippy --locked -p bevy_eddy_fluid --no-default-features --features "$feature" -- -D warnings
done

root=$PWD
game=$(mktemp -d)
trap 'rm -r "$game"' EXIT
export CARGO_TARGET_DIR=$root/target/release-check CARGO_PROFILE_DEV_DEBUG=false EDDY_CACHE=off
export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-$game}"

cargo package --workspace --locked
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
