/* The streams, the emission helpers and the bank, from C: their buffers and their refusals. */
#include "generate.h"
#include "test.h"

enum { STATES = 5, SYMBOLS = 4, LEN = 60, LAG = 7 };

static const float even[] = {0.5f, 0.5f}, never_changes[] = {1, 0, 0, 1};
/* Only state 1 can emit symbol 1, and no state emits symbol 2. */
static const float telltale[] = {1, 0, 0, 0.5f, 0.5f, 0};

static void streams_match_the_batch_calls(void)
{
    float start[STATES], transition[STATES * STATES], emission[STATES * SYMBOLS];
    for (model_kind kind = DENSE; kind < KINDS; kind++) {
        uint8_t symbols[LEN], expected[LEN], path[LEN], best;
        uint8_t *states = fenced(UHMM_DECODER_CAPACITY(LEN));
        float *belief = fenced(STATES * sizeof(float)), *posteriors = fenced(LEN * STATES * sizeof(float));
        float batch, stream;
        size_t count = 0;
        uhmm_filter filter;
        uhmm_decoder decoder;
        uhmm_decided decided;
        random_model(kind, STATES, SYMBOLS, start, transition, emission);
        random_symbols(STATES, SYMBOLS, start, transition, emission, symbols, LEN);
        symbols[9] = UHMM_MISSING;
        uhmm_model model = make_model(STATES, SYMBOLS, start, transition, emission);
        OK(uhmm_filter_init(&filter, &model, BUFFER(UHMM_FILTER_BYTES(STATES))));
        OK(uhmm_decoder_init(&decoder, &model, LEN, BUFFER(UHMM_DECODER_BYTES(STATES, LEN))));

        for (size_t t = 0; t <= LEN; t++) {
            CHECK(t == LEN || uhmm_filter_push(&filter, symbols[t]) == UHMM_OK);
            OK(t < LEN ? uhmm_decoder_push(&decoder, symbols[t], states, LEN + 1, &decided)
                       : uhmm_decoder_flush(&decoder, states, LEN + 1, &decided));
            CHECK(decided.forced == 0 && !decided.broke && count + decided.count <= LEN);
            memcpy(path + count, states, decided.count);
            count += decided.count;
        }
        OK(uhmm_viterbi(&model, symbols, LEN, BUFFER(UHMM_VITERBI_BYTES(STATES, LEN)), expected, &batch));
        OK(uhmm_decoder_best(&decoder, &best, &stream));
        CHECK(count == LEN && best == expected[LEN - 1] && stream == batch);
        SAME(path, expected, LEN);

        OK(uhmm_posteriors(&model, symbols, LEN, BUFFER(UHMM_POSTERIORS_BYTES(STATES, LEN)), posteriors, &batch));
        OK(uhmm_filter_log_likelihood(&filter, &stream));
        OK(uhmm_filter_belief(&filter, belief));
        CHECK(stream == batch);
        for (size_t k = 0; k < STATES; k++) {
            NEAR(belief[k], posteriors[(LEN - 1) * STATES + k], 1e-6);
        }
        OK(uhmm_filter_reset(&filter));
        OK(uhmm_filter_log_likelihood(&filter, &stream));
        CHECK(stream == 0);
        OK(uhmm_decoder_reset(&decoder));
        CHECK(uhmm_decoder_best(&decoder, &best, &stream) == UHMM_ERROR_EMPTY);
        free_buffers();
    }
}

static void a_forced_decision_and_a_break_are_reported(void)
{
    uhmm_model model = make_model(2, 3, even, never_changes, telltale);
    uint8_t *states = fenced(UHMM_DECODER_CAPACITY(2));
    uhmm_decoder decoder;
    uhmm_decided decided;
    OK(uhmm_decoder_init(&decoder, &model, 2, BUFFER(UHMM_DECODER_BYTES(2, 2))));
    for (size_t t = 0; t < 4; t++) {
        OK(uhmm_decoder_push(&decoder, 0, states, 3, &decided));
        CHECK(decided.count == (t >= 2) && decided.forced == decided.count && !decided.broke);
    }
    CHECK(states[0] == 0);
    OK(uhmm_decoder_push(&decoder, 1, states, 3, &decided));
    CHECK(decided.count == 3 && decided.forced == 1 && decided.broke);
    SAME(states, "\1\1\1", 3);
}

