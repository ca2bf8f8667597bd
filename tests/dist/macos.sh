#!/usr/bin/env bash
# Builds the Mach-O archive with LLVM's tools in the place of Apple's, checks its symbols, and links it. Nothing runs.
. tests/dist/common.sh
target=aarch64-apple-darwin archive=$work/libuhmm.a
AR=llvm-ar NM=llvm-nm packaging/build-archive $target "$archive"
symbols() { llvm-nm -g --defined-only "$1" | awk 'NF == 3 { print $3 }' | sort; }
diff <(symbols build/any/host.a | sed 's/^/_/' | sort) <(symbols "$archive") || fail "its symbols are not the host's"

quietly build/uhmm export ffi-examples/unit-test/pump.json --self-test -o "$work/pump.h"
printf '%s\n' '#include "pump.h"' 'int main(void) { return !pump_self_test(); }' >"$work/main.c"
printf '%s\n' '#include <stddef.h>' 'void *memcpy(void *, const void *, size_t);' \
  'void *memset(void *, int, size_t);' 'int memcmp(const void *, const void *, size_t);' >"$work/string.h"
clang --target=arm64-apple-macos11 -ffreestanding -fno-stack-protector -nostdlibinc -Wall -Wextra -Werror -Iinclude -I"$work" -c "$work/main.c" -o "$work/main.o"
# There is no system library here, so its functions are left for later.
quietly clang --target=arm64-apple-macos11 -fuse-ld=lld -nostdlib -Wl,-dead_strip,-undefined,dynamic_lookup \
  "$work/main.o" "$archive" -o "$work/main"
! llvm-nm -u "$work/main" | grep -vxE '_(mem(cmp|cpy|set|move|set_pattern16)|bzero)|dyld_stub_binder' || fail "needs more than the C library"

# An nm that finds no symbol stands for tools that lose them.
! AR=llvm-ar NM=true packaging/build-archive $target "$work/empty.a" 2>"$work/log" || fail "took an empty archive"
said 'exports nothing'
echo "macos: ok"
