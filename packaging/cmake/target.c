/* Preprocessed with the caller's flags, this names the Rust target that they can link with. */
#if defined __linux__ || defined __APPLE__ || defined _WIN32
uhmm_target "host"
#elif defined __ARM_BIG_ENDIAN
#elif defined __ARM_PCS_VFP && defined __ARM_ARCH_7EM__
uhmm_target "thumbv7em-none-eabihf"
#elif defined __ARM_PCS_VFP && defined __ARM_ARCH_8M_MAIN__
uhmm_target "thumbv8m.main-none-eabihf"
#elif defined __ARM_ARCH_6M__
uhmm_target "thumbv6m-none-eabi"
#elif defined __ARM_ARCH_7M__
uhmm_target "thumbv7m-none-eabi"
#elif defined __ARM_ARCH_7EM__
uhmm_target "thumbv7em-none-eabi"
#elif defined __ARM_ARCH_8M_MAIN__
uhmm_target "thumbv8m.main-none-eabi"
#elif __riscv_xlen == 32 && defined __riscv_mul && defined __riscv_compressed && !defined __riscv_32e
#if defined __riscv_float_abi_soft
uhmm_target "riscv32imc-unknown-none-elf"
#elif defined __riscv_float_abi_single && defined __riscv_atomic
uhmm_target "riscv32imafc-unknown-none-elf"
#endif
#endif
