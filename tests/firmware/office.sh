#!/usr/bin/env bash
# The office's logs, clean and dirty, through the command and through an exported decoder on a Cortex-M4F.
# Usage: office.sh UHMM COMPILER...
set -euo pipefail
uhmm=$1 work=build/office
shift

if [[ -z ${UHMM_DATA:-} ]]; then
  echo "office: skipped, because UHMM_DATA is not set"
  exit
fi
mkdir -p $work
# readings FILE STATEMENT writes light, CO2 and the label, after an awk statement that may change `co2`.
readings() {
  awk -F, "BEGIN { print \"Light,CO2,Occupancy\" } NR > 1 { co2 = \$6; $2; print \$5 \",\" co2 \",\" \$8 }" \
    "$UHMM_DATA/occupancy/$1"
}
# expect STATEMENT LEAST: the device gives the command's states, of which at least LEAST percent are right.
expect() {
  readings datatest2.txt "$1" >$work/test.csv
  "$uhmm" decode $work/office.json $work/test.csv --method stream --truth Occupancy >$work/states.csv 2>$work/report.txt
  ffi-examples/board/run m4f $work/office $work/test.csv | cmp - $work/states.csv
  awk -v least="$2" -v name="$1" '
    $1 == "accuracy" { print "office, " name ": " $2; right = $2 + 0 } END { exit right < least }' $work/report.txt
}

for training in 'clean = 1' 'if (NR % 33 == 0) co2 = 65535'; do
  readings datatraining.txt "$training" >$work/train.csv
  "$uhmm" train $work/train.csv --state Occupancy -o $work/office.json 2>$work/report.txt
  "$uhmm" export $work/office.json -o $work/office.h
  "$@" -I$work -o $work/office
  expect 'clean = 1' "$([[ $training == clean* ]] && echo 99.06 || echo 98.5)"
  expect 'co2 = ""' 98.5
  expect 'co2 = 65535' 98.5
done
