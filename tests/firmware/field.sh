#!/usr/bin/env bash
# The firmware must refuse a damaged image, and then give the command's states for a new model and for a personal one.
# Usage: field.sh UHMM MODEL.json TEST.csv COMMAND...
set -euo pipefail

uhmm=$1 model=$2 log=$3
shift 3
folder=$(mktemp -d "$(dirname "$model")/field.XXXXXX")
trap 'rm -r "$folder"' EXIT
head -n 8000 "$log" | cut -d, -f2- > "$folder/log.csv"
tail -n +2 "$folder/log.csv" > "$folder/readings.csv"
awk -F, '++rows[$NF] <= 200' "$folder/log.csv" > "$folder/short.csv"
tail -n +2 "$folder/short.csv" > "$folder/lessons.csv"
quietly() { "$uhmm" "$@" 2> "$folder/said.txt" || { cat "$folder/said.txt" >&2; exit 1; }; }
changes() { quietly decode "$1" "$folder/log.csv" --method filter | awk -F, 'NR > 1 && $1 != shown { print NR - 2, shown = $1 }'; }

quietly train "$log" --from "$model" --sequence person -o "$folder/new.json"
quietly export "$folder/new.json" --replaces "$model" -o "$folder/new.uhmm"
quietly train "$folder/short.csv" --from "$folder/new.json" --state activity -o "$folder/personal.json"
changes "$folder/new.json" > "$folder/new.txt"
changes "$folder/personal.json" > "$folder/personal.txt"
if changes "$model" | cmp -s - "$folder/new.txt" || cmp -s "$folder/new.txt" "$folder/personal.txt"; then
  echo "field: the models do not differ in their states" >&2
  exit 1
fi
"$@" "$folder/new.uhmm" "$folder/lessons.csv" "$folder/readings.csv" |
  diff <(echo "the image is damaged"; cat "$folder/new.txt" "$folder/personal.txt") -
echo "field/$2: the same states, after an update and after learning"
