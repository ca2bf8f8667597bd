# For the scripts beside this: each starts at the root, and works in a folder outside the checkout.
set -euo pipefail
unset MAKEFLAGS MFLAGS MAKELEVEL
root=$PWD work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() { echo "$0: $*" >&2; exit 1; }
quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2; fail "$* failed"; }; }
said() { grep -qF -e "$1" "$work/log" || { cat "$work/log" >&2; fail "expected '$1'"; }; }
# The output of an example that runs its self-test and then the README's readings.
is_the_pumps() { tr -d '\r' | diff <(echo 'the same bits as the host'; "$root/tests/docs/blocks" "$root/README.md" text 1) -; }
# The lines that an ATmega2560 writes on its UART, until it sleeps.
simulate() { "$root/ffi-examples/board/limit" 180 simavr -m atmega2560 -f 16000000 "$1" 2>&1 | sed -n 's/.*\x1b\[32m\(.*[^.]\)\.*$/\1/p'; }
