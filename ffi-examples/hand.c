/*
 * Spots gestures in the endless readings of a sensor on the hand, with the spotter that `uhmm export`
 * wrote into hand.h.
 *
 * Usage: hand [FILE], where FILE has a header and then a row of numbers for each reading. Without a
 * file, it acts out each gesture as the model imagines it.
 */
#include "check.h"
#include "hand.h"
#include <math.h>
#include <string.h>

static struct hand_spotter spotter;
static unsigned long rows;

static void show(const uhmm_event *event)
{
    if (event->found) {
        printf("%s,%lu,%lu,%lu,%.9g\n", hand_class_names[event->index], (unsigned long)event->start,
               (unsigned long)event->end, rows - 1, (double)event->score);
    }
}

static void on_reading(const float reading[HAND_FEATURES])
{
    uhmm_event event;
    check(hand_spotter_push(&spotter, reading, &event));
    rows++;
    show(&event);
}

static void read_log(const char *name)
{
    char line[200];
    FILE *file = fopen(name, "r");
    if (!file || !fgets(line, sizeof line, file)) {
        fprintf(stderr, "cannot read %s\n", name);
        exit(1);
    }
    while (fgets(line, sizeof line, file)) {
        float reading[HAND_FEATURES];
        char *cell = line, *end;
        for (int i = 0; i < HAND_FEATURES; i++) {
            float value = strtof(cell, &end);
            reading[i] = end == cell ? NAN : value;
            cell = end + strcspn(end, ",");
            cell += *cell == ',';
        }
        on_reading(reading);
    }
    fclose(file);
}

/* The mean reading of each of a model's states in turn. */
static void act_out(const uhmm_gaussians *model)
{
    for (int step = 0; step < 12 * HAND_STATES; step++) {
        on_reading(model->means + step / 12 * HAND_FEATURES);
    }
}

int main(int argc, char **argv)
{
    uhmm_event event;
    puts("class,start,end,decided,score");
    if (argc > 1) {
        read_log(argv[1]);
    }
    for (int gesture = 0; argc <= 1 && gesture < HAND_CLASSES - 1; gesture++) {
        act_out(&hand_gaussians[HAND_CLASS_NONE]);
        act_out(&hand_gaussians[gesture]);
    }
    check(hand_spotter_flush(&spotter, &event));
    show(&event);
    return 0;
}
