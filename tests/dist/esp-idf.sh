#!/usr/bin/env bash
# Builds the README's firmware with uhmm as a component, on a stand-in for ESP-IDF, and runs it.
# Usage: esp-idf.sh COMPONENT CHIP BOARD ARCHIVE 'COMPILER FLAGS...' 'LINK FLAGS...' [CMAKE ARGUMENT...]
. tests/dist/common.sh
component=$1 chip=$2 board=$3 archive=$4 link=$6
read -r compiler flags <<<"$5"
shift 6

mkdir -p "$work"/app/{main,components/driver/driver} "$work/build/uhmm"
touch "$work/app/components/driver/driver/gpio.h"
echo 'idf_component_register(INCLUDE_DIRS .)' >"$work/app/components/driver/CMakeLists.txt"
ln -s "$component" "$work/app/components/uhmm"
cp ffi-examples/{check.h,unit-test/pump.json} "$work/app/main"
{ echo '#include "driver/gpio.h"'; sed 's/int main/int app_main/' ffi-examples/pump.c; } >"$work/app/main/main.c"
tests/docs/blocks docs/integration.md cmake 2 >"$work/app/main/CMakeLists.txt"
# From source, this saves compiling the archive again.
ln -s "$(cd "${CARGO_TARGET_DIR:-target}" && pwd)" "$work/build/uhmm/cargo"

[[ $board == host ]] || set -- "$@" -DCMAKE_SYSTEM_NAME=Generic -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY
flags+=" -Wall -Wextra -Werror $(grep -o -e --specs=picolibc.specs <<<"$link" || true)"
quietly cmake -GNinja -Werror=dev -S tests/dist/esp-idf -B "$work/build" -DAPP="$work/app" -DIDF_TARGET="$chip" \
  -DCMAKE_C_COMPILER="$compiler" -DCMAKE_C_FLAGS="$flags" -DCMAKE_EXE_LINKER_FLAGS="${link/--specs=picolibc.specs/}" "$@"
said " for $archive"
quietly cmake --build "$work/build"
ffi-examples/board/run "$board" "$work/build/app" | diff <(tests/docs/blocks README.md text 1) -

# Once main names a component, it must name them all.
sed -i 's/main.c)/main.c PRIV_REQUIRES uhmm)/' "$work/app/main/CMakeLists.txt"
! cmake --build "$work/build" >"$work/log" 2>&1 || fail "main found a component that it does not require"
said 'driver/gpio.h'
sed -i 's/PRIV_REQUIRES/& driver/' "$work/app/main/CMakeLists.txt"
quietly cmake --build "$work/build"

printf '%s\n' 'set(CMAKE_VERSION 3.16.9)' "include(\"$component/project_include.cmake\")" >"$work/old.cmake"
! cmake -P "$work/old.cmake" 2>"$work/log" || fail "took an old CMake"
said 'needs CMake 3.18'
echo "esp-idf/$chip: ok"
