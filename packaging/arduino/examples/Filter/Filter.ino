// Has the pump jammed? One call a reading gives the probability of each state.
//
// pump.h came from a log of the pump's current and vibration:
//   uhmm train pump.csv --observe current,vibration --state state -o pump.json
//   uhmm export pump.json --self-test -o pump.h
#include <uhmm.h>

#include "pump.h"

// Put your sensors in the place of these. The third is a glitch.
static const float readings[][PUMP_FEATURES] = {
    {0.3f, 0.05f}, {3.1f, 0.42f}, {65535, 0.44f}, {4.1f, 0.65f}, {4.9f, 1.1f}};
static size_t next;
static struct pump_filter filter;

void setup()
{
    Serial.begin(115200);
    while (!Serial) {
    }
    Serial.println(pump_filter_self_test() ? "the same bits as the host" : "the self-test failed");
}

void loop()
{
    if (next < sizeof readings / sizeof *readings && pump_filter_push(&filter, readings[next++]) == UHMM_OK) {
        Serial.print("jammed: ");
        Serial.print((int)(100 * filter.belief[PUMP_STATE_JAMMED] + 0.5f));
        Serial.println("%");
    }
}
