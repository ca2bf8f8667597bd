#!/usr/bin/env bash
# Compiles and runs the C in docs/streams.md and docs/guide.md, and the C++ in docs/cpp.md
# on the model in docs/model-file.md.
# Usage: CC=... CXX=... snippets.sh UHMM ARCHIVE
set -euo pipefail
uhmm=$1 archive=$2 work=build/snippets
mkdir -p $work

# The guide leaves out the check of each status, so this puts one after each call that sets it.
{ tests/docs/blocks docs/streams.md c; tests/docs/blocks docs/guide.md c; } |
  awk '{ print } /status =/ { call = 1 } call && /;$/ { print "check(status);"; call = 0 }' >$work/guide.inc
"$uhmm" export ffi-examples/unit-test/pump.json -o $work/pump.h
$CC -Iinclude -Iffi-examples -I$work tests/docs/guide.c "$archive" -o $work/guide
$work/guide

tests/docs/blocks docs/cpp.md cpp >$work/cpp.inc
tests/docs/blocks docs/model-file.md json >$work/door.json
"$uhmm" export $work/door.json -o $work/door.h
$CXX -Iinclude -I$work tests/docs/cpp.cpp "$archive" -o $work/cpp
$work/cpp

tests/docs/pages.sh "$uhmm" "$archive"
