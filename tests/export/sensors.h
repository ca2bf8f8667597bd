/* Tests exported filters and decoders that have no general twins. cli/tests/export writes the models and `main`. */
#include "spotters.h"

/* Defines NAME_test, which prints what the command would. `one` is a probability of 1. */
#define SENSOR(name, NAME, type, one)                                                              \
    static void name##_test(void)                                                                  \
    {                                                                                              \
        struct name##_filter filter, stepped;                                                      \
        struct name##_decoder decoder;                                                             \
        uint8_t states[NAME##_LAG + 1];                                                            \
        uhmm_decided decided;                                                                      \
        type forecast[NAME##_STATES];                                                              \
        memset(&filter, 0, sizeof filter);                                                         \
        memset(&decoder, 0, sizeof decoder);                                                       \
        printf("%s filter:", test_name = #name);                                                   \
        for (size_t t = 0; t < COUNT(name##_inputs); t++) {                                        \
            OK(name##_filter_push(&filter, name##_inputs[t]));                                     \
            printf(" %08lx", bits_of((float)filter.belief[0] / one));                              \
            printf(" %08lx", bits_of((float)name##_filter_surprise(&filter) / one));               \
        }                                                                                          \
        printf("\n%s decoder:", #name);                                                            \
        for (size_t t = 0; t <= COUNT(name##_inputs); t++) {                                       \
            OK(t < COUNT(name##_inputs) ? name##_decoder_push(&decoder, name##_inputs[t], states, &decided) \
                                        : name##_decoder_flush(&decoder, states, &decided));       \
            for (size_t i = 0; i < decided.count; i++) printf(" s%d", states[i]);                  \
        }                                                                                          \
        printf("\n%s forecast:", #name);                                                           \
        stepped = filter;                                                                          \
        for (uint32_t steps = 0; steps < 40; steps++) {                                            \
            OK(name##_filter_forecast(&filter, steps, forecast));                                  \
            for (size_t k = 0; k < NAME##_STATES; k++) NEAR(forecast[k], stepped.belief[k], 2e-3 * one); \
            OK(name##_filter_skip(&stepped, 1));                                                   \
        }                                                                                          \
        OK(name##_filter_skip(&filter, UINT32_MAX));                                               \
        OK(name##_filter_push(&filter, name##_inputs[0]));                                         \
        printf(" %08lx\n", bits_of((float)filter.belief[0] / one));                                \
        finish_test();                                                                             \
    }
