#!/usr/bin/env bash
# Builds the Pico example with the real SDK for both chips, and runs it on an emulated RP2040.
# Usage: pico.sh PACKAGE
. tests/dist/common.sh
cp -R "$1/share/doc/uhmm/ffi-examples" "$work"
# On an RP2040 the SDK's helpers are in the boot ROM, which the emulator lacks. So it gets the compiler's.
cat >>"$work/ffi-examples/pico/CMakeLists.txt" <<'END'
if(PICO_BOARD STREQUAL pico)
  foreach(part float double divider mem_ops bit_ops)
    cmake_language(CALL pico_set_${part}_implementation pump compiler)
  endforeach()
endif()
END
for board in pico:thumbv6m-none-eabi pico2:thumbv8m.main-none-eabi+fpu; do
  quietly cmake -GNinja -S "$work/ffi-examples/pico" -B "$work/${board%:*}" -DPICO_BOARD="${board%:*}" -DPICO_NO_PICOTOOL=1 \
    -DPICO_SDK_PATH="$root/build/tools/pico/usr/src/pico-sdk" -DFETCHCONTENT_FULLY_DISCONNECTED=ON -Duhmm_DIR="$1/lib/cmake/uhmm"
  said "uhmm: using the archive for ${board#*:}"
  quietly cmake --build "$work/${board%:*}" --target pump
done

! arm-none-eabi-nm -u "$1/lib/thumbv8m.main-none-eabi+fpu/libuhmm.a" | grep -E '__aeabi_f' || fail "software floats on a Pico 2"
arm-none-eabi-objcopy -O binary "$work/pico/pump.elf" "$work/pump.bin"
NODE_PATH=build/tools/node_modules node tests/dist/rp2040.cjs "$work/pump.bin" | is_the_pumps
echo "pico: ok"
