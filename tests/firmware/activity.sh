#!/usr/bin/env bash
# From raw readings, the firmware must change state at the very rows that the command does, and be mostly right.
# Usage: activity.sh UHMM MODEL.json TEST.csv DECODE-FLAG COMMAND...
set -euo pipefail

uhmm=$1 model=$2 log=$3 flag=$4
shift 4
folder=$(mktemp -d "$(dirname "$model")/test.XXXXXX")
trap 'rm -r "$folder"' EXIT
head -n "${ROWS:-12000}" "$log" | cut -d, -f2- > "$folder/log.csv"
tail -n +2 "$folder/log.csv" > "$folder/readings.csv"
grep -q '"front_end"' "$model"
"$uhmm" decode "$model" "$folder/log.csv" --method filter $flag --truth activity 2> "$folder/report.txt" |
  awk -F, 'NR > 1 && $1 != shown { print NR - 2, shown = $1 }' > "$folder/expected.txt"
"$@" "$folder/readings.csv" | diff "$folder/expected.txt" -
awk -v where="$2" '$1 == "macro-F1" { f1 = $2 }
  END { print "activity/" where ": the same states, with macro-F1 " f1; exit !(f1 > 0.55) }' "$folder/report.txt"
