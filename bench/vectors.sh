#!/usr/bin/env bash
# Checks that a host archive's kernels are vectorised. Usage: vectors.sh ARCHIVE
set -euo pipefail

if [[ $(uname -m) != x86_64 ]]; then
  echo "vectors: skipped, because this is not x86-64"
  exit
fi
# Each pair is a function, and a vector instruction that it must have. The outer product is inlined in `backward`.
objdump -dC "$1" | awk '
  BEGIN { wanted["sum_product"] = "mulps"; wanted["viterbi"] = "maxps"; wanted["mixing::backward"] = "mulps"
          wanted["avx2"] = "vmaxps" }
  /^[0-9a-f]+ </ { name = $0 }
  { for (kernel in wanted) if (index(name, kernel) && index($0, wanted[kernel])) found[kernel]++ }
  END {
    for (kernel in wanted) if (found[kernel] < 2) { print kernel " is not vectorised"; failed = 1 }
    exit failed
  }'
echo "vectors: the host kernels are vectorised"
