/* As much of Arduino as the sketches use, on standard output. */
#include <math.h>
#include <stdio.h>

static const struct {
    explicit operator bool() const { return true; }
    void begin(long) const {}
    void print(int number) const { printf("%d", number); }
    void print(const char *text) const { printf("%s", text); }
    void println(const char *text) const { puts(text); }
} Serial = {};

inline void delay(unsigned long) {}
