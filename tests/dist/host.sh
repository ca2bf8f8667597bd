#!/usr/bin/env bash
# For another host, under emulation: the command, and the unit test by CMake from source.
# Usage: host.sh BOARD TARGET COMPILER SYSTEM
. tests/dist/common.sh
board=$1 target=$2 compiler=$3
run() { ffi-examples/board/run "$board" "$@"; }

quietly cargo build --locked --package uhmm-cli --target "$target" --config "target.$target.linker='$compiler'"
if [[ $board == windows ]]; then
  # Wine 8.0 lacks the library from which Rust takes random bytes.
  printf '%s\n' 'unsigned char SystemFunction036(void *, unsigned long);' \
    'int ProcessPrng(void *to, unsigned long long bytes) { return SystemFunction036(to, (unsigned long)bytes); }' |
    "$compiler" -shared -Wall -Wextra -Werror -xc - -ladvapi32 -o "${CARGO_TARGET_DIR:-target}/$target/debug/bcryptprimitives.dll"
fi
# The same model and the same source as this host's command gives.
for uhmm in "run ${CARGO_TARGET_DIR:-target}/$target/debug/uhmm" build/uhmm; do
  folder=$work/${uhmm:0:3} && mkdir "$folder"
  quietly $uhmm train ffi-examples/pump.csv --observe current,vibration --states 3 --restarts 2 -o "$folder/pump.json"
  quietly $uhmm export "$folder/pump.json" --self-test -o "$folder/pump.h"
  quietly $uhmm decode "$folder/pump.json" ffi-examples/pump.csv --method posterior -o "$folder/states.csv"
done
diff -r "$work/run" "$work/bui"

printf '%s\n' 'cmake_minimum_required(VERSION 3.18)' 'project(user C)' "add_subdirectory(\"$root\" uhmm)" \
  "add_subdirectory(\"$root/ffi-examples/unit-test\" test)" >"$work/CMakeLists.txt"
# This saves compiling the archive again.
mkdir -p "$work/build/uhmm" && ln -s "$(cd "${CARGO_TARGET_DIR:-target}" && pwd)" "$work/build/uhmm/cargo"
quietly cmake -S "$work" -B "$work/build" -DCMAKE_SYSTEM_NAME="$4" -DCMAKE_C_COMPILER="$compiler" -DUHMM_COMMAND="$root/build/uhmm"
said "uhmm: building for $target"
quietly cmake --build "$work/build"
run "$work/build/test/pump_test" | diff <(echo '0 failed') -
echo "host/$board: ok"
