#!/usr/bin/env bash
# Builds the README's firmware with PlatformIO and the library, on a stand-in platform, and runs it.
# Usage: platformio.sh LIBRARY BOARD ARCHIVE 'COMPILER FLAGS...' 'LINK FLAGS...'
. tests/dist/common.sh
read -r compiler flags <<<"$4"
read -r startup link <<<"${5//ffi-examples/$root/ffi-examples}"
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
env.Replace(CC="$compiler", AR="arm-none-eabi-ar", RANLIB="arm-none-eabi-ranlib")
env.Append(CCFLAGS="$flags".split(), LINKFLAGS="$flags $link -Wl,--gc-sections".split())
Default(env.BuildProgram())
END

cp -R "$1" "$work/app/lib/uhmm"
cp "$startup" ffi-examples/{pump.c,check.h} "$1/examples/Filter/pump.h" "$work/app/src"
printf '%s\n' '[env:board]' 'platform = qemu' >"$work/app/platformio.ini"
quietly build/tools/venv/bin/pio run --project-dir "$work/app"
said "uhmm: using the archive for $3"
ffi-examples/board/run "$2" "$work/app/.pio/build/board/program" | diff <(tests/docs/blocks README.md text 1) -
echo "platformio/$2: ok"
