#!/usr/bin/env bash
# Compiles and runs the C in docs/guide.md and docs/spotting.md, and the C++ in docs/cpp.md.
# Usage: CC=... CXX=... snippets.sh UHMM ARCHIVE
set -euo pipefail
uhmm=$1 archive=$2 work=build/snippets
mkdir -p $work

# The guide leaves out the check of each status, so this puts one after each call that sets it.
{ tests/docs/blocks docs/guide.md c; tests/docs/blocks docs/spotting.md c; } |
  awk '{ print } /status =/ { call = 1 } call && /;$/ { print "check(status);"; call = 0 }' >$work/guide.inc
"$uhmm" export ffi-examples/unit-test/pump.json -o $work/pump.h
awk -v seed=1 -f ffi-examples/hand.awk |
  "$uhmm" train - --class gesture --background none -o $work/hand.json 2>/dev/null
"$uhmm" export $work/hand.json -o $work/hand.h
$CC -Iinclude -Iffi-examples -I$work tests/docs/guide.c "$archive" -o $work/guide
$work/guide

tests/docs/blocks docs/cpp.md cpp >$work/cpp.inc
"$uhmm" export tests/cmake/door.json -o $work/door.h
$CXX -Iinclude -I$work tests/docs/cpp.cpp "$archive" -o $work/cpp
$work/cpp
