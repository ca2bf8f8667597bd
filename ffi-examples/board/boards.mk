# How to build a C program for each board. `run`, beside this file, runs it.
#
# For each board: the target of its libuhmm.a, its compiler, and what it links with.

BOARD_DIR := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))

# cortex-m.c makes an unaligned access fault, as some vendors' start-up code does.
arm_gcc := arm-none-eabi-gcc -mthumb -mno-unaligned-access
# $(call cortex_m,flash address,flash size,RAM address,RAM size)
cortex_m = $(BOARD_DIR)/cortex-m.c --specs=rdimon.specs -T $(BOARD_DIR)/cortex-m.ld \
	-Wl,--defsym=FLASH_START=$1,--defsym=FLASH_SIZE=$2,--defsym=RAM_START=$3,--defsym=RAM_SIZE=$4
riscv = --specs=picolibc.specs --oslib=semihost --crt0=semihost \
	-Wl,--defsym=__flash=0x80000000,--defsym=__flash_size=4M \
	-Wl,--defsym=__ram=0x80400000,--defsym=__ram_size=16M,--defsym=__stack_size=64K

host.target := host
host.cc := $(CC)

m4f.target := thumbv7em-none-eabihf
m4f.cc := $(arm_gcc) -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16
m4f.link := $(call cortex_m,0,4M,0x20000000,4M)

m0.target := thumbv6m-none-eabi
m0.cc := $(arm_gcc) -mcpu=cortex-m0
m0.link := $(call cortex_m,0,256K,0x20000000,16K)

# Cortex-M0 code on the Cortex-M4 machine, for its timer and its larger memories.
m0-large.target := $(m0.target)
m0-large.cc := $(m0.cc)
m0-large.link := $(m4f.link)

rv32.target := riscv32imc-unknown-none-elf
rv32.cc := riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32
# The toolchain has libraries for RV32IM but not for RV32IMC.
rv32.link := $(riscv) -march=rv32im

m3.target := thumbv7m-none-eabi
m3.cc := $(arm_gcc) -mcpu=cortex-m3
m3.link := $(m4f.link)

m4.target := thumbv7em-none-eabi
m4.cc := $(arm_gcc) -mcpu=cortex-m4 -mfloat-abi=soft
m4.link := $(m4f.link)

m7f.target := $(m4f.target)
m7f.cc := $(arm_gcc) -mcpu=cortex-m7 -mfloat-abi=hard -mfpu=fpv5-d16
m7f.link := $(m4f.link)

# Floats are passed as in soft float, though the C uses the FPU.
m7-softfp.target := $(m4.target)+fpu
m7-softfp.cc := $(arm_gcc) -mcpu=cortex-m7 -mfloat-abi=softfp -mfpu=fpv5-sp-d16
m7-softfp.link := $(m4f.link)

m33.target := thumbv8m.main-none-eabi
m33.cc := $(arm_gcc) -mcpu=cortex-m33 -mfloat-abi=soft
m33.link := $(call cortex_m,0x10000000,4M,0x38000000,2M)

m33f.target := thumbv8m.main-none-eabihf
m33f.cc := $(arm_gcc) -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16
m33f.link := $(m33.link)

# A Raspberry Pi Pico 2's flags.
m33-softfp.target := $(m33.target)+fpu
m33-softfp.cc := $(arm_gcc) -mcpu=cortex-m33 -march=armv8-m.main+fp+dsp -mfloat-abi=softfp -mcmse
m33-softfp.link := $(m33.link)

# QEMU has no Cortex-M23 or M85, so their code runs on the M33 and the M55.
m23.target := $(m0.target)
m23.cc := $(arm_gcc) -mcpu=cortex-m23
m23.link := $(m33.link)

m55.target := $(m33f.target)+helium
m55.cc := $(arm_gcc) -mcpu=cortex-m55 -mfloat-abi=hard
m55.link := $(call cortex_m,0,512K,0x21000000,4M)

m85.target := $(m55.target)
# GCC 12.2 knows the M85 only by its architecture.
m85.cc := $(arm_gcc) -march=armv8.1-m.main+mve.fp+fp.dp -mfloat-abi=hard
m85.link := $(m55.link)

m55-nofp.target := $(m33.target)
m55-nofp.cc := $(arm_gcc) -mcpu=cortex-m55+nofp -mfloat-abi=softfp
m55-nofp.link := $(m55.link)

rv32a.target := $(rv32.target)
rv32a.cc := riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32
rv32a.link := $(riscv)

rv32f.target := riscv32imafc-unknown-none-elf
rv32f.cc := riscv64-unknown-elf-gcc -march=rv32imafc -mabi=ilp32f
rv32f.link := $(riscv)

# Other hosts, under emulation.
aarch64.target := aarch64-unknown-linux-gnu
aarch64.cc := aarch64-linux-gnu-gcc
aarch64.link := -static

windows.target := x86_64-pc-windows-gnu
windows.cc := x86_64-w64-mingw32-gcc
