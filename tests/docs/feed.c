/*
 * Runs the C of a job's page, page.inc, on the rows of numbers on standard input.
 * A macro names the page, if its C has more than on_reading.
 */
#include "check.h"
#include "page.inc"

enum { MOST_COLUMNS = 8 };

#if defined(PAGE_activity)
static void on_row(const float *row) { on_sample((int16_t)row[0], (int16_t)row[1], (int16_t)row[2]); }

#elif defined(PAGE_smoothing)
static void on_row(const float *row)
{
    const int8_t outputs[] = {(int8_t)row[0], (int8_t)row[1], (int8_t)row[2]};
    on_inference(outputs);
}

#elif defined(PAGE_classifying)
/* A row starts with 1 if it is its recording's last. */
static void on_row(const float *row)
{
    on_reading(row + 1);
    if (row[0] == 1) on_release();
}

#elif defined(PAGE_field)
/* A row starts with what to do: learn it as a state, filter it, or change the model first. */
enum { FILTER = PUMP_STATES, DOWNLOAD, PERSONALISE };

static void download(void)
{
    static uint32_t image[PUMP_IMAGE_WORDS];
    FILE *file = fopen("better.uhmm", "rb");
    if (!file || !pump_filter_self_test()) exit(1);
    on_download(image, fread(image, 1, sizeof image, file));
    fclose(file);
}

static void on_row(const float *row)
{
    static struct pump_filter filter;
    if (row[0] < FILTER) {
        check(on_lesson(row + 1, (uint8_t)row[0]));
        return;
    }
    if (row[0] == DOWNLOAD) download();
    if (row[0] == PERSONALISE) check(on_lessons_done());
    check(pump_filter_push(&filter, row + 1));
    puts(pump_state_names[pump_filter_state(&filter)]);
}

#else
static void on_row(const float *row) { on_reading(row); }
#endif

int main(void)
{
    char line[200];
    while (fgets(line, sizeof line, stdin)) {
        float row[MOST_COLUMNS];
        char *cell = line;
        for (int column = 0; column < MOST_COLUMNS; column++) {
            row[column] = strtof(cell, &cell);
            cell += *cell == ',';
        }
        on_row(row);
    }
#ifdef PAGE_smoothing
    uint8_t rest[SOUND_LAG + 1];
    uhmm_decided decided;
    check(sound_decoder_flush(&decoder, rest, &decided));
    for (size_t i = 0; i < decided.count; i++) puts(sound_state_names[rest[i]]);
#endif
    return 0;
}
