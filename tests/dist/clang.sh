#!/usr/bin/env bash
# Lets CMake pick an archive for Clang, and compiles the unit test with it. GCC links, for its C library.
# Usage: clang.sh PACKAGE BOARD ARCHIVE 'GCC...' 'LINK FLAGS...' CLANG-TARGET 'CLANG FLAGS...'
. tests/dist/common.sh
headers=$($4 $(grep -o -e --specs=picolibc.specs <<<"$5") -M -xc - <<<'#include <stdio.h>' | grep -o '[^ ]*/stdio.h' | sed -n 1p)
cp ffi-examples/unit-test/{pump_test.c,pump.json} "$work"
printf '%s\n' 'cmake_minimum_required(VERSION 3.18)' 'project(user C)' 'find_package(uhmm REQUIRED)' \
  'add_library(user STATIC pump_test.c)' 'target_link_libraries(user uhmm::uhmm)' \
  'uhmm_add_model(user pump.json SELF_TEST)' >"$work/CMakeLists.txt"
quietly cmake -S "$work" -B "$work/build" -Duhmm_DIR="$1/lib/cmake/uhmm" -DCMAKE_SYSTEM_NAME=Generic \
  -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DCMAKE_C_COMPILER=clang -DCMAKE_C_COMPILER_TARGET="$6" \
  -DCMAKE_C_FLAGS="$7 -Wall -Wextra -Werror -isystem ${headers%/*}"
grep -qxF -e "-- uhmm: using the archive for $3" "$work/log" || fail "did not pick $3"
quietly cmake --build "$work/build"
quietly $4 -Wl,--gc-sections,-u,main "$work/build/libuser.a" "$1/lib/$3/libuhmm.a" $5 -o "$work/test"
ffi-examples/board/run "$2" "$work/test" | diff <(echo '0 failed') -
echo "clang/$2: ok"
