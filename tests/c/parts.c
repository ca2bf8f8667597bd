/* Parts, and a filter's skips and forecasts, through the general calls. */
#include "test.h"

static uhmm_part poisson(size_t states, const float *rates)
{
    uhmm_part part;
    memset(&part, 0, sizeof part);
    OK(uhmm_poisson_init(&part, states, 1, rates, BUFFER(UHMM_POISSON_BYTES(states, 1))));
    return part;
}

/* Zucchini, MacDonald and Langrock, Hidden Markov Models for Time Series: major earthquakes in 1900 to 2006. */
static void the_earthquakes_have_their_published_likelihood(void)
{
    static const uint8_t years[] = {
        13, 14, 8,  10, 16, 26, 32, 27, 18, 32, 36, 24, 22, 23, 22, 18, 25, 21, 21, 14, 8,  11, 14, 23, 18, 17, 19,
        20, 22, 19, 13, 26, 13, 14, 22, 24, 21, 22, 26, 21, 23, 24, 27, 41, 31, 27, 35, 26, 28, 36, 39, 21, 17, 22,
        17, 19, 15, 34, 10, 15, 22, 18, 15, 20, 15, 22, 19, 16, 30, 27, 29, 23, 20, 16, 21, 21, 25, 16, 18, 15, 18,
        14, 10, 15, 8,  15, 6,  11, 8,  7,  18, 16, 13, 12, 13, 20, 15, 16, 12, 18, 15, 16, 13, 15, 16, 11, 11};
    const float start[] = {0.443642f, 0.4044983f, 0.1518597f}, rates[] = {13.14573f, 19.72101f, 29.71437f};
    const float transition[] = {0.9546243f,  0.0244426f,    0.02093313f, 0.04976679f, 0.8993673f,
                                0.05086592f, 1.504495e-09f, 0.196642f,   0.80335799f};
    uhmm_model model = make_model(3, 0, start, transition, NULL);
    uhmm_part part = poisson(3, rates);
    float *scores = fenced(3 * sizeof years * sizeof(float)), log_prob = 0;
    for (size_t t = 0; t < sizeof years; t++) {
        const float count = years[t];
        OK(uhmm_parts_scores(&part, 1, &count, scores + 3 * t, NULL));
    }
    OK(uhmm_log_likelihood_scores(&model, scores, sizeof years, BUFFER(UHMM_LIKELIHOOD_BYTES(3)), &log_prob));
    NEAR(log_prob, -329.4603, 1e-4);
}

static void a_missing_feature_leaves_the_marginal_of_the_others(void)
{
    const float correlated[] = {1, 10, 20, 4, 3, 3, 9}, odds[] = {0.25f, 0.75f};
    uhmm_part parts[2];
    float score = 0;
    size_t ignored = 0;
    OK(uhmm_full_mixture_init(parts, 1, 2, 1, correlated, BUFFER(UHMM_FULL_MIXTURE_BYTES(1, 2, 1))));
    OK(uhmm_categorical_init(parts + 1, 1, 2, odds, BUFFER(UHMM_CATEGORICAL_BYTES(1, 2))));
    /* One standard deviation of 3 from the mean: -ln(3 sqrt(2 pi)) - 1/2. */
    OK(uhmm_parts_scores(parts, 2, (const float[]){NAN, 23, 1}, &score, &ignored));
    NEAR(score, -2.517551 + log(0.75), 1e-5);
    CHECK(ignored == 1);
    OK(uhmm_part_set_ranges(parts, (const float[]){0, 50, 0, 50}));
    OK(uhmm_parts_scores(parts, 2, (const float[]){-999, 23, 7}, &score, &ignored));
    NEAR(score, -2.517551 - 100, 1e-4);
    CHECK(ignored == 2);
}

