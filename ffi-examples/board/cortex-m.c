/* Start-up for a Cortex-M under QEMU. newlib's _start does the rest, and calls main. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

extern uint32_t data_image[], data_start[], data_end[], stack_top[];
void _start(void);
void reset(void);

void reset(void)
{
#if defined __ARM_FP || defined __ARM_FEATURE_MVE
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* CPACR: turn the FPU on. */
#endif
    *(volatile uint32_t *)0xE000ED14 |= 1u << 3; /* CCR.UNALIGN_TRP: fault on unaligned access. */
    __asm__ volatile("dsb\n isb");
    for (uint32_t *from = data_image, *to = data_start; to < data_end;) {
        *to++ = *from++;
    }
    _start();
}

#ifndef __ARM_ARCH_6M__
/* newlib's makes unaligned accesses on these cores. `volatile` keeps the loops from becoming calls to it. */
__attribute__((used)) void *memcpy(void *restrict destination, const void *restrict source, size_t bytes)
{
    typedef uint32_t __attribute__((may_alias)) word;
    uintptr_t to = (uintptr_t)destination, from = (uintptr_t)source;
    for (; (to | from) % 4 == 0 && bytes >= 4; to += 4, from += 4, bytes -= 4) {
        *(volatile word *)to = *(const word *)from;
    }
    for (; bytes > 0; bytes--) {
        *(volatile uint8_t *)to++ = *(const uint8_t *)from++;
    }
    return destination;
}
#endif

#if __ARM_ARCH >= 8
/* On the Cortex-M55's machine, newlib's own believes that there is no heap. */
__attribute__((used)) void *_sbrk(ptrdiff_t bytes)
{
    extern char end[];
    static char *top = end;
    return (top += bytes) - bytes;
}
#endif

static void fault(void)
{
    static const char message[] = "processor fault\n";
    write(STDERR_FILENO, message, sizeof message - 1);
    _exit(99);
}

/* A program that starts the SysTick timer defines its own. */
void systick(void) __attribute__((weak, alias("fault")));

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[15])(void);
} vectors = {stack_top, {reset, fault, fault, fault, fault, fault, [14] = systick}};
