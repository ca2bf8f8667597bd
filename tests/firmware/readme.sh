#!/bin/sh
# Runs the README's example on an emulated board, and holds its output to the real one. tests/docs/pages.sh has the rest.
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

block sh 3 | (cd "$walk" && env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL GNUMAKEFLAGS=--no-print-directory sh -e) > "$walk/output.txt"
test -s "$walk/output.txt"
block text 1 | diff - "$walk/output.txt"
