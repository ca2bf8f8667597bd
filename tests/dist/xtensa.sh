#!/usr/bin/env bash
# What the builds do for Xtensa, without Espressif's Rust and then with a stand-in for it. The stand-in checks
# how it is called, and hands over RISC-V code. So no Xtensa code is compiled or run.
# Usage: xtensa.sh PACKAGE 'RV32 COMPILER FLAGS...' 'LINK FLAGS...'
. tests/dist/common.sh
package=$1 target=xtensa-esp32s3-none-elf rv32=$1/lib/riscv32imc-unknown-none-elf/libuhmm.a
advice="cargo install --locked espup"
refused() { ! "$@" >"$work/raw" 2>&1 || fail "$* succeeded"; tr -s ' \n' ' ' <"$work/raw" >"$work/log"; }

# rustup gets a home of its own, so that a real esp toolchain is neither seen nor changed.
sysroot=$(rustc --print sysroot)
export RUSTUP_HOME=$work/rustup RUSTUP_TOOLCHAIN=usual CARGO_TARGET_DIR=$work/target PATH=$work/bin:$PATH
mkdir -p "$work"/{bin,target,source,esp/{bin,lib}}
quietly rustup toolchain link usual "$sysroot"
cp -R Makefile CMakeLists.txt project_include.cmake Cargo.toml packaging include ffi-examples "$work/source"
cp -R "$package" "$work/package" && rm -rf "$work"/package/lib/xtensa-*
in_source() { make -s -C "$work/source" "$@"; }
packed() { in_source --eval 'packed: ; @echo $(packed)' packed "$@"; }
idf() { tests/dist/esp-idf.sh "$1" esp32s3 rv32 $target "$cc" "$link" -DUHMM_COMMAND="$package/bin/uhmm"; }
cc=$2 link=$3

refused in_source lib TARGET=$target && said "$advice"
refused idf "$work/source" && said "$advice"
refused idf "$work/package" && said "$advice"
[[ $(packed) == *thumbv6m* && $(packed) != *xtensa* ]] || fail "make dist would not go on without Xtensa"

printf '%s\n' '#!/bin/sh' 'echo "rustc 1.88.0 (a stand-in)"' >"$work/esp/bin/rustc"
cat >"$work/esp/bin/cargo" <<END
#!/usr/bin/env bash
[[ \$* =~ ^rustc\ -Zbuild-std=core\ .*--target\ (xtensa-[^ ]*)\ --target-dir\ ([^ ]*) ]] || exit
mkdir -p "\${BASH_REMATCH[2]}/\${BASH_REMATCH[1]}"
ar p "$rv32" >"\${BASH_REMATCH[2]}/\${BASH_REMATCH[1]}/uhmm_capi.o"
END
chmod +x "$work"/esp/bin/*
quietly rustup toolchain link esp "$work/esp"

if ! command -v xtensa-esp32s3-elf-objcopy >/dev/null; then
  refused in_source lib TARGET=$target && said "is missing: run '. ~/export-esp.sh'"
  [[ $(packed) != *xtensa* ]] || fail "make dist would not go on without the Xtensa binutils"
fi
for tool in "$work"/bin/xtensa-{esp32,esp32s2,esp32s3}-elf-{ar,nm,objcopy}; do
  ln -s "$(command -v "riscv64-unknown-elf-${tool##*-}")" "$tool"
done
[[ $(packed XTENSA_TARGETS=) != *xtensa* ]] || fail "make dist would not leave Xtensa out when told to"

for chip in esp32 esp32s2 esp32s3; do
  [[ $(packed) == *xtensa-$chip-none-elf* ]] || fail "make dist would leave out the $chip"
  quietly in_source lib TARGET=xtensa-$chip-none-elf
  cp -R "$work/source/build/xtensa-$chip-none-elf" "$work/package/lib"
done
idf "$work/source"
idf "$work/package"

# Outside ESP-IDF, CMake goes by the compiler's name.
ln -s "$(command -v "${cc%% *}")" "$work/bin/xtensa-esp32s2-elf-gcc"
printf '%s\n' 'cmake_minimum_required(VERSION 3.18)' 'project(user C)' 'add_subdirectory(package)' >"$work/CMakeLists.txt"
quietly cmake -S "$work" -B "$work/build" -DCMAKE_SYSTEM_NAME=Generic -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY \
  -DCMAKE_C_COMPILER=xtensa-esp32s2-elf-gcc
said "using the archive for xtensa-esp32s2-none-elf"

packaging/arduino/build "$work/package" 0.0.0 "$work/library"
[[ -f $work/library/extras/lib/$target/libuhmm.a ]] || fail "the Arduino library lacks $target"
python3 tests/dist/arduino_boards.py "$work/library"
# The header would see that this compiler is for RISC-V.
tests/dist/platformio.sh "$work/library" rv32 xtensa-esp32s2-none-elf "xtensa-esp32s2-elf-gcc ${cc#* } -DUHMM_OWN_ARCHIVE" "$link"
echo "xtensa: ok"
