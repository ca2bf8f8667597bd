#!/usr/bin/env bash
# Builds the project beside this script with CMake, outside the checkout and in paths with spaces.
# Runs it on a board, changes a model, and builds and runs it again.
# Usage: project.sh BOARD 'COMPILER FLAGS...' 'LINK FLAGS...' [CMAKE ARGUMENT...]
#
# With -DFROM_DIRECTORY=uhmm, the project has a copy of the sources.
set -euo pipefail
unset MAKEFLAGS MFLAGS MAKELEVEL

board=$1 link=${3//ffi-examples/\"$PWD\"/ffi-examples}
read -r compiler flags <<<"$2"
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
source="$work/my project" build="$work/my build, debug"
mkdir -p "$source/uhmm"
cp -r tests/cmake/{CMakeLists.txt,models.c,door.json,votes.json} ffi-examples/unit-test "$source"
[[ $* != *FROM_DIRECTORY=uhmm* ]] ||
  find * \( -name build -o -name target \) -prune -o -type f -print | tar -c -T - | tar -x -C "$source/uhmm"

fail() { echo "cmake/$board: $*" >&2; exit 1; }
quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2; fail "$* failed"; }; }
changed() { find "$@" -newer "$work/stamp"; }
expect() {
  local output
  output=$(ffi-examples/board/run "$board" "$build/$1") || fail "$1 failed: $output"
  [[ $output == "$2" ]] || fail "$1 printed '$output', not '$2'"
}

flags+=" -Wall -Wextra -Werror $(grep -o -e '--specs=picolibc.specs' <<<"$link" || true)"
[[ $board == host ]] || set -- "$@" -DCMAKE_SYSTEM_NAME=Generic -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY
touch "$work/stamp"
quietly cmake -Werror=dev -S "$source" -B "$build" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_COMPILER="$compiler" \
  -DCMAKE_C_FLAGS="$flags" -DCMAKE_EXE_LINKER_FLAGS="${link/--specs=picolibc.specs/} -Wl,--gc-sections" "$@"
quietly cmake --build "$build"
[[ -z $(changed "$source") ]] || fail "wrote in the source tree: $(changed "$source")"
[[ $* != *-DFROM_* ]] || grep -rqs --include=sizes.rs '^ *3 => {[^}]*} *$' "$build" || fail "ignored UHMM_STATES"
[[ $board != host ]] || (cd "$build" && quietly ctest --no-tests=error --output-on-failure)
expect unit-test/pump_test '0 failed'
expect float 'float closed 64 64'
expect fixed 'fixed closed 5 3'

touch "$work/stamp"
sed s/closed/shut/ tests/cmake/door.json >"$source/door.json"
quietly cmake --build "$build"
expect float 'float shut 64 64'
expect fixed 'fixed shut 5 3'
[[ -z $(changed "$build/unit-test/pump_test") ]] || fail "linked a program again though nothing in it changed"
echo "cmake/$board: ok"
