"""Links a sketch for real boards, with the folder that arduino-cli would choose for each.

Usage: arduino_boards.py LIBRARY

The named boards' values are from their cores' boards.txt and platform.txt. The older rule is from
findExpectedPrecompiledLibFolder in arduino-cli, and the newer one from its pull request 3199.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ARM, RISCV = "arm-none-eabi-g++ -mthumb", "riscv64-unknown-elf-g++"
# There is no Xtensa compiler to hand, so these boards are only compiled for, with its macros.
XTENSA = f"{RISCV} -U__riscv_xlen -D__XTENSA__ -DESP_PLATFORM"
M0, M3, M4 = "thumbv6m-none-eabi", "thumbv7m-none-eabi", "thumbv7em-none-eabi"
M33, RV32 = "thumbv8m.main-none-eabi", "riscv32imc-unknown-none-elf"
SKETCH = '#include <uhmm.h>\nextern "C" int sketch() { return *uhmm_status_message(UHMM_OK); }\n'


@dataclass
class Board:
    name: str
    archive: str
    mcu: str
    compiler: str
    # build.fpu and build.float-abi, if its core has them.
    properties: tuple[str, str] | None = None

    def values(self) -> list[str]:
        """Those of the compiler's -mfpu and -mfloat-abi, as far as it has them."""
        flags = dict(flag.split("=") for flag in self.compiler.split() if "=" in flag)
        return [flags[name] for name in ("-mfpu", "-mfloat-abi") if name in flags]


def cortex(name: str, archive: str, core: str, fpu: str = "", abi: str = "") -> Board:
    """A board whose core keeps whole flags in build.fpu and build.float-abi."""
    flags = (fpu and f"-mfpu={fpu}", abi and f"-mfloat-abi={abi}")
    return Board(name, archive, core, f"{ARM} -mcpu={core} {' '.join(flags)}", flags)


def teensy(version: str, archive: str, chip: str, core: str, fpu: str = "") -> Board:
    floats = fpu and f"-mfloat-abi=hard -mfpu={fpu}"
    return Board(f"Teensy {version}", archive, chip, f"{ARM} -mcpu={core} {floats}")


def esp32(chip: str, archive: str, flags: str) -> Board:
    return Board(chip, archive, chip, f"{RISCV} {flags}")


def xtensa(chip: str) -> Board:
    compiler = f"{XTENSA} -DCONFIG_IDF_TARGET_{chip.upper()}"
    return Board(chip, f"xtensa-{chip}-none-elf", chip, compiler)


