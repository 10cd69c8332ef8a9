#!/usr/bin/env bash
# Times the workloads in Eddy, in Taichi and Quadrants, and in tuned C, and prints the first table of docs/performance.md. The C
# needs AVX2. `--help` has the options.
source "$(dirname "$0")/tools.sh"
need_debian gcc
need_peers
peers=compiler/bench/peers
gcc -O3 -march=native -fopenmp -fno-math-errno -ffp-contract=fast $peers/tuned/*.c -lm -o "$tools/tuned"
program --bin eddy_bench --help >/dev/null
"$tools/peers/bin/python" -B $peers/compare.py --eddy "$target/debug/eddy_bench" --tuned "$tools/tuned" "$@"
