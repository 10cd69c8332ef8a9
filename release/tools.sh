# Sourced by the scripts beside it. Each `need_` function installs one thing, unless it is there already. What is not a Debian
# package goes into target/tools.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
target=${CARGO_TARGET_DIR:-$PWD/target}
tools=${EDDY_TOOLS:-$target/tools}
mkdir -p "$tools"
unset EDDY_BACKEND EDDY_TEST_ON
# A recent lavapipe keeps a device's memory in files in this folder, and is many times slower if they are on a disk.
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/dev/shm} EDDY_CACHE=off

need_debian() {
    grep -qv 'ok installed' <(dpkg-query -W -f '${Status}\n' "$@" 2>&1) || return 0
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# Takes a folder's name, and packages of conda-forge.
need_conda() {
    [[ -d $tools/$1 ]] || micromamba create -q -y -p "$tools/$1" -c conda-forge "${@:2}"
}

need_node_modules() {
    command -v npm >/dev/null || need_debian nodejs npm
    npm install --prefix release/web --ignore-scripts --no-package-lock --no-audit --no-fund --silent
}

# Puts a toolchain that has Rust's standard library for a target into `cross_cargo`. Where rustup cannot add the target, that
# is a whole toolchain from conda-forge.
need_target() {
    cross_path=$PATH
    [[ -d $tools/rust ]] || ! rustup target add "$1" 2>/dev/null || return 0
    local libraries=(rust-std-{"$(rustc --print host-tuple)",wasm32-unknown-unknown,aarch64-apple-darwin,x86_64-pc-windows-msvc}=1.96.0)
    need_conda rust --no-deps rust=1.96.0 "${libraries[@]}"
    cross_path=$tools/rust/bin:$PATH
}

cross=${EDDY_CROSS:-$target/cross}
cross_cargo() {
    PATH=$cross_path CARGO_TARGET_DIR=$cross cargo "$@"
}

# Runs a command on a recent Mesa's software Vulkan, with validation layers of the same age.
on_new_lavapipe() {
    need_conda mesa mesa-lavapipe vulkan-validation-layers
    LD_LIBRARY_PATH=$tools/mesa/lib VK_ICD_FILENAMES=$tools/mesa/share/vulkan/icd.d/lvp_icd.x86_64.json \
        VK_LAYER_PATH=$tools/mesa/share/vulkan/explicit_layer.d "$@"
}

# The tests as `test.sh` builds them, so that its build serves here too.
tests() {
    CARGO_INCREMENTAL=0 cargo --config 'build.rustc-workspace-wrapper=".ci/lint"' test --locked --workspace "$@"
}

# Installs Taichi and Quadrants in the environment `$tools/peers`.
need_peers() {
    need_debian python3-venv
    [[ -d $tools/peers ]] || python3 -m venv "$tools/peers"
    "$tools/peers/bin/pip" install --quiet --disable-pip-version-check -r compiler/bench/peers/requirements.txt
}

# Runs a program of the workspace, such as `--bin eddy_prebuild`, from that same build.
program() {
    CARGO_INCREMENTAL=0 cargo --config 'build.rustc-workspace-wrapper=".ci/lint"' build --locked --quiet --workspace "$1" "$2"
    "$target/debug/$([[ $1 == --bin ]] || echo examples/)$2" "${@:3}"
}

# Writes the shaders of every kernel of the runtime's suites and of the fluids into the folder `$shaders`.
need_shaders() {
    shaders=$target/shaders
    [[ $(cat "$shaders/source" 2>/dev/null) != "$(source_hash)" ]] || return 0
    rm -rf "$shaders"
    EDDY_RECORD=$shaders/suite EDDY_TEST_ON=gpu GALLIVM_PERF=nopt tests -q --test backends --test fields
    EDDY_RECORD=$shaders/fluids WGPU_VALIDATION=0 tests -q --test app -- fluid::
    for programs in suite fluids; do
        program --example shaders "$shaders/$programs" "$shaders"
    done
    source_hash >"$shaders/source"
}

source_hash() {
    git ls-files -z compiler plugin tests | xargs -0 cat | cksum
}
