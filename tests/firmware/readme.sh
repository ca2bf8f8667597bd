#!/bin/sh
# Runs the README's walk from a log to firmware, and holds its code and output to the real ones.
# Usage: readme.sh DIRECTORY, where DIRECTORY has the uhmm command.
set -eu
PATH=$1:$PATH
block() { tests/docs/blocks README.md "$@"; }

# The walk writes beside the sources, so it runs on links to them.
walk=$PWD/build/readme
rm -rf "$walk"
mkdir -p "$walk/ffi-examples"
ln -s "$PWD/Makefile" "$PWD/Cargo.toml" "$PWD/include" "$PWD/packaging" "$walk"
ln -s "$PWD"/ffi-examples/board "$PWD"/ffi-examples/check.h "$PWD"/ffi-examples/pump.c* "$walk/ffi-examples"

block c 1 | diff - ffi-examples/pump.c
block sh 2 | (cd "$walk" && env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL GNUMAKEFLAGS=--no-print-directory sh -e) > "$walk/output.txt"
test -s "$walk/output.txt"
block text 1 | diff - "$walk/output.txt"
cmp "$walk/pump.svg" docs/pump.svg
