/* Prints the state of each row of a file of light and CO2 readings, by an exported decoder. */
#include "check.h"
#include "office.h"
#include <math.h>
#include <string.h>

static void print(const uint8_t *states, uhmm_decided decided)
{
    for (size_t i = 0; i < decided.count; i++) puts(office_state_names[states[i]]);
}

static float cell(const char *text)
{
    char *end;
    float value = strtof(text, &end);
    return end == text ? NAN : value;
}

int main(int argc, char **argv)
{
    static struct office_decoder decoder;
    uint8_t states[OFFICE_LAG + 1];
    uhmm_decided decided;
    char line[80];
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!file || !fgets(line, sizeof line, file)) return 1;
    puts("state");
    while (fgets(line, sizeof line, file)) {
        const float reading[OFFICE_FEATURES] = {cell(line), cell(strchr(line, ',') + 1)};
        check(office_decoder_push(&decoder, reading, states, &decided));
        print(states, decided);
    }
    check(office_decoder_flush(&decoder, states, &decided));
    print(states, decided);
    return 0;
}
