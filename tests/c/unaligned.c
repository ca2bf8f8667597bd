/* A Cortex-M board must fault here, or the other tests would not notice an unaligned access. */
#include <stdint.h>

int main(void)
{
    static uint32_t words[2];
    uint32_t word;
    __asm__ volatile("ldr %0, [%1]" : "=l"(word) : "l"((uintptr_t)words + 1) : "memory");
    return (int)word;
}
