#!/bin/sh
# Usage: run [RESULTS]. Tries cudump's output on the first GPU, which CUDA_VISIBLE_DEVICES can choose.
set -eu
results=${1:-results.tsv}
case $results in /*) ;; *) results=$PWD/$results ;; esac
cd "$(dirname "$0")"
runner=./runner-$(uname -m)
# There may be none for this processor, or it may need a newer C library.
if [ ! -x "$runner" ] || ldd "$runner" 2>&1 | grep -q "not found"; then
    cc -O runner.c launch.c -o "$runner" -ldl
fi
exec "$runner" "$results"
