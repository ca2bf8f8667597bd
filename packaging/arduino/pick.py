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
    if xtensa := re.match(r"(xtensa-esp32\w*)-elf-", Path(command[0]).name):
        return f"{xtensa[1]}-none-elf"
    try:
        probe = [*command, "-w", "-E", str(extras / "target.c")]
        said = subprocess.run(probe, env=build["ENV"], capture_output=True, check=False).stdout
    except OSError:
        return None
    found = re.search(rb'uhmm_target "(.+)"', said)
    return found[1].decode() if found else None


target = find_target()
if target and (extras / "lib" / target).is_dir():
    print(f"uhmm: using the archive for {target}")
    build.Append(LIBPATH=[str(extras / "lib" / target)], LIBS=["uhmm"])
