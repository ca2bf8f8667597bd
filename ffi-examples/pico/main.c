/* Prints on the UART how likely it is that the pump has jammed. */
#include <stdio.h>

#include "pico/stdlib.h"
#include "pump.h"

int main(void)
{
    /* Put your sensors in the place of these. The third is a glitch. */
    static const float readings[][PUMP_FEATURES] = {
        {0.3f, 0.05f}, {3.1f, 0.42f}, {65535, 0.44f}, {4.1f, 0.65f}, {4.9f, 1.1f}};
    static struct pump_filter filter;

    stdio_init_all();
    puts(pump_self_test() ? "the same bits as the host" : "the self-test failed");
    for (int t = 0; t < 5; t++) {
        if (pump_filter_push(&filter, readings[t]) == UHMM_OK) {
            printf("jammed: %d%%\n", (int)(100 * filter.belief[PUMP_STATE_JAMMED] + 0.5f));
        }
    }
    return 0;
}
