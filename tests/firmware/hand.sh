#!/usr/bin/env bash
# The spotter's firmware must give the events and score bits of `uhmm spot`, and those must be right.
# Usage: hand.sh UHMM MODEL.json TEST.csv COMMAND...
set -euo pipefail
export LC_ALL=C

uhmm=$1 model=$2 log=$3
shift 3
# Each score as the whole number of its last binary digits, whatever digits it was printed with.
exact() {
  awk -F, 'NR > 1 { for (size = $5; size < 2 ^ 23; ) size *= 2; printf "%s,%s,%s,%s,%d\n", $1, $2, $3, $4, size + 0.5 }'
}
expected=$("$uhmm" spot "$model" "$log" | exact)
[[ -n $expected ]]
diff <(echo "$expected") <("$@" "$log" | exact)
"$uhmm" spot "$model" "$log" --truth gesture 2>&1 >/dev/null | awk '
  $1 == "F1" { f1 = 2 * $4 / (2 * $4 + $6 + $9) }
  /end of a gesture/ { delay = $(NF - 2) + 0 }
  END { print "hand: the same events on the device, with F1 " f1 " and a median delay of " delay; exit !(f1 >= 0.95 && delay <= 32) }'
# With no file, it finds most of the gestures that it acts out.
classes=$(cut -d, -f1 <<<"$expected" | sort -u | grep -c '')
(( 2 * $("$@" | tail -n +2 | cut -d, -f1 | sort -u | grep -c '') > classes ))