static void a_device_recovers_parts_from_their_samples(void)
{
    enum { LEN = 240 };
    const float even[] = {0.5f, 0.5f, 0.5f, 0.5f}, rates[] = {2, 40}, guess[] = {10, 20};
    const float truth[] = {0.5f, 0.5f, 0.5f, 0.5f, -5, 0, 5, 10, 1, 1, 1, 1};
    const float rough[] = {0.5f, 0.5f, 0.5f, 0.5f, -3, 1, 3, 12, 4, 4, 4, 4};
    const size_t len = LEN;
    uhmm_training training = uhmm_training_defaults();
    uhmm_part source[2], parts[2];
    uhmm_model model = make_model(2, 0, even, even, NULL);
    uhmm_fit_result result;
    uint64_t seed = 1;
    float *readings = fenced(2 * LEN * sizeof(float));
    source[0] = poisson(2, rates), parts[0] = poisson(2, guess);
    OK(uhmm_mixture_init(source + 1, 2, 1, 2, truth, BUFFER(UHMM_MIXTURE_BYTES(2, 1, 2))));
    OK(uhmm_mixture_init(parts + 1, 2, 1, 2, rough, BUFFER(UHMM_MIXTURE_BYTES(2, 1, 2))));
    for (size_t t = 0; t < LEN; t++) {
        OK(uhmm_parts_sample(source, 2, t / 20 % 2, &seed, readings + 2 * t));
    }
    OK(uhmm_parts_fit(parts, 2, &model, &training, readings, &len, 1, BUFFER(UHMM_FIT_BYTES(2, 0, 0, LEN)), NULL, &result));
    CHECK(result.stop == UHMM_STOP_CONVERGED);
    for (size_t i = 0; i < COUNT(truth); i++) {
        NEAR(parts[1].parameters[i], truth[i], i < 4 ? 0.15 : 0.5);
    }
    NEAR(parts[0].parameters[0], 2, 0.4);
    NEAR(parts[0].parameters[1], 40, 2);

    uint8_t notes[2];
    const float before = parts[0].parameters[1];
    OK(uhmm_parts_reset(parts, 1));
    OK(uhmm_parts_count(parts, 1, 0, rates + 1));
    CHECK(uhmm_parts_count(parts, 1, 2, rates) == UHMM_ERROR_STATE);
    OK(uhmm_parts_commit(parts, 1, &training, notes));
    NEAR(parts[0].parameters[0], 40.1, 1e-4);
    CHECK(parts[0].parameters[1] == before && notes[0] == 0 && notes[1] == UHMM_TABLE_EMISSION);
}

static void gaussians_leave_out_a_feature_that_is_missing_or_wild(void)
{
    const float means[] = {0, 5, 1, 7}, variances[] = {1, 2, 3, 4}, ranges[] = {-9, 9, -9, 9};
    const float first_means[] = {0, 1}, first_variances[] = {1, 3};
    const float readings[][2] = {{0.5f, NAN}, {0.5f, 10}, {0.5f, INFINITY}};
    uhmm_gaussians both, first;
    float marginal[2], scores[2];
    OK(uhmm_gaussians_init(&both, 2, 2, means, variances, BUFFER(UHMM_GAUSSIANS_BYTES(2, 2))));
    OK(uhmm_gaussians_set_ranges(&both, ranges));
    OK(uhmm_gaussians_init(&first, 2, 1, first_means, first_variances, BUFFER(UHMM_GAUSSIANS_BYTES(2, 1))));
    OK(uhmm_gaussians_scores(&first, readings[0], marginal));
    for (size_t i = 0; i < COUNT(readings); i++) {
        size_t ignored = 0;
        OK(uhmm_gaussians_scores(&both, readings[i], scores));
        OK(uhmm_gaussians_ignored(&both, readings[i], &ignored));
        CHECK(ignored == 1);
        for (size_t k = 0; k < 2; k++) NEAR(scores[k], (double)marginal[k] - (i ? 50 : 0), 1e-5);
    }
}

enum { KINDS = 4, KIND_FEATURES = 5 };

/* A part of each kind, for two states. Returns how many parameters each has. */
static const size_t *every_kind(uhmm_part *parts)
{
    static const float symbols[] = {0.7f, 0.3f, 0.2f, 0.8f}, rates[] = {2, 9};
    static const float mixture[] = {0.5f, 0.5f, 0.5f, 0.5f, -2, 2, 6, 10, 1, 1, 1, 1};
    static const float full[] = {1, 1, 0, 0, 3, 3, 1, 0.5f, 0.5f, 1, 2, -0.5f, -0.5f, 1};
    static const size_t lengths[] = {COUNT(symbols), COUNT(rates), COUNT(mixture), COUNT(full)};
    OK(uhmm_categorical_init(parts, 2, 2, symbols, BUFFER(UHMM_CATEGORICAL_BYTES(2, 2))));
    parts[1] = poisson(2, rates);
    OK(uhmm_mixture_init(parts + 2, 2, 1, 2, mixture, BUFFER(UHMM_MIXTURE_BYTES(2, 1, 2))));
    OK(uhmm_full_mixture_init(parts + 3, 2, 2, 1, full, BUFFER(UHMM_FULL_MIXTURE_BYTES(2, 2, 1))));
    return lengths;
}

/* Counts the 40 readings that a seed gives, so many times each. */
static void count_samples(uhmm_part *parts, uint64_t seed, int times)
{
    for (uint8_t t = 0; t < 40; t++) {
        float reading[KIND_FEATURES];
        OK(uhmm_parts_sample(parts, KINDS, t % 2, &seed, reading));
        for (int i = 0; i < times; i++) OK(uhmm_parts_count(parts, KINDS, t % 2, reading));
    }
}

static void check_same_estimates(uhmm_part *parts, uhmm_part *others, const size_t *lengths)
{
    const uhmm_training training = uhmm_training_defaults();
    OK(uhmm_parts_commit(parts, KINDS, &training, NULL));
    OK(uhmm_parts_commit(others, KINDS, &training, NULL));
    for (size_t kind = 0; kind < KINDS; kind++) {
        for (size_t i = 0; i < lengths[kind]; i++) NEAR(parts[kind].parameters[i], others[kind].parameters[i], 1e-4);
    }
}

