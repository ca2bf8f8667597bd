#include "check.h" /* Stops with a message unless a call returns UHMM_OK. */
#include "pump.h"  /* The exported model: constant, so it lies in flash. */

int main(void)
{
    static const float readings[][PUMP_FEATURES] = {
        {0.3f, 0.05f}, {3.1f, 0.42f}, {65535, 0.44f} /* A glitch. */, {4.1f, 0.65f}, {4.9f, 1.1f}};
    static struct pump_filter filter;

    for (int t = 0; t < 5; t++) {
        check(pump_filter_push(&filter, readings[t]));
        printf("jammed: %.0f%%\n", 100.0 * (double)filter.belief[PUMP_STATE_JAMMED]);
    }
    return 0;
}