static void a_refused_observation_leaves_the_streams_as_they_were(void)
{
    uhmm_model model = make_model(2, 3, even, never_changes, telltale);
    const float nan[] = {0, NAN}, never[] = {-INFINITY, -INFINITY};
    uint8_t states[LAG + 1];
    uhmm_filter filter, old_filter;
    uhmm_decoder decoder, old_decoder;
    uhmm_decided decided;
    float belief[2], latest;
    memset(&filter, 0, sizeof filter);
    memset(&decoder, 0, sizeof decoder);
    OK(uhmm_filter_init(&filter, &model, BUFFER(UHMM_FILTER_BYTES(2))));
    OK(uhmm_decoder_init(&decoder, &model, LAG, BUFFER(UHMM_DECODER_BYTES(2, LAG))));
    for (int t = 1; t <= 20; t++) {
        memcpy(&old_filter, &filter, sizeof filter);
        memcpy(&old_decoder, &decoder, sizeof decoder);
        CHECK(uhmm_filter_push(&filter, 2) == UHMM_ERROR_IMPOSSIBLE);
        CHECK(uhmm_filter_push(&filter, 3) == UHMM_ERROR_SYMBOL);
        CHECK(uhmm_filter_push_scores(&filter, nan) == UHMM_ERROR_SCORE);
        CHECK(uhmm_filter_push_scores(&filter, never) == UHMM_ERROR_IMPOSSIBLE);
        CHECK(uhmm_filter_push_scores(&filter, NULL) == UHMM_ERROR_POINTER);
        CHECK(uhmm_decoder_push(&decoder, 2, states, LAG + 1, &decided) == UHMM_ERROR_IMPOSSIBLE);
        CHECK(uhmm_decoder_push(&decoder, 3, states, LAG + 1, &decided) == UHMM_ERROR_SYMBOL);
        CHECK(uhmm_decoder_push_scores(&decoder, nan, states, LAG + 1, &decided) == UHMM_ERROR_SCORE);
        CHECK(uhmm_decoder_push_scores(&decoder, never, states, LAG + 1, &decided) == UHMM_ERROR_IMPOSSIBLE);
        CHECK(uhmm_decoder_push_scores(&decoder, NULL, states, LAG + 1, &decided) == UHMM_ERROR_POINTER);
        CHECK(uhmm_decoder_push(&decoder, 0, NULL, LAG + 1, &decided) == UHMM_ERROR_POINTER);
        CHECK(uhmm_decoder_push(&decoder, 0, states, LAG + 1, NULL) == UHMM_ERROR_POINTER);
        CHECK(uhmm_decoder_flush(&decoder, states, LAG, &decided) == UHMM_ERROR_BUFFER);
        CHECK(uhmm_decoder_push(&decoder, 0, states, LAG, &decided) == UHMM_ERROR_BUFFER && decided.count == 0);
        SAME(&filter, &old_filter, sizeof filter);
        SAME(&decoder, &old_decoder, sizeof decoder);

        OK(uhmm_filter_push(&filter, 0));
        OK(uhmm_decoder_push(&decoder, 0, states, LAG + 1, &decided));
        OK(uhmm_filter_belief(&filter, belief));
        OK(uhmm_filter_latest_log_likelihood(&filter, &latest));
        NEAR(belief[1], 1 / (1 + pow(2, t)), 1e-7);
        NEAR(latest, log((1 + pow(2, -t)) / (1 + pow(2, 1 - t))), 1e-6);
    }
}

/* Pushes the symbols, and writes all that the streams say, with a byte for each state given out. */
static size_t follow(uhmm_filter *filter, uhmm_decoder *decoder, const uint8_t *symbols, size_t len,
                     float *numbers, uint8_t *path)
{
    size_t count = 0;
    for (size_t t = 0; t < len; t++, numbers += STATES + 3) {
        uhmm_decided decided;
        uint8_t best;
        OK(uhmm_filter_push(filter, symbols[t]));
        OK(uhmm_filter_belief(filter, numbers));
        OK(uhmm_filter_log_likelihood(filter, numbers + STATES));
        OK(uhmm_filter_latest_log_likelihood(filter, numbers + STATES + 1));
        OK(uhmm_decoder_push(decoder, symbols[t], path + count, LAG + 1, &decided));
        OK(uhmm_decoder_best(decoder, &best, numbers + STATES + 2));
        count += decided.count;
    }
    return count;
}

