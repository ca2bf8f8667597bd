/*
 * Prints a hash of every result's bits, for many models. Each board and each build of the library
 * must print the same. A board with little RAM stops after the small models.
 */
#include "generate.h"
#include "test.h"

enum { SYMBOLS = 5, LEN = 48 };

static uint32_t hash;

static void mix(const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        hash = (hash ^ ((const uint8_t *)data)[i]) * 16777619u;
    }
}

/* Mixes in a status and, if the call succeeded, one of its outputs. */
static int mix_result(uhmm_status status, const void *output, size_t bytes)
{
    CHECK(status == UHMM_OK || status == UHMM_ERROR_IMPOSSIBLE);
    mix(&status, sizeof status);
    mix(output, status == UHMM_OK ? bytes : 0);
    return status == UHMM_OK;
}

static void print_hash(const char *name)
{
    printf(" %s %08lx", name, (unsigned long)hash);
    hash = 0;
}

static size_t states, work_bytes;
static uhmm_model model;
static uint8_t symbols[LEN], path[LEN];
static float *scores, *table;
static void *work;

#define BATCH(suffix, input)                                                                       \
    do {                                                                                           \
        size_t table_bytes = LEN * states * sizeof(float);                                         \
        float p = 0;                                                                               \
        mix_result(uhmm_log_likelihood##suffix(&model, input, LEN, work, work_bytes, &p), &p, 4);  \
        if (mix_result(uhmm_viterbi##suffix(&model, input, LEN, work, work_bytes, path, &p), &p, 4)) { \
            mix(path, LEN);                                                                        \
            mix_result(uhmm_log_joint##suffix(&model, input, path, LEN, &p), &p, 4);               \
        }                                                                                          \
        mix_result(uhmm_log_backward##suffix(&model, input, LEN, work, work_bytes, table), table,  \
                   table_bytes);                                                                   \
        mix_result(uhmm_posteriors##suffix(&model, input, LEN, work, work_bytes, table, &p),       \
                   table, table_bytes);                                                            \
        mix_result(uhmm_posterior_decode##suffix(&model, input, LEN, work, work_bytes, path, &p),  \
                   path, LEN);                                                                     \
    } while (0)

/* Symbols and scores by turns, through a decoder with a lag short enough to force decisions. */
static void stream(void)
{
    enum { LAG = 3 };
    uhmm_filter filter;
    uhmm_decoder decoder;
    uhmm_decided decided;
    OK(uhmm_filter_init(&filter, &model, work, work_bytes));
    OK(uhmm_decoder_init(&decoder, &model, LAG, BUFFER(UHMM_DECODER_BYTES(states, LAG))));
    for (size_t t = 0; t <= LEN; t++) {
        const float *row = scores + t * states;
        float p = 0;
        if (t == LEN) {
            OK(uhmm_decoder_flush(&decoder, path, LEN, &decided));
        } else if (t % 16 < 12) {
            mix_result(uhmm_filter_push(&filter, symbols[t]), NULL, 0);
            mix_result(uhmm_decoder_push(&decoder, symbols[t], path, LEN, &decided), NULL, 0);
        } else {
            mix_result(uhmm_filter_push_scores(&filter, row), NULL, 0);
            mix_result(uhmm_decoder_push_scores(&decoder, row, path, LEN, &decided), NULL, 0);
        }
        mix(path, decided.count);
        mix((const uint8_t[]){(uint8_t)decided.forced, decided.broke}, 2);
        mix_result(uhmm_filter_belief(&filter, table), table, states * sizeof(float));
        mix_result(uhmm_filter_log_likelihood(&filter, &p), &p, 4);
        mix_result(uhmm_filter_latest_log_likelihood(&filter, &p), &p, 4);
    }
    if (states <= 8) {
        mix_result(uhmm_filter_forecast(&filter, 100, table + states, UHMM_FORECAST_BYTES(states), table), table, states * sizeof(float));
    }
}

/* Any tables of positive numbers will do as means, variances, priors and centres. */
static void emissions(void)
{
    float *positive = table, *out = table + 4 * states;
    uhmm_gaussians gaussians;
    uhmm_classifier classifier;
    uhmm_codebook codebook;
    random_row(DENSE, positive, states);
    random_row(DENSE, positive + states, 3 * states);
    OK(uhmm_gaussians_init(&gaussians, states, 2, positive + states, positive, work, work_bytes));
    OK(uhmm_classifier_init(&classifier, states, positive));
    OK(uhmm_codebook_init(&codebook, 3, states, positive + states, positive));
    mix_result(uhmm_gaussians_scores(&gaussians, positive, out), out, states * sizeof(float));
    mix_result(uhmm_classifier_scores(&classifier, positive + states, out), out, states * sizeof(float));
    mix_result(uhmm_codebook_symbol(&codebook, positive, path), path, 1);
}

static void fixed_point(void)
{
    uhmm_fixed_model fixed;
    int64_t p = 0;
    OK(uhmm_fixed_model_init(&fixed, &model, BUFFER(UHMM_FIXED_MODEL_BYTES(states, SYMBOLS))));
    mix_result(uhmm_fixed_log_likelihood(&fixed, symbols, LEN, work, work_bytes, &p), &p, 8);
    mix_result(uhmm_fixed_viterbi(&fixed, symbols, LEN, work, work_bytes, path, &p), path, LEN);
    mix(&p, 8);
}

/* Trains the model on what it was given, and on samples of its own. */
static void train(float *start, float *transition, float *emission)
{
    const size_t lengths[] = {LEN / 4, LEN / 4 + 1};
    uhmm_training training = uhmm_training_defaults();
    uhmm_fit_result result;
    uint64_t seed = states;
    training.iterations = 2;
    OK(uhmm_sample(&model, &seed, path, symbols, LEN));
    mix_result(uhmm_fit(&model, &training, symbols, lengths, 2, work, work_bytes, path, &result), &result, sizeof result);
    mix_result(uhmm_fit_scores(&model, &training, scores, lengths, 2, work, work_bytes, path, &result), &result, sizeof result);
    OK(uhmm_model_probabilities(&model, start, transition, emission));
    mix(transition, states * states * sizeof(float));
    mix(emission, states * SYMBOLS * sizeof(float));
    OK(uhmm_random_tables(states, SYMBOLS, (uint32_t)states % 2, &seed, start, transition, emission));
    mix(transition, states * states * sizeof(float));
}

/* Full covariance, from readings of which none is complete. There are enough states for lanes of each width. */
static void pairs(void)
{
    enum { STEPS = 70, WIDTH = 3, MOST = 15 };
    const size_t n = states < MOST ? states : MOST, len = STEPS;
    uhmm_training training = uhmm_training_defaults();
    uhmm_part part;
    uhmm_fit_result result;
    float given[MOST * MOST], *readings = fenced(STEPS * WIDTH * sizeof(float));
    for (size_t i = 0; i < COUNT(given); i++) given[i] = 1 / (float)n;
    uhmm_model chain = make_model(n, 0, given, given, NULL);
    for (size_t i = 0; i < 13 * n; i++) given[i] = i < n ? 1 : i < 4 * n ? random_unit() : (float)((i - 4 * n) % 9 % 4 == 0);
    OK(uhmm_full_mixture_init(&part, n, WIDTH, 1, given, BUFFER(UHMM_FULL_MIXTURE_BYTES(n, WIDTH, 1))));
    for (size_t i = 0; i < STEPS * WIDTH; i++) readings[i] = i % WIDTH == i / WIDTH % WIDTH ? NAN : random_unit();
    training.iterations = 1;
    mix_result(uhmm_parts_fit(&part, 1, &chain, &training, readings, &len, 1, BUFFER(UHMM_FIT_BYTES(n, 0, 0, STEPS)), NULL, &result),
               &result, sizeof result);
    mix(part.parameters, 13 * n * sizeof(float));
}

/* One part of each kind: their samples, their scores with a feature missing, and what they learn. */
static void parts(void)
{
    enum { STEPS = 12, WIDTH = 6 };
    const size_t n = states % 3 + 1, len = STEPS;
    uhmm_training training = uhmm_training_defaults();
    uhmm_part all[4];
    uhmm_fit_result result;
    uint64_t seed = random_below(1000);
    float given[21], *readings = fenced(STEPS * WIDTH * sizeof(float)), out[3];
    for (size_t i = 0; i < COUNT(given); i++) given[i] = 1 / (float)n;
    uhmm_model chain = make_model(n, 0, given, given, NULL);
    OK(uhmm_categorical_init(all, n, n, given, BUFFER(UHMM_CATEGORICAL_BYTES(n, n))));
    for (size_t i = 0; i < COUNT(given); i++) given[i] = i < 2 * n ? 0.5f : 0.1f + 60 * random_unit();
    OK(uhmm_poisson_init(all + 1, n, 2, given + 2 * n, BUFFER(UHMM_POISSON_BYTES(n, 2))));
    OK(uhmm_mixture_init(all + 2, n, 1, 2, given, BUFFER(UHMM_MIXTURE_BYTES(n, 1, 2))));
    for (size_t k = 0; k < n; k++) given[k] = 1, given[3 * n + 4 * k + 1] = given[3 * n + 4 * k + 2] = 0.09f;
    OK(uhmm_full_mixture_init(all + 3, n, 2, 1, given, BUFFER(UHMM_FULL_MIXTURE_BYTES(n, 2, 1))));
    for (size_t t = 0; t < STEPS; t++) {
        OK(uhmm_parts_sample(all, 4, (uint8_t)(t % n), &seed, readings + t * WIDTH));
        mix(readings + t * WIDTH, WIDTH * sizeof(float));
        readings[t * WIDTH + t % WIDTH] = t < WIDTH ? NAN : 1;
        mix_result(uhmm_parts_scores(all, 4, readings + t * WIDTH, out, NULL), out, n * sizeof(float));
    }
    training.iterations = 2;
    mix_result(uhmm_parts_fit(all, 4, &chain, &training, readings, &len, 1, BUFFER(UHMM_FIT_BYTES(n, 0, 0, STEPS)), NULL, &result),
               &result, sizeof result);
    for (size_t part = 0; part < 4; part++) {
        /* A record has two words, of which the second is the length of its table, then the ranges and the table. */
        const uint32_t *record = all[part].record;
        mix(record, (2 + 2 * (size_t)all[part].features + record[1]) * sizeof *record);
    }
}

/* What makes a dense model hard for the shortcuts. */
typedef enum {
    ORDINARY,
    TIED,          /* Every transition is the same, and states share two rows of emissions. */
    TIED_STICKY,   /* The same, but staying is twice as likely, so a stay often ties with a move. */
    BARELY_MIXING, /* One transition from each state is likely, and the rest are just above 2^-30. */
    NOT_MIXING,    /* Or just below. */
    HARDNESSES
} hardness;

static void harden(hardness hard, float *transition, float *emission)
{
    for (size_t i = 0; i < states; i++) {
        size_t likely = hard == TIED_STICKY || random_below(2) ? i : random_below(states);
        float slight = hard == TIED ? 1 : hard == TIED_STICKY ? 0.5f : hard == BARELY_MIXING ? 0x1.01p-30f : 0x1.fep-31f;
        for (size_t k = 0; k < states; k++) {
            transition[i * states + k] = k == likely ? 1 : slight;
        }
        scale_row(transition + i * states, states);
        memmove(emission + i * SYMBOLS, emission + i % 2 * SYMBOLS, SYMBOLS * sizeof(float));
    }
}

/*
 * Each step has a random leader, which the chain seldom makes likely. The other states tie with it,
 * or trail by a multiple of what an unlikely transition costs, so that paths tie or nearly do.
 */
static void hard_scores(hardness hard)
{
    const float ln_2 = 0.693147181f, cost = hard <= TIED_STICKY ? -ln_2 : -30 * ln_2;
    for (size_t t = 0; t < LEN; t++) {
        for (size_t k = 0; k < states; k++) {
            float jitter = random_below(4) ? 0 : (random_unit() - 0.5f) / 256;
            scores[t * states + k] = random_below(40) ? cost * (float)random_below(4) + jitter : -INFINITY;
        }
        scores[t * states + random_below(states)] = 0;
    }
}

static void run(model_kind kind, hardness hard)
{
    float *start = fenced(states * sizeof(float));
    float *transition = fenced(states * states * sizeof(float));
    float *emission = fenced(states * SYMBOLS * sizeof(float));
    random_model(kind, states, SYMBOLS, start, transition, emission);
    if (hard) {
        harden(hard, transition, emission);
    }
    model = make_model(states, SYMBOLS, start, transition, emission);
    if (!hard && (states + kind) % 3 == 0) {
        OK(uhmm_model_set_end(&model, transition + (states - 1) * states));
        CHECK(uhmm_model_end(&model) != NULL);
    }
    work_bytes = UHMM_POSTERIOR_DECODE_BYTES(states, states > 16 ? 2 * LEN : LEN);
    if (work_bytes < UHMM_FIT_BYTES(states, SYMBOLS, 0, LEN)) {
        work_bytes = UHMM_FIT_BYTES(states, SYMBOLS, 0, LEN);
    }
    work = scratch(work_bytes);
    scores = fenced(LEN * states * sizeof(float));
    table = fenced(LEN * states * sizeof(float));

    random_symbols(states, SYMBOLS, start, transition, emission, symbols, LEN);
    symbols[random_below(LEN)] = UHMM_MISSING;
    symbols[random_below(LEN)] = 0;
    for (size_t i = 0; i < LEN * states; i++) {
        float scale = i / states % 8 ? 5 : 500;
        scores[i] = random_below(40) ? (random_unit() - 0.7f) * scale : -INFINITY;
    }
    if (hard) {
        hard_scores(hard);
    }

    printf("%d states, kind %d, hardness %d:", (int)states, (int)kind, (int)hard);
    BATCH(, symbols);
    print_hash("symbols");
    BATCH(_scores, scores);
    print_hash("scores");
    stream();
    print_hash("streams");
    emissions();
    print_hash("emissions");
    fixed_point();
    print_hash("fixed");
    train(start, transition, emission);
    print_hash("training");
    free_buffers();
    parts();
    if (states > 6 && kind == DENSE && !hard) {
        pairs();
    }
    print_hash("parts");
    printf("\n");
    free_buffers();
}

int main(void)
{
    static const size_t sizes[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 16, 21, 32, 45};
    /* The usual buffer would take RAM that the small board needs. */
    static char line[176];
    setvbuf(stdout, line, _IOLBF, sizeof line);
    test_name = "bits";
    for (size_t i = 0; i < COUNT(sizes); i++) {
        states = sizes[i];
#ifdef SMALL_RAM
        if (states > 6) {
            break;
        }
#endif
        for (model_kind kind = DENSE; kind < KINDS; kind++) {
            run(kind, ORDINARY);
        }
        for (hardness hard = TIED; hard < HARDNESSES; hard++) {
            run(DENSE, hard);
        }
    }
    return checks_failed != 0;
}