PICO_2 = f"{ARM} -mcpu=cortex-m33 -march=armv8-m.main+fp+dsp -mfloat-abi=softfp -mcmse"
HAZARD_3 = f"{RISCV} -march=rv32imac_zicsr_zifencei_zba_zbb_zbs_zbkb -mabi=ilp32"
BOARDS = [
    Board("Mega", "avr-none", "atmega2560", "avr-g++ -mmcu=atmega2560 -flto"),
    cortex("Uno R4", f"{M4}hf", "cortex-m4", "fpv4-sp-d16", "hard"),
    cortex("Portenta C33", f"{M33}hf", "cortex-m33", "fpv5-sp-d16", "hard"),
    cortex("Nano 33 BLE", f"{M4}+fpu", "cortex-m4", "fpv4-sp-d16", "softfp"),
    cortex("Portenta H7 and Giga", f"{M4}+fpu", "cortex-m7", "fpv5-d16", "softfp"),
    cortex("Nano RP2040 Connect", M0, "cortex-m0plus"),
    cortex("STM32F1", M3, "cortex-m3"),
    cortex("STM32G4", f"{M4}hf", "cortex-m4", "fpv4-sp-d16", "hard"),
    # STM32duino gave every FPU the Cortex-M4's name until late 2025.
    cortex("STM32H7, earlier", f"{M4}hf", "cortex-m7", "fpv4-sp-d16", "hard"),
    cortex("STM32H7", f"{M4}hf", "cortex-m7", "fpv5-sp-d16", "hard"),
    cortex("STM32U5, earlier", f"{M33}hf", "cortex-m33", "fpv4-sp-d16", "hard"),
    cortex("STM32U5", f"{M33}hf", "cortex-m33", "fpv5-sp-d16", "hard"),
    Board("Pico", M0, "cortex-m0plus", f"{ARM} -march=armv6-m -mcpu=cortex-m0plus"),
    Board("Pico 2", f"{M33}+fpu", "cortex-m33", PICO_2),
    Board("Pico 2, RISC-V", RV32, "rv32imac", HAZARD_3),
    teensy("LC", M0, "mkl26z64", "cortex-m0plus"),
    teensy("3.0", M4, "mk20dx128", "cortex-m4"),
    teensy("3.2", M4, "mk20dx256", "cortex-m4"),
    teensy("3.5", f"{M4}hf", "mk64fx512", "cortex-m4", "fpv4-sp-d16"),
    teensy("3.6", f"{M4}hf", "mk66fx1m0", "cortex-m4", "fpv4-sp-d16"),
    teensy("4.1", f"{M4}hf", "imxrt1062", "cortex-m7", "fpv5-d16"),
    *(esp32(f"esp32{chip}", RV32, "-march=rv32imc -mabi=ilp32") for chip in ("c2", "c3")),
    *(
        esp32(f"esp32{chip}", RV32, "-march=rv32imac -mabi=ilp32")
        for chip in ("c5", "c6", "c61", "h2")
    ),
    esp32("esp32p4", "riscv32imafc-unknown-none-elf", "-march=rv32imafc -mabi=ilp32f"),
    *map(xtensa, ("esp32", "esp32s2", "esp32s3")),
    cortex("An M0", M0, "cortex-m0"),
    cortex("An M23", M0, "cortex-m23"),
    cortex("An M4 with no FPU", M4, "cortex-m4"),
    cortex("An M7 with no FPU", M4, "cortex-m7"),
    cortex("An M7 with a double FPU", f"{M4}hf", "cortex-m7", "fpv5-d16", "hard"),
    cortex("An M7 in softfp", f"{M4}+fpu", "cortex-m7", "fpv5-sp-d16", "softfp"),
    cortex("An M33 in softfp", f"{M33}+fpu", "cortex-m33", "fpv5-sp-d16", "softfp"),
    Board("An M55", f"{M33}hf+helium", "cortex-m55", f"{ARM} -mcpu=cortex-m55 -mfloat-abi=hard"),
]
SOFT_M33 = Board("An M33 in soft", M33, "cortex-m33", f"{ARM} -mcpu=cortex-m33 -mfloat-abi=soft")


def older_subfolder(board: Board) -> str:
    """Up to arduino-cli 1.5.0."""
    return "-".join(board.values())


def newer_subfolder(board: Board) -> str:
    """From 1.5.1. A board that has only one of the two values gets no subfolder."""
    values = board.properties or board.values()
    return "-".join(values) if len(values) == 2 else ""


def folder(library: Path, board: Board, rule: Callable[[Board], str]) -> Path | None:
    """The subfolder if it has a file in it, or else the chip's folder if that has."""
    chip = library / "src" / board.mcu
    places = (chip / rule(board), chip)
    return next((own for own in places if any(map(Path.is_file, own.glob("*")))), None)


def build(library: Path, board: Board, *flags: str) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as work:
        Path(work, "sketch.cpp").write_text(SKETCH)
        Path(work, "sdkconfig.h").touch()
        command = [*board.compiler.split(), "-Wall", "-Wextra", "-Werror", "-ffreestanding"]
        command += ["-fno-exceptions", "-I.", f"-I{library}/src", "sketch.cpp", *flags]
        return subprocess.run(command, cwd=work, capture_output=True, text=True, check=False)


