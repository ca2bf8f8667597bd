"""For PlatformIO: links the archive that suits the build's compiler and flags, and says which.

PlatformIO runs this for every environment, even one that does not use uhmm. So where there is no
archive it does nothing, and uhmm.h reports that to any source that includes it.
"""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

from SCons.Script import Import

Import("env")
build = globals()["env"]
extras = Path(build.Dir(".").srcnode().abspath)


def find_target() -> str | None:
    command = [str(word) for word in build.subst_list("$CC $CFLAGS $CCFLAGS")[0]]
    if chip := re.match(r"xtensa-(\w+)-elf-", Path(command[0]).name):
        command += ["-UESP_PLATFORM", f"-DCONFIG_IDF_TARGET_{chip[1].upper()}"]
    command += ["-w", "-E", str(extras / "target.c")]
    try:
        probe = subprocess.run(command, env=build["ENV"], capture_output=True, check=False)
    except OSError as error:
        print(f"uhmm: cannot ask the compiler which archive to use: {error}")
        return None
    if probe.returncode:
        print("uhmm: cannot ask the compiler which archive to use:")
        print(probe.stderr.decode(errors="replace"))
        return None
    found = re.search(rb'uhmm_target "(.+)"', probe.stdout)
    return found[1].decode() if found else None


target = find_target()
if target and (archive := extras / "lib" / f"{target}.a").is_file():
    print(f"uhmm: using the archive for {target}")
    build.Append(LIBS=[build.File(str(archive))])
