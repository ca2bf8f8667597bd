/* What the traced programs share. */
#include <unistd.h>

#define OK(call) ((call) ? _exit(2) : (void)0)
#define APART __attribute__((noinline))

/* A measured region runs from one call of this to the next. */
APART void mark(void) { __asm__ volatile("" ::: "memory"); }
