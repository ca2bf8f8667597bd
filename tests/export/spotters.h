/* Tests exported spotters and their banks, as C or as C++. cli/tests/export writes the models and `main`. */
#include "../c/generate.h"
#include "../c/test.h"

static inline unsigned long bits_of(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static inline void print_event(const uhmm_event *event, size_t row)
{
    if (event->found) {
        printf(" %d %d %d %d %08lx;", event->index, (int)event->start, (int)event->end, (int)row, bits_of(event->score));
    }
}

/* Defines NAME_test, which prints each event and then the pick. `part` turns a row into what a push takes. */
#define SPOTTER(name, NAME, part)                                                                  \
    static void name##_test(void)                                                                  \
    {                                                                                              \
        struct name##_spotter *spotter = (struct name##_spotter *)fenced(sizeof *spotter), dear;   \
        struct name##_bank *bank = (struct name##_bank *)memset(fenced(sizeof *bank), 0, sizeof *bank); \
        uhmm_event event;                                                                          \
        uhmm_pick pick = {0, 0, 0, 0};                                                             \
        memset(spotter, 0, sizeof *spotter);                                                       \
        dear = *spotter;                                                                           \
        dear.price = 1000000000;                                                                   \
        printf("%s:", test_name = #name);                                                          \
        for (size_t t = 0; t < COUNT(name##_inputs); t++) {                                        \
            const struct name##_spotter snapshot = *spotter;                                       \
            CHECK(name##_spotter_push(spotter, name##_inputs[t] part, NULL) == UHMM_ERROR_POINTER); \
            SAME(spotter, &snapshot, sizeof snapshot);                                             \
            OK(name##_spotter_push(spotter, name##_inputs[0] part, &event));                       \
            *spotter = snapshot;                                                                   \
            OK(name##_spotter_push(spotter, name##_inputs[t] part, &event));                       \
            print_event(&event, t);                                                                \
            OK(name##_bank_push(bank, name##_inputs[t] part));                                     \
            CHECK(name##_spotter_ignored(spotter) == name##_bank_ignored(bank));                   \
            OK(name##_spotter_push(&dear, name##_inputs[t] part, &event));                         \
            CHECK(!event.found);                                                                   \
        }                                                                                          \
        OK(name##_spotter_flush(spotter, &event));                                                 \
        print_event(&event, COUNT(name##_inputs) - 1);                                             \
        OK(name##_bank_pick(bank, &pick));                                                         \
        printf(" pick %d %08lx %d\n", (int)pick.index, bits_of(pick.log_likelihood), pick.fits);   \
        /* Whatever bytes it holds, an event's class is an index that callers can use. */          \
        for (size_t t = 0; t < 400; t++) {                                                         \
            ((uint8_t *)spotter)[random_below(t % 2 ? 44 : sizeof *spotter)] = (uint8_t)random_below(256); \
            event.found = 0;                                                                       \
            (void)(t % 5 ? name##_spotter_push(spotter, name##_inputs[t % 7] part, &event)         \
                         : name##_spotter_flush(spotter, &event));                                 \
            CHECK(!event.found || event.index < NAME##_CLASSES - 1);                               \
        }                                                                                          \
        finish_test();                                                                             \
    }