static void a_copy_of_a_stream_and_its_storage_is_a_snapshot(void)
{
    enum { HALF = LEN / 2, FILTER = UHMM_FILTER_BYTES(STATES), BOTH = FILTER + UHMM_DECODER_BYTES(STATES, LAG) };
    float start[STATES], transition[STATES * STATES], emission[STATES * SYMBOLS];
    for (model_kind kind = DENSE; kind < KINDS; kind++) {
        uint8_t symbols[LEN], paths[2][HALF + LAG + 1], *storage = scratch(BOTH), *saved = fenced(BOTH);
        float (*numbers)[HALF * (STATES + 3)] = fenced(2 * sizeof *numbers);
        uhmm_filter filter, saved_filter;
        uhmm_decoder decoder, saved_decoder;
        random_model(kind, STATES, SYMBOLS, start, transition, emission);
        random_symbols(STATES, SYMBOLS, start, transition, emission, symbols, LEN);
        uhmm_model model = make_model(STATES, SYMBOLS, start, transition, emission);
        OK(uhmm_filter_init(&filter, &model, storage, FILTER));
        OK(uhmm_decoder_init(&decoder, &model, LAG, storage + FILTER, BOTH - FILTER));
        follow(&filter, &decoder, symbols, HALF, numbers[0], paths[0]);
        saved_filter = filter;
        saved_decoder = decoder;
        const uhmm_filter stale = filter;
        memcpy(saved, storage, BOTH);

        size_t count = follow(&filter, &decoder, symbols + HALF, HALF, numbers[0], paths[0]);
        memcpy(storage, saved, BOTH);
        CHECK(follow(&saved_filter, &saved_decoder, symbols + HALF, HALF, numbers[1], paths[1]) == count);
        SAME(numbers[0], numbers[1], sizeof *numbers);
        SAME(paths[0], paths[1], count);

        /* Restoring a struct alone does not take the stream back, and does it no harm. */
        filter = stale;
        OK(uhmm_filter_belief(&filter, numbers[1]));
        SAME(numbers[1], numbers[0] + (HALF - 1) * (STATES + 3), STATES * sizeof(float));
        free_buffers();
    }
}

static void streams_that_are_not_set_up_are_refused(void)
{
    static uhmm_filter filter;
    static uhmm_decoder decoder;
    static const uhmm_model zeroed;
    uhmm_model model = make_model(2, 3, even, never_changes, telltale);
    uint8_t states[LAG + 1], *storage = scratch(UHMM_DECODER_BYTES(2, LAG));
    uhmm_decided decided;
    float values[2] = {0, 0};
    CHECK(uhmm_filter_init(&filter, &model, storage, UHMM_FILTER_BYTES(2) - 1) == UHMM_ERROR_BUFFER);
    CHECK(uhmm_filter_init(&filter, &zeroed, storage, UHMM_FILTER_BYTES(2)) == UHMM_ERROR_UNINITIALIZED);
    CHECK(uhmm_filter_init(NULL, &model, storage, UHMM_FILTER_BYTES(2)) == UHMM_ERROR_POINTER);
    CHECK(uhmm_decoder_init(&decoder, &model, LAG, storage, UHMM_DECODER_BYTES(2, LAG) - 1) == UHMM_ERROR_BUFFER);
    CHECK(uhmm_decoder_init(&decoder, &model, 0, storage, SIZE_MAX) == UHMM_ERROR_SIZE);
    CHECK(uhmm_decoder_init(&decoder, &model, UHMM_MAX_LAG + 1, storage, SIZE_MAX) == UHMM_ERROR_SIZE);
    CHECK(uhmm_decoder_init(&decoder, &model, LAG, NULL, SIZE_MAX) == UHMM_ERROR_POINTER);
    for (int null = 0; null < 2; null++) {
        uhmm_filter *f = null ? NULL : &filter;
        uhmm_decoder *d = null ? NULL : &decoder;
        uhmm_status expected = null ? UHMM_ERROR_POINTER : UHMM_ERROR_UNINITIALIZED;
        CHECK(uhmm_filter_push(f, 0) == expected && uhmm_filter_push_scores(f, values) == expected);
        CHECK(uhmm_filter_belief(f, values) == expected && uhmm_filter_reset(f) == expected);
        CHECK(uhmm_filter_log_likelihood(f, values) == expected);
        CHECK(uhmm_filter_latest_log_likelihood(f, values) == expected);
        CHECK(uhmm_decoder_push(d, 0, states, LAG + 1, &decided) == expected);
        CHECK(uhmm_decoder_push_scores(d, values, states, LAG + 1, &decided) == expected);
        CHECK(uhmm_decoder_flush(d, states, LAG + 1, &decided) == expected);
        CHECK(uhmm_decoder_best(d, states, values) == expected && uhmm_decoder_reset(d) == expected);
    }
}

