#!/usr/bin/env bash
# Runs the commands of each job's page as they are typed, in build/pages/PAGE. The output that the page quotes and its
# plot must be the real ones, and its C must give the command's answers.
# Usage: CC=... pages.sh UHMM ARCHIVE
set -euo pipefail
shopt -s nullglob
root=$PWD archive=$(realpath "$2")
PATH=$(realpath "$(dirname "$1")"):$root/tests/docs:$PATH
rm -rf build/pages

fail() { echo "$page: $*" >&2; exit 1; }

# Usage: walk PAGE.md [N], to run only the Nth block of commands, whose output the page does not quote.
walk() {
  page=$1 name=$(basename "$1" .md)
  mkdir -p "$root/build/pages/$name"
  cd "$root/build/pages/$name"
  ln -s "$root/ffi-examples" .
  blocks "$root/$page" sh "${2:-0}" | sh -e >output.txt 2>&1 || fail "a command failed: $(tail -n 3 output.txt)"
  if (($# == 1)) && blocks "$root/$page" text | grep -vxFf output.txt; then
    fail "its commands do not print the lines above. See $PWD/output.txt"
  fi
  for plot in *.svg; do
    cmp -s "$plot" "$root/docs/$plot" || fail "its plot is out of date. See $PWD/$plot"
  done
}

# Usage: firmware EXPECTED < READINGS
firmware() {
  blocks "$root/$page" c >page.inc
  $CC -I. -Iffi-examples -I"$root/include" -DPAGE_"$name" "$root/tests/docs/feed.c" "$archive" -o firmware
  [[ -n $1 ]] || fail "there is nothing to compare its C with"
  ./firmware | diff <(echo "$1") - || fail "its C does not give the command's answers"
}

# Usage: fields LIST [FILE.csv], for the rows under the header.
fields() { cut -d, -f "$@" | tail -n +2; }
filtered() { uhmm decode "$@" --method filter | fields 1; }

walk README.md 2
fields 2-4 wrist.csv | firmware "$(filtered activity.json wrist.csv)"

walk docs/tracking.md
fields 2,3 ffi-examples/pump.csv |
  firmware "$(uhmm decode pump.json ffi-examples/pump.csv --method filter | fields 4 | awk '$1 > 0.9 { print "jammed" }')"

walk docs/activity.md
fields 2-4 new-wearer.csv | firmware "$(filtered activity.json new-wearer.csv --fixed-point)"

walk docs/spotting.md
fields 1-5 hand-test.csv | firmware "$(fields 1 events.csv)"

walk docs/classifying.md
fields 1,3-5 letters-test.csv |
  awk -F, 'NR > 1 { print ($1 != name) "," row } { name = $1; row = $2 "," $3 "," $4 } END { print "1," row }' |
  firmware "$(fields 3 classes.csv | grep .)"

walk docs/monitoring.md
fields 1-3 today.csv | firmware "$(fields 3 alarms.csv | awk '$0 && !last { print "check " $0 } { last = $0 }')"

walk docs/smoothing.md
fields 1-3 outputs-test.csv | firmware "$(fields 1 states.csv)"

# The device's learner, and the image that it is sent, must each give the states of the model that the command retrained.
walk docs/field.md
site() { fields 2,3 site.csv | awk -v first="$1" '{ print (NR == 1 ? first : 3) "," $0 }'; }
lessons() { fields 2-4 lesson.csv | awk -F, '{ print ($3 == "off" ? 0 : $3 == "running" ? 1 : 2) "," $1 "," $2 }'; }
site 4 | firmware "$(filtered better.json site.csv)"
{ lessons; site 5; } | firmware "$(filtered better.json site.csv)"

walk docs/logs.md
echo "The manual's pages: ok"
