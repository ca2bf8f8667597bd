// Finds gestures in an endless stream of motion readings.
//
// hand.h came from a made-up log, in which each row has a gesture or "none":
//   uhmm train hand.csv --class gesture --background none -o hand.json
//   uhmm export hand.json -o hand.h
#include <uhmm.h>

#include "hand.h"

static struct hand_spotter spotter;

// Put your sensor in the place of this. It rests, then makes the first gesture, and so on with the second.
static void read_sensor(float *reading)
{
    static int step;
    int t = step % 200 - 100, gesture = 1 + step / 200;
    for (int axis = 1; axis <= HAND_FEATURES; axis++) {
        reading[axis - 1] = t < 0 ? 0 : 900 * sinf((float)((gesture + axis) * t) / 100 + (float)(gesture * axis));
    }
    step = (step + 1) % 400;
}

void setup()
{
    Serial.begin(115200);
    while (!Serial) {
    }
}

void loop()
{
    float reading[HAND_FEATURES];
    uhmm_event event;
    read_sensor(reading);
    if (hand_spotter_push(&spotter, reading, &event) == UHMM_OK && event.found) {
        Serial.println(hand_class_names[event.index]);
    }
    delay(10);
}
