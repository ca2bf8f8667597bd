#!/usr/bin/env bash
# Runs avr.c on an ATmega2560 and on the host, with exported models of each kind. Usage: avr.sh PACKAGE
. tests/dist/common.sh
package=$1 pump=ffi-examples/unit-test/pump.json floats='((const float[]){a / 100.f, b / 1000.f})'

# build READING MODEL [FLAG...]
build() {
  quietly "$package/bin/uhmm" export "${@:2}" --self-test -o "$work/m.h"
  local flags=(-std=c99 -Os -Wall -Wextra -Werror -fdata-sections -Wl,--gc-sections -I"$package/include" -I"$work" -DREADING="$1")
  avr-gcc -mmcu=atmega2560 "${flags[@]}" tests/dist/avr.c "$package/lib/avr-none/libuhmm.a" -lm -o "$work/avr.elf" &&
    cc "${flags[@]}" tests/dist/avr.c "$package/lib/libuhmm.a" -o "$work/host"
}
compare() {
  build "$@"
  simulate "$work/avr.elf" | diff <("$work/host" | grep hash) - || fail "with ${*:2}"
}

! avr-nm -u "$package/lib/avr-none/libuhmm.a" | grep panic || fail "the archive can panic"
compare "$floats" $pump
compare '((const int32_t[]){a, b})' $pump --fixed-point
compare '(a + b) % 2' tests/cmake/door.json
compare '(a + b) % 2' tests/cmake/door.json --fixed-point
compare '((const int8_t[M_FEATURES]){a % 128, b % 128})' tests/cmake/votes.json --input int8
compare '((const int16_t[M_FEATURES]){a * 99 - 30000, b * 50 - 30000})' tests/cmake/votes.json --input int16-full
for flags in '--state state --mixtures 2 --covariance full' '--states 4 --left-right' --normal \
  '--state state --block 4 --features mean,spread,roughness,correlation'; do
  quietly "$package/bin/uhmm" train ffi-examples/pump.csv --observe current,vibration $flags -o "$work/trained.json"
  compare "$floats" "$work/trained.json"
done
! build "$floats" $pump --lag 1001 2>"$work/refusal" && grep -q '16-bit size_t' "$work/refusal" || fail "took too long a lag"
echo "avr: ok"
