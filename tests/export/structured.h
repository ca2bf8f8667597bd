/* Prints what the streams of models that are not plain give. cli/tests/export writes the models and `main`. */
#include "spotters.h"

/* Each defines NAME_test. `one` is a probability of 1. */
#define LABELLED(name, NAME, one)                                                                  \
    static void name##_test(void)                                                                  \
    {                                                                                              \
        static struct name##_filter filter;                                                        \
        static struct name##_decoder decoder;                                                      \
        uint8_t states[NAME##_LAG + 1];                                                            \
        uhmm_decided decided;                                                                      \
        printf("%s filter:", test_name = #name);                                                   \
        for (size_t t = 0; t < COUNT(name##_inputs); t++) {                                        \
            OK(name##_filter_push(&filter, name##_inputs[t]));                                     \
            OK(name##_filter_push(&filter, NULL) != UHMM_ERROR_POINTER);                           \
            printf(" %s", name##_state_names[name##_filter_state(&filter)]);                       \
            printf(" %08lx", bits_of((float)filter.belief[0] / one));                              \
            printf(" %08lx", bits_of((float)name##_filter_surprise(&filter) / one));               \
        }                                                                                          \
        printf("\n%s decoder:", #name);                                                            \
        for (size_t t = 0; t <= COUNT(name##_inputs); t++) {                                       \
            OK(t < COUNT(name##_inputs) ? name##_decoder_push(&decoder, name##_inputs[t], states, &decided) \
                                        : name##_decoder_flush(&decoder, states, &decided));       \
            for (size_t i = 0; i < decided.count * NAME##_STRIDE; i++) {                           \
                printf(" %s", name##_state_names[states[i / NAME##_STRIDE]]);                      \
            }                                                                                      \
        }                                                                                          \
        OK(name##_filter_skip(NULL, 1) != UHMM_ERROR_POINTER);                                     \
        OK(name##_filter_skip(&filter, 1001));                                                     \
        OK(name##_filter_push(&filter, name##_inputs[0]));                                         \
        printf("\n%s skipped: %08lx\n", #name, bits_of((float)filter.belief[0] / one));            \
        finish_test();                                                                             \
    }

#define SPOTTED(name, NAME, one)                                                                   \
    static void name##_test(void)                                                                  \
    {                                                                                              \
        static struct name##_spotter spotter;                                                      \
        uhmm_event event;                                                                          \
        printf("%s events:", test_name = #name);                                                   \
        for (size_t t = 0; t <= COUNT(name##_inputs); t++) {                                       \
            OK(t < COUNT(name##_inputs) ? name##_spotter_push(&spotter, name##_inputs[t], &event)  \
                                        : name##_spotter_flush(&spotter, &event));                 \
            if (event.found) printf(" %lu-%lu", (unsigned long)event.start, (unsigned long)event.end); \
        }                                                                                          \
        printf("\n");                                                                              \
        finish_test();                                                                             \
    }

#define WATCHED(name, NAME, one)                                                                   \
    static void name##_test(void)                                                                  \
    {                                                                                              \
        static struct name##_monitor monitor;                                                      \
        uhmm_alarm alarm;                                                                          \
        printf("%s alarms:", test_name = #name);                                                   \
        for (size_t t = 0; t < COUNT(name##_inputs); t++) {                                        \
            OK(name##_monitor_push(&monitor, NULL, &alarm) != UHMM_ERROR_POINTER);                 \
            OK(name##_monitor_push(&monitor, name##_inputs[t], &alarm));                           \
            printf(" %08lx%s", bits_of(alarm.score), alarm.raised ? name##_feature_names[alarm.cause] : ""); \
        }                                                                                          \
        printf("\n");                                                                              \
        finish_test();                                                                             \
    }
