#!/usr/bin/env bash
# Runs the compiler's and the runtime's suites for Windows under Wine: natively, on prebuilt kernels, and on a GPU through Vulkan and DX12.
# Then Microsoft's FXC and DXC compile the HLSL of every kernel of those suites and of the fluids.
source "$(dirname "$0")/tools.sh"
source release/windows/wine.sh
suites=(--test backends --test fields --test state --test checker)

# The kernels are recorded and built on this system, as a studio would do it. Here `state` also runs code for arm64.
need_debian gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
export -f tests
EDDY_TEST_ON=cpu program --bin eddy_prebuild --out "$target/windows" --system windows --processor sse2,avx2 -- \
    bash -c 'tests -q "$@"' tests "${suites[@]}"

# BLAKE3 then needs no assembler.
export CARGO_FEATURE_PURE=1
# The runtime is not optimised, which would take longer than running its tests.
under_wine() {
    PATH=$cross_path CARGO_TARGET_DIR=$cross EDDY_LLVM=off EDDY_PREBUILT=Z:$target/windows WGPU_VALIDATION=0 GALLIVM_PERF=nopt \
        xvfb-run -a cargo test --locked --target x86_64-pc-windows-msvc --no-fail-fast -q -p eddy_compiler -p eddy_device -p eddy_runtime \
        --config profile.dev.package.eddy_runtime.opt-level=0 "$@"
}
EDDY_TEST_ON=prebuilt,gpu,baseline WGPU_BACKEND=vulkan under_wine --lib "${suites[@]}"
# Wine puts Direct3D 12 on top of Vulkan, and Debian's lavapipe lacks what that needs. wgpu compiles with FXC there.
EDDY_TEST_ON=gpu WGPU_BACKEND=dx12 on_new_lavapipe under_wine --test backends --test fields
unset CARGO_FEATURE_PURE

need_shaders
cd "$shaders"
ls -- *.baseline.hlsl | wine "$sdk/hlsl.exe" fxc &
ls -- *.hlsl | wine "$sdk/hlsl.exe" dxc
wait $!
echo "Eddy works under Wine, and Microsoft's compilers accept its shaders."
