#!/usr/bin/env bash
# The office in fixed point on a Cortex-M0: the command's states, 99% right, with no floating point, in 3 KB.
# Usage: office_fixed.sh UHMM ARCHIVE 'COMPILER' 'WHAT IT LINKS WITH'
set -euo pipefail
uhmm=$1 work=build/office-fixed
if [[ -z ${UHMM_DATA:-} ]]; then
  echo "office in fixed point: skipped, because UHMM_DATA is not set"
  exit
fi
mkdir -p $work
log=$UHMM_DATA/occupancy/datatest2.txt
"$uhmm" train "$UHMM_DATA/occupancy/datatraining.txt" --observe Light,CO2 --state Occupancy -o $work/office.json 2>$work/report.txt
"$uhmm" export $work/office.json --fixed-point -o $work/office.h 2>$work/report.txt
"$uhmm" decode $work/office.json "$log" --fixed-point --method filter --truth Occupancy 2>$work/report.txt |
  awk -F, 'NR > 1 { print $1 }' >$work/states.txt
awk '$1 == "accuracy" { print "office in fixed point: " $2; right = $2 + 0 } END { exit right < 99 }' $work/report.txt

unit() { sed -n "s/^#define OFFICE_RESOLUTION_$1 //p" $work/office.h; }
awk -F, -v light="$(unit LIGHT)" -v co2="$(unit CO2)" 'NR > 1 { printf "%.0f %.0f\n", $5 / light, $6 / co2 }' "$log" >$work/input.txt
$3 -I$work tests/firmware/office_fixed.c "$2" $4 -o $work/office
ffi-examples/board/run m0 $work/office $work/input.txt | cmp - $work/states.txt

$3 -I$work -ffreestanding -nostdlib -e push tests/firmware/office_fixed.c "$2" -lgcc -o $work/alone
! arm-none-eabi-nm $work/alone | grep -E '__aeabi_([fd]|[a-z]+2[fd]$)|__[a-z]+[sd]f[a-z0-9]*$' || exit 1
arm-none-eabi-size $work/alone | awk 'NR == 2 { print "office in fixed point: " $1 + $2 " bytes"; exit $1 + $2 > 3072 }'
