#!/usr/bin/env bash
# Checks that ffi-examples/board/limit stops what hangs, and nothing that only waits for a CPU.
. tests/dist/common.sh
limit=ffi-examples/board/limit
hangs() { ! $limit 1 "$@" 2>"$work/log" || fail "$* was not stopped"; said 'hung: it computed or slept for 1 s'; }

[[ $(echo input | $limit 60 cat) == input ]] || fail "lost the input or the output"
$limit 60 sh -c 'exit 3' && status=0 || status=$?
((status == 3)) || fail "gave the status $status"

hangs sh -c 'while :; do :; done'
hangs sleep 1000
for body in 'b .' 'wfi; b .-2'; do
  # The vector table is the stack and the entry point.
  arm-none-eabi-gcc -mcpu=cortex-m4 -nostdlib -Wl,-Ttext=0,--entry=0 -x assembler - -o "$work/hang" <<<".thumb; .word 0, 9; $body"
  hangs qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -kernel "$work/hang"
done

# With the lowest priority and three rivals on its CPU, 5 s by the clock is far less than 2 s of CPU time.
cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
spin=(bash -c 'while ((SECONDS < 5)); do :; done')
for rival in 1 2 3; do taskset -c "$cpu" "${spin[@]}" & done
$limit 2 taskset -c "$cpu" nice -n 19 "${spin[@]}" || fail "stopped a program that was waiting for a CPU"
wait
echo "limit: ok"
