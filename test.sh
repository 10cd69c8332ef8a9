#!/usr/bin/env bash
# Checks formatting and lints, and runs every test on every backend. On Debian and Ubuntu it first
# installs what is missing of a software GPU, a virtual display, and the tools that check exported code.
set -euo pipefail
cd "$(dirname "$0")"

if command -v apt-get >/dev/null; then
    packages=(
        mesa-vulkan-drivers libvulkan1 vulkan-validationlayers libegl1 libegl-mesa0 libgl1-mesa-dri
        xvfb xauth libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0
        gcc libc6-dev clang lld libclang-rt-dev tcc wasi-libc libclang-rt-dev-wasm32
        gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-i686-linux-gnu libc6-dev-i386-cross qemu-user
        spirv-tools glslang-tools chromium
    )
    command -v node >/dev/null || packages+=(nodejs)
    missing=()
    for package in "${packages[@]}"; do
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
unset EDDY_BACKEND EDDY_TEST_ON
# Every kernel is compiled anew. The tests of the cache choose folders of their own.
export EDDY_CACHE=off
# The tests that read the messages of Vulkan's validation layers turn those on themselves.
export WGPU_VALIDATION=0
export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-${TMPDIR:-/tmp}}"
# A miscompiled loop must fail the run, and not hang it.
limit=(env)
! command -v timeout >/dev/null || limit=(timeout 2100)

# Whatever this builds goes through clippy and rustdoc too.
linted=(cargo --config 'build.rustc-workspace-wrapper=".ci/lint"' --config 'target."cfg(unix)".runner=".ci/run-test"')

cargo fmt --all -- --check
# A headless server with no LLVM, which has none of Bevy's renderer.
cargo clippy --locked -p bevy_eddy --no-default-features -- -D warnings
if cargo tree --locked -p bevy_eddy --no-default-features | grep bevy_render; then exit 1; fi
# No default feature lets Bevy's renderer choose OpenGL.
if cargo tree --locked -p bevy_eddy -p bevy_eddy_fluid -p eddy_runtime -e normal | grep glow; then exit 1; fi
cargo package --workspace --exclude eddy_fuzz --locked --no-verify --allow-dirty --quiet
"${linted[@]}" test --locked --workspace --no-run
"${limit[@]}" "${linted[@]}" test --locked --workspace
# The kernels that depend most on a target run under every C toolchain too, and as LLVM's code for arm64.
EDDY_TEST_ON=gcc,clang,tcc,sanitizers,openmp,i686,arm64,wasm,neon "${limit[@]}" "${linted[@]}" \
    test --locked --workspace --test backends --test fields -- --exact $(grep -v '^#' compiler/foreign/portable.txt)
# A few generated Rust programs. The fuzzer asks cargo for the runtime, which must be the one that is built already.
RUSTC_WORKSPACE_WRAPPER=$PWD/.ci/lint "${limit[@]}" "${CARGO_TARGET_DIR:-target}/debug/eddy_fuzz" --rust --count 60
# With the root package selected, wgpu keeps the features that it has been built with. Eddy's crates are built a second
# time for this one short test, so they are not optimised.
"${limit[@]}" "${linted[@]}" --config=profile.dev.package.eddy_{compiler,device,runtime}.opt-level=0 \
    test --locked -p eddy_workspace -p eddy_runtime --no-default-features --test fallback