static void a_stream_follows_a_model_that_is_replaced_unless_its_size_changes(void)
{
    const float harsh[] = {1, 1e-35f, 0, 1e-35f, 1, 0}, mild[] = {0.9f, 0.1f, 0, 0.1f, 0.9f, 0}, one = 1;
    uhmm_model model = make_model(2, 3, even, never_changes, mild);
    uint8_t states[LAG + 1];
    uhmm_filter filter;
    uhmm_decoder decoder;
    uhmm_decided decided;
    float belief[2];
    OK(uhmm_filter_init(&filter, &model, BUFFER(UHMM_FILTER_BYTES(2))));
    OK(uhmm_decoder_init(&decoder, &model, LAG, BUFFER(UHMM_DECODER_BYTES(2, LAG))));
    for (int t = 0; t < 30; t++) {
        OK(uhmm_filter_push(&filter, 0));
    }
    model = make_model(2, 3, even, never_changes, harsh);
    for (int t = 0; t < 5; t++) {
        OK(uhmm_filter_push(&filter, t >= 2));
    }
    OK(uhmm_filter_belief(&filter, belief));
    NEAR(belief[0] / (pow(9, 30) * 1e-35), 1, 1e-4);

    model = make_model(1, 1, &one, &one, &one);
    CHECK(uhmm_filter_push(&filter, 0) == UHMM_ERROR_UNINITIALIZED);
    CHECK(uhmm_decoder_push(&decoder, 0, states, LAG + 1, &decided) == UHMM_ERROR_UNINITIALIZED);
}

static void eight_states_with_a_lag_of_64_fit_in_768_bytes(void)
{
    CHECK(sizeof(uhmm_decoder) + UHMM_DECODER_BYTES(8, 64) <= 768);
}

