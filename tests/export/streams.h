/*
 * Tests the streams of exported models, as C or as C++. cli/tests/export writes the models, their
 * input and `main`. Each stream prints a line that every language and every board must agree on.
 */
#include "../c/generate.h"
#include "../c/test.h"

/* A last input follows these. It may lack one feature, which the general calls would refuse. */
enum { LEN = 48, MOST_STATES = 17, MOST_CLASSES = 3, MOST_LAG = 64 };

typedef enum { SYMBOL, FLOAT, INT8, UINT8, INT16, INT16_FULL } input_type;
typedef enum { FILTER, DECODER, BANK } stream_kind;

/*
 * What a stream says after a call. The words are its state and the features that it ignored. A
 * filter adds its surprise and its belief, a bank its log-likelihood and its margin, and a decoder
 * `forced`, `broke` and the states that it gave out.
 */
typedef struct {
    size_t len;
    uint32_t words[4 + MOST_LAG + 1];
} report;

typedef struct {
    stream_kind kind;
    size_t bytes;
    uhmm_status (*push)(void *stream, const void *input, report *);
    uhmm_status (*flush)(void *stream, report *);
} stream_calls;

typedef struct {
    const char *name;
    size_t states, classes, lag, features;
    input_type type;
    const void *inputs;
    const uhmm_model *models;
    const uhmm_fixed_model *fixed;
    const uhmm_gaussians *gaussians;
    const uhmm_codebook *codebook;
    const uhmm_classifier *classifier;
} exported;

/* The model under test, and room for exactly the states that its decoder may give out. */
static exported model;
static uint8_t *given;

static inline void say(report *said, size_t word)
{
    said->words[said->len++] = (uint32_t)word;
}

/* Takes the bits of a float, or the low ones of an integer. */
static inline void say_bits(report *said, const void *numbers, size_t count)
{
    memcpy(said->words + said->len, numbers, 4 * count);
    said->len += count;
}

static inline void say_decided(report *said, uint8_t state, size_t ignored, const uhmm_decided *decided)
{
    CHECK(decided->count <= model.lag + 1);
    say(said, state);
    say(said, ignored);
    say(said, decided->forced);
    say(said, decided->broke);
    for (size_t i = 0; i < decided->count && i <= model.lag; i++) {
        say(said, given[i]);
    }
}

static inline void say_pick(report *said, uhmm_status status, size_t ignored, const uhmm_pick *pick)
{
    CHECK(status == UHMM_OK || status == UHMM_ERROR_IMPOSSIBLE);
    say(said, status == UHMM_OK ? pick->index : 0);
    say(said, ignored);
    say_bits(said, &pick->log_likelihood, status == UHMM_OK);
    say_bits(said, &pick->margin, status == UHMM_OK);
}

