#!/usr/bin/env bash
# The bytes of flash that calls add to a program. Usage: flash.sh TRIPLE COMPILER...
set -euo pipefail
target=$1
shift
compiler=("$@")
work=build/flash
mkdir -p $work

# flash STATES FEATURES CALL...
flash() {
  STATES=$1 FEATURES=$2 packaging/build-archive "$target" $work/libuhmm.a >&2
  shift 2
  "${compiler[@]}" -Os -Iinclude "${@/#/-D}" bench/footprint.c $work/libuhmm.a -nostdlib -lgcc -o $work/program \
    -Wl,--gc-sections,--entry=entry,--defsym=model=0,--defsym=bytes=0,--defsym=floats=0
  # The program's own function is not the library's.
  echo $(($(size $work/program | awk 'NR == 2 { print $1 + $2 }') - $(readelf -sW $work/program | awk '$8 == "entry" { print $3 }')))
}

base=$(flash "" "" LIKELIHOOD VITERBI)
echo "flash,Viterbi on a constant model,0,$(flash "" "" VITERBI)"
echo "flash,likelihood and Viterbi,0,$base"
echo "flash,those with init and posteriors,0,$(flash "" "" INIT LIKELIHOOD VITERBI POSTERIORS)"
echo "flash,likelihood of scores,0,$(flash "" "" SCORES)"
echo "flash,the same with micromath,0,$(flash "" micromath SCORES)"
echo "flash,a filter with Gaussians,0,$(flash "" "" GAUSSIANS FILTER)"
echo "flash,a decoder with Gaussians,0,$(flash "" "" GAUSSIANS DECODER)"
for states in 2 4 8 13 16 32; do
  echo "specialised,dense,$states,$(($(flash $states "" LIKELIHOOD VITERBI) - base))"
done