static void the_counts_of_every_kind_are_stored_and_merged(void)
{
    uhmm_part whole[KINDS], here[KINDS], there[KINDS];
    const size_t *lengths = every_kind(whole);
    every_kind(here), every_kind(there);
    count_samples(whole, 1, 1), count_samples(whole, 2, 1);
    count_samples(here, 1, 1), count_samples(there, 2, 1);
    for (size_t kind = 0; kind < KINDS; kind++) {
        const float *values = NULL;
        size_t len = 0;
        CHECK(uhmm_part_values(there + kind, NULL, &len) == UHMM_ERROR_POINTER);
        OK(uhmm_part_values(there + kind, &values, &len));
        float *stored = memcpy(fenced(len * sizeof *values), values, len * sizeof *values);
        CHECK(uhmm_part_merge(here + kind, stored, len - 2) == UHMM_ERROR_SIZE);
        stored[0] = NAN;
        CHECK(uhmm_part_merge(here + kind, stored, len) == UHMM_ERROR_COUNTS);
        stored[0] = values[0];
        OK(uhmm_part_merge(here + kind, stored, len));
    }
    check_same_estimates(here, whole, lengths);
}

static void readings_counted_twice_and_halved_weigh_as_much_as_once(void)
{
    uhmm_part halved[KINDS], once[KINDS];
    const size_t *lengths = every_kind(halved);
    every_kind(once);
    count_samples(halved, 1, 2), count_samples(once, 1, 1);
    CHECK(uhmm_parts_decay(halved, KINDS, 1.5f) == UHMM_ERROR_SETTING);
    CHECK(uhmm_parts_decay(halved, KINDS, NAN) == UHMM_ERROR_SETTING);
    OK(uhmm_parts_decay(halved, KINDS, 0.5f));
    count_samples(halved, 2, 1), count_samples(once, 2, 1);
    check_same_estimates(halved, once, lengths);
}

static void a_skip_is_as_many_gaps_and_a_forecast_changes_nothing(void)
{
    const float start[] = {1, 0, 0}, emission[] = {0.9f, 0.1f, 0.5f, 0.5f, 0.2f, 0.8f};
    const float chains[][9] = {{0.9f, 0.06f, 0.04f, 0.1f, 0.8f, 0.1f, 0.3f, 0.2f, 0.5f}, {0.9f, 0.1f, 0, 0, 0.99f, 0.01f, 0, 0, 1}};
    const size_t bytes = UHMM_FORECAST_BYTES(3);
    void *work = scratch(bytes);
    for (size_t chain = 0; chain < 2; chain++) {
        uhmm_model model = make_model(3, 2, start, chains[chain], emission);
        uhmm_filter stepped, skipped;
        OK(uhmm_filter_init(&stepped, &model, BUFFER(UHMM_FILTER_BYTES(3))));
        OK(uhmm_filter_init(&skipped, &model, BUFFER(UHMM_FILTER_BYTES(3))));
        for (uint32_t steps = 3; steps < 400; steps *= 3) {
            float forecast[3], belief[3], expected[3], logs[2];
            for (uint32_t t = 0; t < steps; t++) OK(uhmm_filter_push(&stepped, UHMM_MISSING));
            OK(uhmm_filter_forecast(&skipped, steps, work, bytes, forecast));
            CHECK(uhmm_filter_skip(&skipped, steps, work, bytes - 4) == UHMM_ERROR_BUFFER);
            OK(uhmm_filter_skip(&skipped, steps, work, bytes));
            OK(uhmm_filter_belief(&skipped, belief));
            SAME(belief, forecast, sizeof belief);
            OK(uhmm_filter_belief(&stepped, expected));
            for (size_t k = 0; k < 3; k++) NEAR(belief[k], expected[k], 1e-4 * expected[k] + 1e-25);
            OK(uhmm_filter_push(&stepped, 1));
            OK(uhmm_filter_push(&skipped, 1));
            OK(uhmm_filter_log_likelihood(&stepped, logs));
            OK(uhmm_filter_log_likelihood(&skipped, logs + 1));
            NEAR(logs[0], logs[1], 1e-4);
        }
    }
}

int main(void)
{
    RUN(the_earthquakes_have_their_published_likelihood);
    RUN(a_missing_feature_leaves_the_marginal_of_the_others);
    RUN(a_device_recovers_parts_from_their_samples);
    RUN(gaussians_leave_out_a_feature_that_is_missing_or_wild);
    RUN(the_counts_of_every_kind_are_stored_and_merged);
    RUN(readings_counted_twice_and_halved_weigh_as_much_as_once);
    RUN(a_skip_is_as_many_gaps_and_a_forecast_changes_nothing);
    return summary();
}
