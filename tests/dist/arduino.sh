#!/usr/bin/env bash
# Builds and runs the library's sketches: on Arduino's own AVR core, and on a stand-in for a Cortex-M core.
# Usage: arduino.sh LIBRARY 'CORTEX-M LINK FLAGS...'
#
# Debian's builder ignores precompiled=true, so this gives it the folder that the specification names.
. tests/dist/common.sh
link=${2//ffi-examples/$root/ffi-examples} platform=$work/hardware/test/qemu
mkdir -p "$work"/{libraries,tools} "$platform/cores/qemu"
cp -R "$1" "$work/libraries/uhmm"
cp tests/dist/Arduino.h "$platform/cores/qemu"
cat >"$platform/cores/qemu/main.cpp" <<'END'
void setup(), loop();
int main() { setup(); for (int turn = 0; turn < 480; turn++) loop(); }
END
printf '%s\n' m4.name=M4 m4.build.core=qemu m4.build.board=M4 >"$platform/boards.txt"
cat >"$platform/platform.txt" <<END
name=qemu
version=1.0.0
compile=/usr/bin/arm-none-eabi-g++ {cpu} -O1 -Wall -Wextra -Werror -fno-exceptions {includes}
recipe.cpp.o.pattern={compile} -c "{source_file}" -o "{object_file}"
recipe.preproc.macros={compile} -w -x c++ -E -CC "{source_file}" -o "{preprocessed_file_path}"
recipe.ar.pattern=/usr/bin/arm-none-eabi-ar rcs "{archive_file_path}" "{object_file}"
recipe.c.combine.pattern=/usr/bin/arm-none-eabi-gcc {cpu} {object_files} "{build.path}/{archive_file}" {compiler.libraries.ldflags} $link -lm -Wl,--gc-sections -o "{build.path}/sketch.elf"
END

# build SKETCH FOLDER OPTION...
build() {
  rm -rf "$work/build" && mkdir "$work/build"
  quietly arduino-builder -hardware /usr/share/arduino-builder -hardware /usr/share/arduino/hardware -hardware "$work/hardware" \
    -tools "$work/tools" -libraries "$work/libraries" -build-path "$work/build" \
    -prefs "compiler.libraries.ldflags=-L$work/libraries/uhmm/src/$2 -luhmm" "${@:3}" "$work/libraries/uhmm/examples/$1/$1.ino"
}
Filter() { is_the_pumps; }
Spotter() { tr -d '\r' | diff <(printf '%s\n' wave1 wave2) -; }

for sketch in Filter Spotter; do
  for abi in hard softfp; do
    build $sketch cortex-m4/fpv4-sp-d16-$abi -fqbn test:qemu:m4 \
      -prefs "cpu=-mthumb -mno-unaligned-access -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=$abi"
    ffi-examples/board/run m4f "$work/build/sketch.elf" | $sketch
  done
  # Arduino calls this before setup, and simavr stops at a sleep that nothing can end.
  cat >"$work/libraries/uhmm/examples/$sketch/stop.cpp" <<'END'
#include <Arduino.h>
#include <avr/sleep.h>
void initVariant() { setup(); for (int turn = 0; turn < 480; turn++) loop(); Serial.flush(); cli(); sleep_enable(); sleep_cpu(); }
END
  # Debian's AVR core does not compile without DECIMAL_DIG.
  build $sketch atmega2560 -fqbn arduino:avr:mega:cpu=atmega2560 -prefs compiler.cpp.extra_flags=-DDECIMAL_DIG=9
  simulate "$work/build/$sketch.ino.hex" | $sketch
done
echo "arduino: ok"
