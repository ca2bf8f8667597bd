/* Preprocessed with the caller's flags, this names the archive that they can link with. It never names
   one that needs a unit that they turn off. */
#if defined __XTENSA__ && defined ESP_PLATFORM
#include "sdkconfig.h"
#endif

/* The compiler does not tell the Xtensa chips apart. So a caller that has no sdkconfig.h takes the chip
   from the compiler's name, xtensa-CHIP-elf-gcc, and defines its macro. */
#if CONFIG_IDF_TARGET_ESP32
uhmm_target "xtensa-esp32-none-elf"
#elif CONFIG_IDF_TARGET_ESP32S2
uhmm_target "xtensa-esp32s2-none-elf"
#elif CONFIG_IDF_TARGET_ESP32S3
uhmm_target "xtensa-esp32s3-none-elf"

#elif defined __linux__ || defined __APPLE__ || defined _WIN32
uhmm_target "host"
#if defined __linux__ && defined __aarch64__
uhmm_cross "aarch64-unknown-linux-gnu"
#elif defined __MINGW64__ && defined __x86_64__
uhmm_cross "x86_64-pc-windows-gnu"
#endif

#elif __ARM_ARCH_PROFILE == 'M' && !defined __ARM_BIG_ENDIAN
#if defined __ARM_PCS_VFP && !(__ARM_FP & 4)
/* Floats would be passed in the registers of an FPU that is not there. */
#elif __ARM_ARCH_ISA_THUMB == 1
uhmm_target "thumbv6m-none-eabi"
#elif __ARM_ARCH >= 8 && defined __ARM_PCS_VFP && __ARM_FEATURE_MVE & 2
uhmm_target "thumbv8m.main-none-eabihf+helium"
#elif __ARM_ARCH >= 8 && defined __ARM_PCS_VFP
uhmm_target "thumbv8m.main-none-eabihf"
#elif __ARM_ARCH >= 8 && __ARM_FP & 4 && !defined __SOFTFP__
uhmm_target "thumbv8m.main-none-eabi+fpu"
#elif __ARM_ARCH >= 8
uhmm_target "thumbv8m.main-none-eabi"
#elif defined __ARM_FEATURE_DSP && defined __ARM_PCS_VFP
uhmm_target "thumbv7em-none-eabihf"
#elif defined __ARM_FEATURE_DSP && __ARM_FP & 4 && !defined __SOFTFP__
uhmm_target "thumbv7em-none-eabi+fpu"
#elif defined __ARM_FEATURE_DSP
uhmm_target "thumbv7em-none-eabi"
#elif !defined __ARM_PCS_VFP
uhmm_target "thumbv7m-none-eabi"
#endif

#elif __riscv_xlen == 32 && defined __riscv_mul && defined __riscv_compressed && !defined __riscv_32e
#if defined __riscv_float_abi_soft
uhmm_target "riscv32imc-unknown-none-elf"
#elif defined __riscv_float_abi_single && defined __riscv_atomic
uhmm_target "riscv32imafc-unknown-none-elf"
#endif

#elif defined __AVR_ATmega2560__
uhmm_target "avr-none"
#endif
