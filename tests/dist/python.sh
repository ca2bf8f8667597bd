#!/usr/bin/env bash
# Installs the Python package in a new environment, runs the manual's example, and runs its header on a Cortex-M4F.
# Usage: python.sh PYTHON REQUIREMENT 'COMPILER FLAGS...' 'LINK FLAGS...'
. tests/dist/common.sh
python=$1 requirement=$2 compile=$3 link=$4

"$python" -m venv "$work/venv"
quietly "$work/venv/bin/pip" install "$requirement" pandas
mkdir "$work/ffi-examples"
cp ffi-examples/{check.h,pump.c,pump.csv} "$work/ffi-examples"
tests/docs/blocks docs/python.md python >"$work/page.py"
(cd "$work" && quietly venv/bin/python page.py)

# The device must print what Python gives for the example's readings.
cat >"$work/expected.py" <<'PYTHON'
import uhmm
readings = [[0.3, 0.05], [3.1, 0.42], [65535, 0.44], [4.1, 0.65], [4.9, 1.1]]
for belief in uhmm.load("pump.json").decode(readings, method="filter")["p_jammed"]:
    print(f"jammed: {belief:.0%}")
PYTHON
(cd "$work" && venv/bin/python -W ignore expected.py >expected.txt)
$compile -std=c99 -Wall -Wextra -Werror -I"$work/firmware" "$work/ffi-examples/pump.c" "$work/firmware/libuhmm.a" \
  $link -Wl,--gc-sections -o "$work/pump"
ffi-examples/board/run m4f "$work/pump" | diff "$work/expected.txt" -

# The package's command writes the same header, and its types are installed.
"$work/venv/bin/uhmm" export "$work/pump.json" -o "$work/pump.h"
cmp "$work/pump.h" "$work/firmware/pump.h"
ls "$work"/venv/lib/*/site-packages/uhmm/{py.typed,_native.pyi} "$work/firmware/uhmm-LICENSE-MIT" >/dev/null

! "$work/venv/bin/uhmm-library" cortex-m4 "$work/wrong" 2>"$work/log" || fail "took a wrong target"
said "no archive for 'cortex-m4'"
if command -v cargo >/dev/null; then said 'Rust has no target called cortex-m4'; else said thumbv7em-none-eabihf; fi
[[ ! -e $work/wrong ]] || fail "left a folder for a wrong target"
echo "python/${requirement##*/}: ok"
