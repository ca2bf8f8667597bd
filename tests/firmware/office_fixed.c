/* The office's fixed-point filter on a file of light and CO2 in its units. It prints each row's state. */
#include "office.h"

int push(const int32_t *reading);

/* All that firmware needs, to be measured. */
int push(const int32_t *reading)
{
    static struct office_filter filter;
    return office_filter_push(&filter, reading) == UHMM_OK ? office_filter_state(&filter) : -1;
}

#if __STDC_HOSTED__
#include <stdio.h>

int main(int argc, char **argv)
{
    long light, co2;
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    while (file && fscanf(file, "%ld %ld", &light, &co2) == 2) {
        printf("%d\n", push((const int32_t[]){light, co2}));
    }
    return 0;
}
#endif
