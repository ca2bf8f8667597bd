#!/usr/bin/env bash
# Proves that an archive is clean. Usage: archive.sh ARCHIVE COMPILER...
#
# A reachable panic would show as uhmm_must_not_panic, which the panic handler calls and nothing
# defines. This uses readelf, because nm skips members that hold bitcode.
set -euo pipefail
archive=$1
shift
fail() { echo "$archive: $*" >&2; exit 1; }

symbols=$(readelf -sW "$archive" | awk '$1 ~ /^[0-9]+:$/ && NF == 8')
defined=$(awk '$5 != "LOCAL" && $7 != "UND" { print $8 }' <<<"$symbols" | sort)
needed=$(awk '$7 == "UND" { print $8 }' <<<"$symbols")
declared=$(grep -oE '^[a-z].*[ *]uhmm_[a-z0-9_]+\(' include/uhmm.h | grep -oE 'uhmm_[a-z0-9_]+\(' | tr -d '(' | sort)

[[ $(ar t "$archive" | wc -l) == 1 ]] || fail "holds more than one object"
# Names that end in an underscore are for exported headers, which declare the pushes that they call.
diff <(grep -v '_$' <<<"$declared") <(grep -vE "^uhmm_[A-Za-z0-9_]+_v[0-9]+_$" <<<"$defined") ||
  fail "does not define exactly the header's functions"
! grep -iE 'panic|alloc' <<<"$symbols" || fail "can panic or allocate"

# Only the target's own helpers for f32 and integers, and none for f64. On Arm those are the run-time
# ABI's, which every toolchain has. RISC-V has no such standard, and uses libgcc's names.
case $(readelf -h "$archive" | sed -n 's/^ *Machine: *//p') in
  ARM) helpers='__aeabi_(f(add|sub|mul|div|cmp..|2u?iz)|u?i2f|u?idiv(mod)?|l(mul|lsl|lsr|asr))' ;;
  RISC-V)
    helpers='__(add|sub|mul|div)sf3|__(eq|ne|lt|le|gt|ge|unord)sf2|__float(un)?sisf|__fix(uns)?sfsi'
    helpers+='|__(ashl|ashr|lshr)di3' ;;
  *) helpers='mem(cpy|move|set)|_GLOBAL_OFFSET_TABLE_' ;;
esac
! grep -vxE "$helpers|" <<<"$needed" || fail "needs more than the helpers of its target's ABI"

# .data.rel.ro is constant once a position-independent host program has been loaded.
writable=$(readelf -SW "$archive" | sed 's/^.*\] //' | awk '$7 ~ /W/ && $5 !~ /^0+$/ && $1 !~ /^\.data\.rel\.ro/')
[[ -z $writable ]] || fail "has writable data: $writable"

# Firmware may keep r9 for itself. LLVM may still push and pop it unchanged, to align the stack.
# objdump misreads Helium as coprocessor 15.
if [[ $1 == *-eabi-* ]]; then
  ! "${1%gcc}objdump" -d "$archive" | cut -f4 | grep -w r9 | grep -vE '^sp!, \{|^15, cr' || fail "uses r9"
fi

# On a device it must link with no C library, and the helpers must not bring f64 in.
if [[ $1 == *-elf-* || $1 == *-eabi-* ]]; then
  "$@" -nostdlib -Wl,--entry=0,--no-gc-sections,--whole-archive "$archive" -Wl,--no-whole-archive -lgcc -o "$archive.elf"
  ! readelf -sW "$archive.elf" | grep -E '__aeabi_(d[a-z2]|[a-z]+2d$)|__[a-z]+df[a-z0-9]*$' || fail "links f64 helpers"

  # Firmware that calls only these must link no floating point at all.
  fixed=$(grep -E '^uhmm_(fixed_|.*_(fixed|i32)_|[a-z]+_(state|ignored)_v)' <<<"$defined" | grep -v model_init | sed 's/^/-Wl,--undefined=/')
  "$@" -nostdlib -Wl,--entry=0,--gc-sections $fixed "$archive" -lgcc -o "$archive.elf"
  symbols=$(readelf -sW "$archive.elf")
  grep -q uhmm_fixed_viterbi <<<"$symbols" || fail "lost its fixed-point functions"
  ! grep -E '__aeabi_(f|[a-z]+2f$)|__[a-z]+sf[a-z0-9]*$' <<<"$symbols" || fail "links floats for fixed point"
fi
echo "$archive is clean"
