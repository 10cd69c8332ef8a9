#!/usr/bin/env bash
# Packages the published crates, and passes its arguments on to cargo. Cargo cannot package the others, which
# depend on each other.
set -euo pipefail
cd "$(dirname "$0")/.."
exec cargo package --workspace --exclude={eddy_workspace,eddy_bench,eddy_fuzz,eddy_foreign,eddy_test_physics} "$@"
