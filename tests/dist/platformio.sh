#!/usr/bin/env bash
# Builds the README's firmware with PlatformIO and the library, on a stand-in platform, and runs it.
# Then it builds for a core that has no archive, with and without uhmm.
# Usage: platformio.sh LIBRARY BOARD ARCHIVE 'COMPILER FLAGS...' 'LINK FLAGS...'
. tests/dist/common.sh
read -r compiler flags <<<"$4"
link=${5//ffi-examples/$root/ffi-examples}
startup=$(grep -oE '^[^ ]*\.c' <<<"$link" || true)
link=${link#"$startup"}
export PLATFORMIO_CORE_DIR=$work/core PLATFORMIO_SETTING_ENABLE_TELEMETRY=no PLATFORMIO_DISABLE_UPGRADE_CHECK=true
scons=$work/core/packages/tool-scons platform=$work/core/platforms/qemu
mkdir -p "$scons" "$platform/builder" "$work"/app/{src,lib}

# SCons comes from Python's packages, so that PlatformIO has nothing to download.
version='"name": "tool-scons", "version": "4.41101.0"'
echo 'import SCons.Script; SCons.Script.main()' >"$scons/scons.py"
echo "{$version}" >"$scons/package.json"
echo "{$version, \"type\": \"tool\", \"spec\": {\"owner\": \"platformio\", \"name\": \"tool-scons\"}}" >"$scons/.piopm"
echo '{"name": "qemu", "title": "QEMU", "description": "A stand-in", "version": "1.0.0"}' >"$platform/platform.json"
cat >"$platform/builder/main.py" <<END
from SCons.Script import Default, DefaultEnvironment
env = DefaultEnvironment()
env.Replace(CC="$compiler")
env.Append(CCFLAGS="$flags $(grep -o -e --specs=picolibc.specs <<<"$link" || true)".split())
env.Append(LINKFLAGS="$flags $link -Wl,--gc-sections".split())
if env["PIOENV"] == "native":
    env.Replace(CC="cc", CCFLAGS=[], LINKFLAGS=[])
Default(env.BuildProgram())
END

cp -R "$1" "$work/app/lib/uhmm"
cp $startup ffi-examples/{pump.c,check.h} "$1/examples/Filter/pump.h" "$work/app/src"
printf '%s\n' '[env:board]' 'platform = qemu' '[env:native]' 'platform = qemu' >"$work/app/platformio.ini"
pio() { build/tools/venv/bin/pio run --project-dir "$work/app" --environment "$1"; }
quietly pio board
said "uhmm: using the archive for $3"
ffi-examples/board/run "$2" "$work/app/.pio/build/board/program" | diff <(tests/docs/blocks README.md text 1) -

rm "$work"/app/src/*
# PlatformIO takes a library to be used even if its header is left out like this.
printf '%s\n' '#ifdef WITH_UHMM' '#include <uhmm.h>' '#endif' 'int main(void) { return 0; }' >"$work/app/src/main.c"
quietly pio native
! PLATFORMIO_BUILD_FLAGS=-DWITH_UHMM pio native >"$work/log" 2>&1 || fail "built with uhmm and no archive"
said 'uhmm has no archive for this board'
# If the compiler refuses the question, the build shows why.
PLATFORMIO_BUILD_FLAGS=-mno-such-flag pio native >"$work/log" 2>&1 || true
grep -A1 'uhmm: cannot ask the compiler' "$work/log" | grep -q -e -mno-such-flag || fail "hid the compiler's error"
echo "platformio/$2: ok"
