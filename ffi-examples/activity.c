/*
 * Follows a wearer's activity from raw accelerations, with the model that `uhmm export` wrote into activity.h.
 * Its front end makes the features, so this is the same call as for any other model, with or without --fixed-point.
 *
 * Usage: activity FILE, where FILE has a row of whole numbers for each reading. It prints each change of state.
 */
#include "activity.h"
#include "check.h"

#ifdef ACTIVITY_RESOLUTION_X
typedef int32_t number;
#else
typedef float number;
#endif

int main(int argc, char **argv)
{
    static struct activity_filter filter;
    char line[80];
    int shown = -1;
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!file) {
        fputs("usage: activity FILE\n", stderr);
        return 1;
    }
    for (unsigned long row = 0; fgets(line, sizeof line, file); row++) {
        number reading[ACTIVITY_FEATURES];
        char *cell = line;
        for (int axis = 0; axis < ACTIVITY_FEATURES; axis++) {
            reading[axis] = (number)strtol(cell + (axis > 0), &cell, 10);
        }
        check(activity_filter_push(&filter, reading));
        if (activity_filter_state(&filter) != shown) {
            shown = activity_filter_state(&filter);
            printf("%lu %s\n", row, activity_state_names[shown]);
        }
    }
    return fclose(file);
}
