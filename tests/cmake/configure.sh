#!/usr/bin/env bash
# What CMake makes of the ways that projects state their CPU, and of requests for a version.
set -euo pipefail
unset MAKEFLAGS MFLAGS MAKELEVEL
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# expect TEXT LANGUAGE LINE...: configuring a project of these lines prints the text.
expect() {
  printf '%s\n' 'cmake_minimum_required(VERSION 3.18)' "project(user $2)" "${@:3}" >"$work/CMakeLists.txt"
  # The compiler's tests are kept from one project to the next, and uhmm's settings are not.
  cmake -S "$work" -B "$work/$2" -U 'UHMM_*' -U uhmm_DIR -DCMAKE_SYSTEM_NAME=Generic -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY "-DCMAKE_$2_COMPILER=arm-none-eabi-gcc" >"$work/log" 2>&1 || true
  grep -qE -e "$1" <<<"$(tr -s ' \n' ' ' <"$work/log")" || { cat "$work/log"; echo "expected '$1' from: ${*:3}"; exit 1; }
}

source="add_subdirectory(\"$PWD\" uhmm)"
hard='-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard'
built=".*Generating done"
expect 'Error .* set UHMM_TARGET to one of' C "$source"
expect 'Error .* set UHMM_TARGET to one of' C 'add_compile_options(-mcpu=cortex-a9)' "$source"
expect "for thumbv6m-none-eabi $built" C 'set(UHMM_TARGET thumbv6m-none-eabi)' "$source"
expect "for thumbv7em-none-eabihf $built" C "add_compile_options(\"SHELL:$hard\")" "$source"
expect "for thumbv7m-none-eabi $built" C 'set(CMAKE_C_FLAGS_DEBUG -mcpu=cortex-m3)' "$source"
expect "for thumbv7em-none-eabihf $built" CXX "add_compile_options($hard)" "$source"
while read -r archive flags; do
  expect "for $archive $built" C "add_compile_options($flags)" "$source"
done <<'ROWS'
thumbv6m-none-eabi -mcpu=cortex-m23
thumbv7em-none-eabi -mcpu=cortex-m4 -mfloat-abi=soft
thumbv7em-none-eabi.fpu -mcpu=cortex-m7 -mfloat-abi=softfp
thumbv8m.main-none-eabi.fpu -mcpu=cortex-m33 -mfloat-abi=softfp
thumbv8m.main-none-eabi -mcpu=cortex-m55+nofp -mfloat-abi=softfp
thumbv8m.main-none-eabihf -mcpu=cortex-m55+nomve.fp -mfloat-abi=hard
thumbv8m.main-none-eabihf.helium -mcpu=cortex-m55 -mfloat-abi=hard
ROWS
expect 'Error .* set UHMM_TARGET to one of' C 'add_compile_options(-mcpu=cortex-m55+nofp -mfloat-abi=hard)' "$source"
# Added from within another ESP-IDF component, it is not one itself, but still goes by the chip.
expect "for riscv32imafc-unknown-none-elf $built" C 'set(ESP_PLATFORM 1)' 'set(COMPONENT_DIR /main)' 'set(CONFIG_SOC_CPU_HAS_FPU y)' \
  'macro(idf_build_get_property result)' '  set(${result} esp32p4)' 'endmacro()' "$source"
expect 'already has a model named like door' C 'set(UHMM_TARGET host)' "$source" 'add_executable(a a.c)' \
  'uhmm_add_model(a door.json)' 'uhmm_add_model(a old/door.json)'
expect 'no uhmm command at /nowhere/uhmm' C 'set(UHMM_TARGET host)' 'set(UHMM_COMMAND /nowhere/uhmm)' "$source" \
  'add_executable(a a.c)' 'uhmm_add_model(a door.json)'
mkdir "$work/src" && touch "$work/src/door.h"
expect 'src/door.h would hide' C 'set(UHMM_TARGET host)' "$source" 'add_executable(a src/a.c)' \
  'uhmm_add_model(a door.json)'

# A package of version 0.3.2, for one target.
package=$work/lib/cmake/uhmm
mkdir -p "$package" "$work/lib/thumbv6m-none-eabi"
touch "$work/lib/thumbv6m-none-eabi/libuhmm.a"
cp packaging/cmake/*.cmake packaging/cmake/target.c "$package"
sed s/@VERSION@/0.3.2/ packaging/cmake/uhmm-config-version.cmake.in >"$package/uhmm-config-version.cmake"
where="PATHS \"$package\" NO_DEFAULT_PATH"
expect 'set UHMM_TARGET to one of' C "find_package(uhmm REQUIRED $where)"
expect "with 'make install TARGET=thumbv7m-none-eabi'" C 'add_compile_options(-mcpu=cortex-m3)' \
  "find_package(uhmm REQUIRED $where)"
expect 'found: 0.2, 0.3, 0.3.1, 0.3.2;EXACT, 0.2...0.3.2, 0.2...<1, end' C 'add_compile_options(-mcpu=cortex-m0plus)' \
  'foreach(request 0.2 0.3 0.3.1 "0.3.1;EXACT" "0.3.2;EXACT" 0.3.3 0.4 1 0.2...0.3.2 0.2...<0.3.2 0.2...<1 0.4...1)' \
  "  find_package(uhmm \${request} QUIET $where)" \
  '  if(uhmm_FOUND)' '    string(APPEND found "${request}, ")' '  endif()' \
  'endforeach()' 'message("found: ${found}end")'
echo "cmake/configure: ok"
