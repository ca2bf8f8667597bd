"""For PlatformIO: links the archive that suits the build's compiler and flags, and says which."""

import re
import subprocess
import sys
from pathlib import Path

from SCons.Script import Import

Import("env")
build = globals()["env"]
extras = Path(build.Dir(".").srcnode().abspath)
command = [str(word) for word in build.subst_list("$CC $CFLAGS $CCFLAGS")[0]]
said = subprocess.run(
    [*command, "-w", "-E", extras / "target.c"],
    env=build["ENV"],
    stdout=subprocess.PIPE,
    text=True,
    check=False,
).stdout
rows = map(str.split, (extras / "folders.txt").read_text().splitlines())
folders = {target: folder for folder, target in rows}
found = re.search(r'uhmm_target "(.+)"', said)
if not found or found[1] not in folders:
    sys.exit(f"uhmm has no archive for this board. It has: {', '.join(folders)}")
print(f"uhmm: using the archive for {found[1]}")
build.Append(LIBPATH=[str(extras.parent / "src" / folders[found[1]])], LIBS=["uhmm"])