def link(library: Path, board: Board, place: Path | None) -> subprocess.CompletedProcess[str]:
    assert place, f"{board.name} has no folder"
    options = "-Wl,--entry=sketch,--gc-sections,--trace"
    return build(library, board, "-nostdlib", options, f"-L{place}", "-luhmm")


def check_refusal(done: subprocess.CompletedProcess[str], message: str) -> None:
    assert done.returncode and message in done.stderr, f"no {message!r} from {done}"


def check_link(library: Path, board: Board, place: Path | None) -> None:
    done = link(library, board, place)
    assert not done.returncode and not done.stderr, f"{board.name}: {done.stderr}"
    assert f"extras/lib/{board.archive}.a" in done.stdout, f"{board.name}: {done}"


def check_board(library: Path, board: Board, place: Path | None) -> None:
    if not board.archive.startswith("xtensa"):
        check_link(library, board, place)
    elif not (library / "extras/lib" / board.archive).exists():
        check_refusal(build(library, board, "-c"), "install Espressif's Rust")
    else:
        assert place and f"/{board.archive}.a" in (place / "libuhmm.a").read_text().splitlines()[0]
        done = build(library, board, "-c")
        assert not done.returncode and not done.stderr, f"{board.name}: {done.stderr}"


def copy_script(library: Path, board: Board, script: str) -> None:
    """As the manual says: into the first folder that arduino-cli looks in."""
    first = library / "src" / board.mcu / newer_subfolder(board)
    first.mkdir(parents=True, exist_ok=True)
    shutil.copy(library / script, first)
    check_link(library, board, folder(library, board, newer_subfolder))


def follow_advice(library: Path, board: Board) -> None:
    done = link(library, board, folder(library, board, newer_subfolder))
    check_refusal(done, "this board needs another archive")
    (script,) = re.findall(r"copy (\S+) into the first folder", done.stderr)
    copy_script(library, board, script)


def check_remedies(library: Path) -> None:
    named = {board.name: board for board in BOARDS}
    # Without the guard it would link, and leave its FPU idle. Its new subfolder is its own.
    follow_advice(library, cortex("An odd M4", f"{M4}+fpu", "cortex-m4", "vfpv4-d16", "softfp"))
    check_link(library, named["An M4 with no FPU"], library / "src/cortex-m4")

    # These would fault for want of an FPU. They share the Pico 2's folder, which stays guarded.
    bare_m33 = Board("An M33 with no FPU flags", M33, "cortex-m33", f"{ARM} -mcpu=cortex-m33")
    for board in (bare_m33, SOFT_M33):
        follow_advice(library, board)
        follow_advice(library, named["Pico 2"])

    for board in (
        teensy("of a new kind", M4, "new-chip", "cortex-m4"),
        teensy("of a new kind, with an FPU", f"{M4}hf", "new-fpu-chip", "cortex-m7", "fpv5-d16"),
    ):
        assert not folder(library, board, newer_subfolder)
        copy_script(library, board, f"extras/lib/{board.archive}/libuhmm.a")


def main(library: Path) -> None:
    unreached = {script.parent for script in library.glob("src/**/libuhmm.a")}
    for board in [*BOARDS, SOFT_M33]:
        rules = [older_subfolder] if board is SOFT_M33 else [older_subfolder, newer_subfolder]
        for place in {folder(library, board, rule) for rule in rules}:
            check_board(library, board, place)
            unreached.discard(place)
    assert not unreached, f"no board reaches {unreached}"

    uno = Board("Uno R3", "", "atmega328p", "avr-g++ -mmcu=atmega328p")
    check_refusal(build(library, uno, "-c"), "uhmm has no archive for this board")
    assert not build(library, uno, "-c", "-DUHMM_OWN_ARCHIVE").returncode

    with tempfile.TemporaryDirectory() as work:
        check_remedies(shutil.copytree(library, Path(work, "uhmm")))
    print("arduino/boards: ok")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
