#!/usr/bin/env bash
# Gives the shaders of the workloads and the fluids to Mesa's compiler for AMD's RDNA 2, which needs no such GPU, and fails if one
# of them spills vector registers.
source "$(dirname "$0")/tools.sh"
need_debian gcc libc6-dev libvulkan-dev mesa-vulkan-drivers
gcc -std=c99 -O1 -Wall -Wextra -Werror -Wno-missing-field-initializers release/amd/statistics.c -lvulkan -o "$tools/statistics"
need_shaders
work=$target/amd
rm -rf "$work"
EDDY_RECORD=$work/workloads program --bin eddy_bench --backend cpu --steps 1 >/dev/null
for programs in "$work/workloads" "$shaders/fluids"; do
    program --example shaders "$programs" "$work" spv
done

cd "$work"
export MESA_SHADER_CACHE_DISABLE=true VK_ICD_FILENAMES=/usr/share/vulkan/icd.d/radeon_icd.x86_64.json RADV_FORCE_FAMILY=navi21
ls -- *.spv | xargs -n 20 -P "$(nproc)" "$tools/statistics" | sort -rn >figures
echo "Of $(wc -l <figures) shaders these take the most registers, with those that they spill and their bytes of scratch memory:"
head -n 5 figures
if awk '$2 > 0' figures | grep .; then exit 1; fi
echo "No shader spills."
