#!/usr/bin/env bash
# Times the forward and the backward pass of the example `learn` in Eddy and in Taichi, on the CPU, with their peak memory.
source "$(dirname "$0")/tools.sh"
need_peers
CARGO_INCREMENTAL=0 cargo --config 'build.rustc-workspace-wrapper=".ci/lint"' build --locked --quiet --workspace --example learning
"$tools/peers/bin/python" -B compiler/bench/peers/learning.py --eddy "$target/debug/examples/learning"
