/* Rust's prebuilt forms of these make unaligned accesses, whatever flags the program is built with. */
#include <stddef.h>
#include <stdint.h>

void *memset(void *to, int byte, size_t bytes)
{
    while (bytes-- > 0) {
        ((volatile uint8_t *)to)[bytes] = (uint8_t)byte;
    }
    return to;
}

void *memmove(void *to, const void *from, size_t bytes)
{
    for (size_t done = 0; done < bytes; done++) {
        size_t place = (uintptr_t)to < (uintptr_t)from ? done : bytes - 1 - done;
        ((volatile uint8_t *)to)[place] = ((const uint8_t *)from)[place];
    }
    return to;
}

/* Each has variants for aligned addresses, whose names end in 4 and 8. */
#define AEABI(name, parameters, body)                                                              \
    void __aeabi_##name parameters { body; }                                                       \
    void __aeabi_##name##4 parameters { body; }                                                    \
    void __aeabi_##name##8 parameters { body; }

AEABI(memclr, (void *to, size_t bytes), memset(to, 0, bytes))
AEABI(memset, (void *to, size_t bytes, int byte), memset(to, byte, bytes))
AEABI(memcpy, (void *to, const void *from, size_t bytes), memmove(to, from, bytes))
AEABI(memmove, (void *to, const void *from, size_t bytes), memmove(to, from, bytes))