static void emission_helpers_refuse_bad_input(void)
{
    uhmm_gaussians gaussians = {0};
    uhmm_classifier classifier = {0};
    uhmm_codebook codebook = {0};
    const float ones[] = {1, 1}, nan[] = {1, NAN}, centres[] = {0, 0, 3, 3};
    float *scores = fenced(2 * sizeof(float));
    uint8_t symbol = 9;
    size_t row = 9;
    CHECK(uhmm_gaussians_scores(&gaussians, ones, scores) == UHMM_ERROR_UNINITIALIZED);
    CHECK(uhmm_classifier_scores(&classifier, even, scores) == UHMM_ERROR_UNINITIALIZED);
    CHECK(uhmm_codebook_symbol(&codebook, ones, &symbol) == UHMM_ERROR_UNINITIALIZED);

    CHECK(uhmm_gaussians_init(&gaussians, 2, 1, ones, ones, BUFFER(UHMM_GAUSSIANS_BYTES(2, 1) - 1)) == UHMM_ERROR_BUFFER);
    CHECK(uhmm_gaussians_init(&gaussians, 2, 1, ones, nan, BUFFER(UHMM_GAUSSIANS_BYTES(2, 1))) == UHMM_ERROR_PARAMETER);
    CHECK(uhmm_gaussians_init(&gaussians, 2, SIZE_MAX, ones, ones, scores, SIZE_MAX) == UHMM_ERROR_SIZE);
    CHECK(uhmm_check_gaussians(2, 1, ones, nan, &row) == UHMM_ERROR_PARAMETER && row == 1);
    OK(uhmm_gaussians_init(&gaussians, 2, 1, ones, ones, BUFFER(UHMM_GAUSSIANS_BYTES(2, 1))));
    CHECK(uhmm_gaussians_scores(&gaussians, nan + 1, scores) == UHMM_OK && scores[0] == 0 && scores[1] == 0);
    CHECK(uhmm_gaussians_scores(&gaussians, NULL, scores) == UHMM_ERROR_POINTER);

    CHECK(uhmm_classifier_init(&classifier, 2, ones) == UHMM_ERROR_ROW_SUM);
    OK(uhmm_classifier_init(&classifier, 2, even));
    CHECK(uhmm_classifier_scores(&classifier, nan, scores) == UHMM_ERROR_READING);
    CHECK(uhmm_classifier_set_floor(&classifier, 2) == UHMM_ERROR_SETTING);
    OK(uhmm_classifier_scores_int8(&classifier, (const int8_t[]){-128, 0}, 1.f / 256, -128, scores));
    NEAR(scores[0], log(UHMM_DEFAULT_FLOOR), 1e-6);
    OK(uhmm_classifier_set_floor(&classifier, 0));
    OK(uhmm_classifier_scores_int8(&classifier, (const int8_t[]){-128, 0}, 1.f / 256, -128, scores));
    CHECK(scores[0] == -INFINITY && scores[1] == 0);

    CHECK(uhmm_codebook_init(&codebook, 256, 2, centres, ones) == UHMM_ERROR_SIZE);
    OK(uhmm_codebook_init(&codebook, 2, 2, centres, ones));
    CHECK(uhmm_codebook_symbol(&codebook, nan, &symbol) == UHMM_ERROR_READING && symbol == 9);
    CHECK(uhmm_codebook_symbol(&codebook, (const float[]){1, 2.5f}, &symbol) == UHMM_OK && symbol == 1);
}

static void a_bank_of_mixed_sizes_picks_its_best(void)
{
    const float one = 1, likely[] = {0.8f, 0.2f, 0};
    const uhmm_model bank[] = {make_model(2, 3, even, never_changes, telltale), make_model(1, 3, &one, &one, likely)};
    uhmm_pick pick;
    OK(uhmm_pick_model(bank, 2, (const uint8_t[]){0, 1}, 2, BUFFER(UHMM_LIKELIHOOD_BYTES(2)), &pick));
    CHECK(pick.index == 1);
    NEAR(pick.log_likelihood, log(0.16), 1e-6);
    NEAR(pick.margin, log(0.16 / 0.125), 1e-6);
    CHECK(uhmm_pick_model(bank, 2, (const uint8_t[]){2}, 1, BUFFER(UHMM_LIKELIHOOD_BYTES(2)), &pick) == UHMM_ERROR_IMPOSSIBLE);
    CHECK(uhmm_pick_model(bank, 2, (const uint8_t[]){0}, 1, BUFFER(UHMM_LIKELIHOOD_BYTES(1)), &pick) == UHMM_ERROR_BUFFER);
    CHECK(uhmm_pick_best(NULL, 0, &pick) == UHMM_ERROR_SIZE);
    CHECK(uhmm_pick_best((const float[]){-3, -1, -2}, 3, &pick) == UHMM_OK && pick.index == 1 && pick.margin == 1);
}

int main(void)
{
    for (misalignment = 0; misalignment < 4; misalignment++) {
        dirt = misalignment % 2 ? 0xFF : 0x55;
        RUN(streams_match_the_batch_calls);
        RUN(a_forced_decision_and_a_break_are_reported);
        RUN(a_refused_observation_leaves_the_streams_as_they_were);
        RUN(a_copy_of_a_stream_and_its_storage_is_a_snapshot);
        RUN(emission_helpers_refuse_bad_input);
    }
    RUN(streams_that_are_not_set_up_are_refused);
    RUN(a_stream_follows_a_model_that_is_replaced_unless_its_size_changes);
    RUN(eight_states_with_a_lag_of_64_fit_in_768_bytes);
    RUN(a_bank_of_mixed_sizes_picks_its_best);
    return summary();
}
