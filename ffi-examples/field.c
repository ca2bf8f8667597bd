/*
 * A model's life in the field. activity.h is from `uhmm export --updatable`. The firmware receives a better model, and
 * then fits it to its wearer.
 *
 * Usage: field IMAGE LESSONS READINGS. A reading is a row of whole numbers, and a lesson has its label after them.
 * It prints each change of state in the readings, under the new model and then under the personal one.
 */
#include "activity.h"
#include "check.h"
#include <string.h>

static uint32_t received[ACTIVITY_IMAGE_WORDS], personal[ACTIVITY_IMAGE_WORDS];

static FILE *open_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(1);
    }
    return file;
}

/* Returns the rest of the line. */
static char *parse(char *cell, float reading[ACTIVITY_FEATURES])
{
    for (int axis = 0; axis < ACTIVITY_FEATURES; axis++) reading[axis] = (float)strtol(cell + (axis > 0), &cell, 10);
    return cell;
}

static void follow(FILE *readings)
{
    static struct activity_filter filter; /* It starts afresh under each model. */
    char line[80];
    int shown = -1;
    rewind(readings);
    for (unsigned long row = 0; fgets(line, sizeof line, readings); row++) {
        float reading[ACTIVITY_FEATURES];
        parse(line, reading);
        check(activity_filter_push(&filter, reading));
        if (activity_filter_state(&filter) != shown) {
            shown = activity_filter_state(&filter);
            printf("%lu %s\n", row, activity_state_names[shown]);
        }
    }
}

static void learn(FILE *lessons)
{
    static struct activity_learner learner;
    char line[80];
    while (fgets(line, sizeof line, lessons)) {
        float reading[ACTIVITY_FEATURES];
        const char *label = strtok(parse(line, reading), ",\r\n");
        uint8_t state = UHMM_MISSING;
        for (uint8_t k = 0; label && k < ACTIVITY_STATES; k++) {
            if (!strcmp(label, activity_state_names[k])) state = k;
        }
        check(activity_learner_push(&learner, reading, state));
    }
    check(activity_learner_commit(&learner, personal));
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: field IMAGE LESSONS READINGS\n", stderr);
        return 1;
    }
    FILE *readings = open_file(argv[3]);
    const size_t size = fread(received, 1, sizeof received, open_file(argv[1]));

    /* As if the radio had flipped a bit. */
    received[size / 8] ^= 1;
    puts(uhmm_status_message(activity_use(received, size)));
    received[size / 8] ^= 1;

    check(activity_use(received, size));
    follow(readings);

    learn(open_file(argv[2]));
    check(activity_use(personal, sizeof personal));
    follow(readings);
    return 0;
}