/* Each defines NAME_calls. `argument` is what a push takes, in terms of `input`. */
#define FILTER_AND_DECODER(name, log_type, argument)                                               \
    static uhmm_status name##_to_filter(void *stream, const void *input, report *said)             \
    {                                                                                              \
        struct name##_filter *filter = (struct name##_filter *)stream;                             \
        uhmm_status status = name##_filter_push(filter, argument);                                 \
        if (status == UHMM_OK) {                                                                   \
            log_type surprise = name##_filter_surprise(filter);                                    \
            say(said, name##_filter_state(filter));                                                \
            say(said, name##_filter_ignored(filter));                                              \
            say_bits(said, &surprise, 1);                                                          \
            say_bits(said, filter->belief, COUNT(filter->belief));                                 \
        }                                                                                          \
        return status;                                                                             \
    }                                                                                              \
    static uhmm_status name##_to_decoder(void *stream, const void *input, report *said)            \
    {                                                                                              \
        struct name##_decoder *decoder = (struct name##_decoder *)stream;                          \
        uhmm_decided decided = {9, 9, 9};                                                          \
        uhmm_status status = name##_decoder_push(decoder, argument, given, &decided);              \
        CHECK(status == UHMM_OK || decided.count == 0);                                            \
        if (status == UHMM_OK) {                                                                   \
            say_decided(said, name##_decoder_state(decoder), name##_decoder_ignored(decoder), &decided); \
        }                                                                                          \
        return status;                                                                             \
    }                                                                                              \
    static uhmm_status name##_flush(void *stream, report *said)                                    \
    {                                                                                              \
        struct name##_decoder *decoder = (struct name##_decoder *)stream;                          \
        uhmm_decided decided = {9, 9, 9};                                                          \
        uhmm_status status = name##_decoder_flush(decoder, given, &decided);                       \
        say_decided(said, name##_decoder_state(decoder), 0, &decided);                             \
        return status;                                                                             \
    }                                                                                              \
    static const stream_calls name##_calls[] = {                                                   \
        {FILTER, sizeof(struct name##_filter), name##_to_filter, NULL},                            \
        {DECODER, sizeof(struct name##_decoder), name##_to_decoder, name##_flush},                 \
    }

#define BANK_ALONE(name, log_type, argument)                                                       \
    static uhmm_status name##_to_bank(void *stream, const void *input, report *said)               \
    {                                                                                              \
        struct name##_bank *bank = (struct name##_bank *)stream;                                   \
        uhmm_status status = name##_bank_push(bank, argument);                                     \
        uhmm_pick pick;                                                                            \
        if (status == UHMM_OK) {                                                                   \
            say_pick(said, name##_bank_pick(bank, &pick), name##_bank_ignored(bank), &pick);       \
        }                                                                                          \
        return status;                                                                             \
    }                                                                                              \
    static const stream_calls name##_calls[] = {{BANK, sizeof(struct name##_bank), name##_to_bank, NULL}}

static inline const void *input_at(size_t t)
{
    size_t item_bytes = model.type == FLOAT ? 4 : model.type == INT16 || model.type == INT16_FULL ? 2 : 1;
    return (const uint8_t *)model.inputs + t * model.features * item_bytes;
}

static inline int is_gap(const void *input)
{
    return model.type == SYMBOL ? *(const uint8_t *)input == UHMM_MISSING
                                : model.type == FLOAT && isnan(*(const float *)input);
}

/* The general streams of the same model. */
static struct {
    uhmm_filter filters[MOST_CLASSES];
    uhmm_fixed_filter fixed_filters[MOST_CLASSES];
    int is_ruled_out[MOST_CLASSES];
    uhmm_decoder decoder;
    uhmm_fixed_decoder fixed_decoder;
    uint8_t symbol;
    float scores[MOST_STATES];
} general;

static inline void start_general(stream_kind kind)
{
    size_t filter_bytes = UHMM_FILTER_BYTES(model.states), decoder_bytes = UHMM_DECODER_BYTES(model.states, model.lag);
    for (size_t i = 0; i < model.classes; i++) {
        general.is_ruled_out[i] = 0;
        OK(model.fixed ? uhmm_fixed_filter_init(general.fixed_filters + i, model.fixed + i, BUFFER(filter_bytes))
                       : uhmm_filter_init(general.filters + i, model.models + i, BUFFER(filter_bytes)));
    }
    if (kind == DECODER) {
        OK(model.fixed ? uhmm_fixed_decoder_init(&general.fixed_decoder, model.fixed, model.lag, BUFFER(decoder_bytes))
                       : uhmm_decoder_init(&general.decoder, model.models, model.lag, BUFFER(decoder_bytes)));
    }
}

/* Turns an input into a symbol, or else into one class's scores and returns 1. */
static inline int encode(size_t index, const void *input)
{
    float outputs[MOST_STATES];
    if (is_gap(input)) {
        general.symbol = UHMM_MISSING;
        memset(general.scores, 0, sizeof general.scores);
    } else if (model.gaussians) {
        OK(uhmm_gaussians_scores(model.gaussians + index, (const float *)input, general.scores));
    } else if (model.codebook) {
        OK(uhmm_codebook_symbol(model.codebook, (const float *)input, &general.symbol));
    } else if (model.classifier) {
        for (size_t k = 0; k < model.states; k++) {
            outputs[k] = model.type == INT8         ? (float)(((const int8_t *)input)[k] + 128) / 256
                         : model.type == UINT8      ? (float)((const uint8_t *)input)[k] / 256
                         : model.type == INT16      ? (float)((const int16_t *)input)[k] / 32768
                         : model.type == INT16_FULL ? (float)(((const int16_t *)input)[k] + 32768) / 65536
                                                    : ((const float *)input)[k];
        }
        OK(uhmm_classifier_scores(model.classifier, outputs, general.scores));
    } else {
        general.symbol = *(const uint8_t *)input;
    }
    return model.gaussians || model.classifier;
}

static inline uhmm_status to_general_filter(size_t index, const void *input)
{
    return encode(index, input) ? uhmm_filter_push_scores(general.filters + index, general.scores)
           : model.fixed        ? uhmm_fixed_filter_push(general.fixed_filters + index, general.symbol)
                                : uhmm_filter_push(general.filters + index, general.symbol);
}

static inline void general_filter(const void *input, size_t ignored, report *said)
{
    union { float floats[MOST_STATES]; int32_t fixed[MOST_STATES]; } belief;
    union { float floats; int64_t fixed; } surprise;
    size_t state = 0;
    OK(to_general_filter(0, input));
    if (model.fixed) {
        OK(uhmm_fixed_filter_belief(general.fixed_filters, belief.fixed));
        OK(uhmm_fixed_filter_latest_log_likelihood(general.fixed_filters, &surprise.fixed));
        surprise.fixed = -surprise.fixed;
    } else {
        OK(uhmm_filter_belief(general.filters, belief.floats));
        OK(uhmm_filter_latest_log_likelihood(general.filters, &surprise.floats));
        surprise.floats = surprise.floats == 0 ? 0 : -surprise.floats;
    }
    for (size_t k = 0; k < model.states; k++) {
        state = belief.fixed[k] > belief.fixed[state] ? k : state;
    }
    say(said, state);
    say(said, ignored);
    say_bits(said, &surprise, 1);
    say_bits(said, &belief, model.states);
}

/* With no input, this flushes. */
static inline void general_decoder(const void *input, size_t ignored, report *said)
{
    size_t room = model.lag + 1;
    uhmm_decided decided;
    uint8_t state;
    if (model.fixed) {
        int64_t score;
        OK(input ? uhmm_fixed_decoder_push(&general.fixed_decoder, *(const uint8_t *)input, given, room, &decided)
                 : uhmm_fixed_decoder_flush(&general.fixed_decoder, given, room, &decided));
        OK(uhmm_fixed_decoder_best(&general.fixed_decoder, &state, &score));
    } else {
        float score;
        OK(!input             ? uhmm_decoder_flush(&general.decoder, given, room, &decided)
           : encode(0, input) ? uhmm_decoder_push_scores(&general.decoder, general.scores, given, room, &decided)
                              : uhmm_decoder_push(&general.decoder, general.symbol, given, room, &decided));
        OK(uhmm_decoder_best(&general.decoder, &state, &score));
    }
    say_decided(said, state, ignored, &decided);
}

static inline void general_bank(const void *input, size_t ignored, report *said)
{
    float logs[MOST_CLASSES];
    uhmm_pick pick;
    for (size_t i = 0; i < model.classes; i++) {
        int64_t fixed = 0;
        general.is_ruled_out[i] |= to_general_filter(i, input) == UHMM_ERROR_IMPOSSIBLE;
        OK(model.fixed ? uhmm_fixed_filter_log_likelihood(general.fixed_filters + i, &fixed)
                       : uhmm_filter_log_likelihood(general.filters + i, logs + i));
        logs[i] = general.is_ruled_out[i] ? -INFINITY : model.fixed ? (float)fixed / UHMM_FIXED_ONE : logs[i];
    }
    say_pick(said, uhmm_pick_best(logs, model.classes, &pick), ignored, &pick);
}

static inline int are_alike(const report *a, const report *b)
{
    return a->len == b->len && memcmp(a->words, b->words, 4 * a->len) == 0;
}

/* The general calls take a classifier's outputs by way of logarithms, so their sums round otherwise. */
static inline int are_near(const report *a, const report *b)
{
    int near = a->len == b->len && a->words[1] == b->words[1];
    for (size_t i = 2; near && i < a->len; i++) {
        float x, y;
        memcpy(&x, a->words + i, 4);
        memcpy(&y, b->words + i, 4);
        near = fabsf(x - y) <= 1e-5f * fmaxf(1, fabsf(y));
    }
    return near;
}

static inline void a_zeroed_stream_says_what_the_general_calls_do(const stream_calls *calls)
{
    void *stream = memset(fenced(calls->bytes), 0, calls->bytes);
    start_general(calls->kind);
    for (size_t t = 0; t < LEN + (calls->flush != NULL); t++) {
        const void *input = t < LEN ? input_at(t) : NULL;
        report ours = {0, {0}}, theirs = ours;
        OK(input ? calls->push(stream, input, &ours) : calls->flush(stream, &ours));
        (calls->kind == FILTER ? general_filter : calls->kind == DECODER ? general_decoder : general_bank)(
            input, input && is_gap(input) ? model.features : 0, &theirs);
        CHECK(model.classifier && calls->kind != DECODER ? are_near(&ours, &theirs) : are_alike(&ours, &theirs));
    }
}

static inline void a_copy_is_a_snapshot(const stream_calls *calls)
{
    void *stream = memset(fenced(calls->bytes), 0, calls->bytes), *copy = fenced(calls->bytes);
    for (size_t t = 0; t < LEN; t++) {
        report first = {0, {0}}, other = first, again = first;
        memcpy(copy, stream, calls->bytes);
        OK(calls->push(stream, input_at(t), &first));
        OK(calls->push(stream, input_at(LEN - t), &other));
        OK(calls->push(copy, input_at(t), &again));
        CHECK(are_alike(&first, &again));
        memcpy(stream, copy, calls->bytes);
    }
}

static inline void a_refused_push_changes_nothing(const stream_calls *calls)
{
    void *stream = memset(fenced(calls->bytes), 0, calls->bytes), *before = fenced(calls->bytes);
    /* No state emits the last symbol. */
    const uint8_t invalid = (uint8_t)(model.fixed ? model.fixed->symbols : model.models->symbols);
    const uint8_t impossible = (uint8_t)(invalid - 1);
    const float vast[MOST_STATES] = {1e30f};
    const int16_t negative[MOST_STATES] = {-1};
    for (size_t t = 0; t < LEN; t++) {
        report said = {0, {0}};
        memcpy(before, stream, calls->bytes);
        CHECK(calls->push(NULL, input_at(t), &said) == UHMM_ERROR_POINTER);
        if (model.type == SYMBOL) {
            CHECK(calls->push(stream, &invalid, &said) == UHMM_ERROR_SYMBOL);
            CHECK(calls->kind == BANK || calls->push(stream, &impossible, &said) == UHMM_ERROR_IMPOSSIBLE);
        } else {
            CHECK(calls->push(stream, NULL, &said) == UHMM_ERROR_POINTER);
        }
        if (model.type == INT16 || (model.type == FLOAT && !model.gaussians)) {
            CHECK(calls->push(stream, model.type == INT16 ? (const void *)negative : vast, &said) == UHMM_ERROR_READING);
        }
        SAME(stream, before, calls->bytes);
        OK(calls->push(stream, input_at(t), &said));
    }
}

/* The fences catch a stray write, and Valgrind a stray read. A state is an index that callers will use. */
static inline void any_bytes_keep_it_within_bounds(const stream_calls *calls)
{
    uint8_t *sound = (uint8_t *)memset(fenced(calls->bytes), 0, calls->bytes), *stream = (uint8_t *)fenced(calls->bytes);
    for (size_t t = 0; t < LEN; t++) {
        report said = {0, {0}};
        OK(calls->push(sound, input_at(t), &said));
        memcpy(stream, sound, calls->bytes);
        /* A few bytes get past a stream's checks. Its counters and its leader come first. */
        for (size_t count = t % 4 ? 1 + random_below(8) : 3 * calls->bytes; count > 0; count--) {
            size_t place = random_below(t % 4 == 1 ? 20 : calls->bytes);
            stream[place] = (uint8_t)(t % 3 == 0 ? 0xFF : random_below(t % 3 == 1 ? 256 : MOST_STATES + 2));
        }
        for (size_t call = t % 2; call < 6; call++) {
            said.len = 0;
            if (calls->flush && call % 5 == 0) {
                calls->flush(stream, &said);
            } else {
                calls->push(stream, input_at(random_below(LEN)), &said);
            }
            CHECK(said.len == 0 || said.words[0] < (calls->kind == BANK ? model.classes : model.states));
            for (size_t i = 4; calls->kind == DECODER && i < said.len; i++) {
                CHECK(said.words[i] < model.states);
            }
        }
    }
}

/* Prints the state at each input, and a hash of all that it said. A flush comes either side of the last. */
static inline void print_line(const stream_calls *calls)
{
    void *stream = memset(fenced(calls->bytes), 0, calls->bytes);
    uint32_t hash = 0;
    printf("%s %s", model.name, calls->kind == FILTER ? "filter" : calls->kind == DECODER ? "decoder" : "bank");
    for (size_t call = 0; call < 2 * (LEN + 1); call++) {
        report said = {0, {0}};
        if (call % 2 == 0) {
            OK(calls->push(stream, input_at(call / 2), &said));
        } else if (calls->flush && call / 2 >= LEN - 1) {
            OK(calls->flush(stream, &said));
        }
        for (size_t i = 0; i < said.len; i++) {
            hash = (hash << 5 | hash >> 27) * 16777619u ^ said.words[i];
            if (calls->kind == DECODER ? i >= 4 : i == 0) {
                printf(" %d", (int)said.words[i]);
            }
        }
    }
    printf(" %08lx\n", (unsigned long)hash);
}

static inline void test_streams(const stream_calls *calls, size_t count)
{
    static void (*const tests[])(const stream_calls *) = {
        a_zeroed_stream_says_what_the_general_calls_do, a_copy_is_a_snapshot, a_refused_push_changes_nothing,
        any_bytes_keep_it_within_bounds, print_line,
    };
    test_name = model.name;
    for (size_t i = 0; i < count * COUNT(tests); i++) {
        given = (uint8_t *)fenced(model.lag + 1);
        tests[i % COUNT(tests)](calls + i / COUNT(tests));
        finish_test();
    }
    memset(&model, 0, sizeof model);
}
