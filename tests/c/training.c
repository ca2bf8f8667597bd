/* Training from C: its buffers, its refusals, and that each form of a call agrees with the others. */
#include "test.h"

enum { LEN = 40 };

static const float even[] = {0.5f, 0.5f, 0.5f, 0.5f};
static const size_t halves[] = {LEN / 2, 0, LEN / 2};

static uhmm_counts make_counts(size_t symbols, size_t features)
{
    uhmm_counts counts = {0};
    OK(uhmm_counts_init(&counts, 2, symbols, features, BUFFER(UHMM_COUNTS_BYTES(2, symbols, features))));
    return counts;
}

static uhmm_model random_start(size_t symbols, uint32_t topology, uint64_t seed)
{
    float *start = fenced(2 * sizeof(float)), *transition = fenced(4 * sizeof(float));
    float *emission = fenced(2 * symbols * sizeof(float));
    OK(uhmm_random_tables(2, symbols, topology, &seed, start, transition, emission));
    return make_model(2, symbols, start, transition, emission);
}

/* The start, transition and emission of a model of 2 states and up to 2 symbols, end to end. */
static float *read_out(const uhmm_model *model)
{
    float *all = memset(fenced(10 * sizeof(float)), 0, 10 * sizeof(float));
    OK(uhmm_model_probabilities(model, all, all + 2, all + 6));
    return all;
}

static void labels_are_counted_by_step_or_by_sequence(void)
{
    const uint8_t symbols[] = {0, 0, 1, UHMM_MISSING, 1}, path[] = {0, 0, 0, 0, 1};
    const float expected[] = {1, 0, 0.75f, 0.25f, 0.5f, 0.5f, 2.f / 3, 1.f / 3, 0, 1};
    uhmm_counts whole = make_counts(2, 0), steps = make_counts(2, 0);
    uhmm_model model = make_model(2, 2, even, even, even);
    uhmm_training training = uhmm_training_defaults();
    uint8_t *notes = fenced(2);
    for (int round = 0; round < 2; round++) {
        OK(uhmm_counts_add_labelled(&whole, symbols, path, 5));
        for (size_t t = 0; t < 5; t++) {
            OK(uhmm_counts_step(&steps, path[t], symbols[t]));
        }
        OK(uhmm_counts_end_sequence(&steps));
    }
    SAME(whole.values, steps.values, UHMM_COUNTS_VALUES(2, 2, 0) * sizeof(float));
    training.start_pseudocount = training.transition_pseudocount = training.emission_pseudocount = 0;
    OK(uhmm_counts_commit(&whole, &training, &model, NULL, notes));
    SAME(read_out(&model), expected, sizeof expected);
    CHECK(notes[0] == 0 && notes[1] == UHMM_TABLE_TRANSITION);

    OK(uhmm_counts_step(&steps, 0, 0));
    OK(uhmm_counts_reset(&steps));
    OK(uhmm_counts_step(&steps, 1, 0));
    OK(uhmm_counts_decay(&whole, 0.5f));
    OK(uhmm_counts_merge(&whole, steps.values, UHMM_COUNTS_VALUES(2, 2, 0)));
    training.frozen = UHMM_TABLE_TRANSITION;
    OK(uhmm_counts_commit(&whole, &training, &model, NULL, notes));
    CHECK(notes[0] == 0 && notes[1] == UHMM_NOTE_FORBIDDEN && read_out(&model)[8] == 0.5f);
}

static void a_fit_is_the_same_as_its_iterations_by_hand(void)
{
    uint8_t *path = fenced(LEN), *symbols = fenced(LEN);
    float *scores = fenced(2 * LEN * sizeof(float)), log_prob;
    uhmm_model source = random_start(2, UHMM_LEFT_TO_RIGHT, 1);
    uhmm_training training = uhmm_training_defaults();
    uhmm_fit_result result;
    uint64_t seed = 2;
    training.iterations = 1;
    OK(uhmm_sample(&source, &seed, path, symbols, LEN));
    CHECK(path[0] == 0 && path[LEN - 1] == 1 && seed != 2);
    for (size_t i = 0; i < 2 * LEN; i++) {
        scores[i] = symbols[i / 2] == i % 2;
    }
    for (int by_scores = 0; by_scores < 2; by_scores++) {
        uhmm_model fitted = random_start(2, UHMM_DENSE, 3), by_hand = random_start(2, UHMM_DENSE, 3);
        uhmm_counts counts = make_counts(2, 0);
        size_t bytes = UHMM_FIT_BYTES(2, 2, 0, LEN / 2), half_bytes = UHMM_EXPECT_BYTES(2, 2, 0, LEN / 2);
        void *work = scratch(bytes), *half_work = scratch(half_bytes);
        CHECK(uhmm_fit(&fitted, &training, symbols, halves, 3, work, bytes - 1, NULL, &result) == UHMM_ERROR_BUFFER);
        CHECK(uhmm_counts_add_expected(&counts, &by_hand, symbols, LEN / 2, half_work, half_bytes - 1, &log_prob) == UHMM_ERROR_BUFFER);
        OK(by_scores ? uhmm_fit_scores(&fitted, &training, scores, halves, 3, work, bytes, NULL, &result)
                     : uhmm_fit(&fitted, &training, symbols, halves, 3, work, bytes, NULL, &result));
        CHECK(result.stop == UHMM_STOP_ITERATION_LIMIT && result.iterations == 1 && result.objective < result.log_likelihood);
        for (size_t first = 0; first < LEN; first += LEN / 2) {
            OK(by_scores ? uhmm_counts_add_expected_scores(&counts, &by_hand, scores + 2 * first, LEN / 2, half_work, half_bytes, &log_prob)
                         : uhmm_counts_add_expected(&counts, &by_hand, symbols + first, LEN / 2, half_work, half_bytes, &log_prob));
        }
        OK(uhmm_counts_commit(&counts, &training, &by_hand, NULL, NULL));
        SAME(read_out(&fitted), read_out(&by_hand), 10 * sizeof(float));
    }
}

static void gaussians_learn_from_readings_with_gaps(void)
{
    float *readings = fenced(LEN * sizeof(float)), means[2], variances[2], log_prob;
    uint8_t path[LEN], gaps[LEN] = {[3] = 1, [LEN - 1] = 255};
    uhmm_model model = random_start(0, UHMM_DENSE, 1);
    uhmm_counts counts = make_counts(0, 1);
    uhmm_training training = uhmm_training_defaults();
    uhmm_gaussians counted, fitted;
    uhmm_fit_result result;
    uint64_t seed = 1;
    OK(uhmm_gaussians_init(&counted, 2, 1, (const float[]){0, 50}, even, BUFFER(UHMM_GAUSSIANS_BYTES(2, 1))));
    for (size_t t = 0; t < LEN; t++) {
        path[t] = t / 10 % 2;
        OK(uhmm_gaussians_sample(&counted, path[t], &seed, readings + t));
        readings[t] = gaps[t] ? INFINITY : readings[t];
    }
    CHECK(uhmm_counts_add_labelled_readings(&counts, readings, NULL, path, LEN) == UHMM_ERROR_READING);
    size_t position = 0;
    CHECK(uhmm_check_readings(1, readings, NULL, LEN, &position) == UHMM_ERROR_READING && position == 3);
    OK(uhmm_check_readings(1, readings, gaps, LEN, NULL));
    OK(uhmm_counts_add_labelled_readings(&counts, readings, gaps, path, LEN));
    CHECK(uhmm_counts_commit(&counts, &training, &model, NULL, NULL) == UHMM_ERROR_SIZE);
    OK(uhmm_counts_commit(&counts, &training, &model, &counted, NULL));

    OK(uhmm_random_gaussians(2, 1, readings, gaps, LEN, &seed, means, variances));
    OK(uhmm_gaussians_init(&fitted, 2, 1, means, variances, BUFFER(UHMM_GAUSSIANS_BYTES(2, 1))));
    OK(uhmm_fit_readings(&model, &fitted, &training, readings, gaps, halves, 3, BUFFER(UHMM_FIT_BYTES(2, 0, 1, LEN / 2)), NULL, &result));
    CHECK(result.stop == UHMM_STOP_CONVERGED);
    for (size_t k = 0; k < 2; k++) {
        size_t same = fitted.means[k] > 25;
        NEAR(fitted.means[k], counted.means[same], 1e-4);
        NEAR(fitted.variances[k], counted.variances[same], 1e-4);
    }
    OK(uhmm_counts_add_expected_readings(&counts, &model, &fitted, readings, gaps, LEN / 2, BUFFER(UHMM_EXPECT_BYTES(2, 0, 1, LEN / 2)), &log_prob));
    CHECK(log_prob < 0 && log_prob > result.log_likelihood);
    OK(uhmm_counts_step_reading(&counts, 1, readings));
    CHECK(uhmm_counts_step_reading(&counts, 1, readings + 3) == UHMM_ERROR_READING);
}

static void a_model_that_gains_a_zero_refuses_what_is_now_impossible(void)
{
    uhmm_model model = make_model(2, 2, even, even, even);
    uhmm_counts counts = make_counts(2, 0);
    uhmm_training training = uhmm_training_defaults();
    uhmm_decoder decoder;
    uhmm_decided decided;
    uint8_t states[2];
    training.emission_pseudocount = 0;
    OK(uhmm_decoder_init(&decoder, &model, 1, BUFFER(UHMM_DECODER_BYTES(2, 1))));
    OK(uhmm_decoder_push(&decoder, 1, states, 2, &decided));
    OK(uhmm_counts_add_labelled(&counts, (const uint8_t[]){0, 0}, (const uint8_t[]){0, 1}, 2));
    OK(uhmm_counts_commit(&counts, &training, &model, NULL, NULL));
    CHECK(uhmm_decoder_push(&decoder, 1, states, 2, &decided) == UHMM_ERROR_IMPOSSIBLE);
}

static void a_fit_finds_each_sequence_of_readings(void)
{
    const float readings[] = {1, 10, 2, 20, 6, 60}, ones[] = {1, 1};
    const size_t lengths[] = {2, 1}, bytes = UHMM_FIT_BYTES(1, 0, 2, 2);
    uhmm_model model = make_model(1, 0, ones, ones, NULL);
    uhmm_training training = uhmm_training_defaults();
    uhmm_gaussians gaussians;
    uhmm_fit_result result;
    uint8_t note = 0xFF;
    OK(uhmm_gaussians_init(&gaussians, 1, 2, ones, ones, BUFFER(UHMM_GAUSSIANS_BYTES(1, 2))));
    OK(uhmm_fit_readings(&model, &gaussians, &training, readings, NULL, lengths, 2, BUFFER(bytes), NULL, &result));
    NEAR(gaussians.means[0], 3, 1e-6);
    NEAR(gaussians.means[1], 30, 1e-5);

    training.iterations = 0;
    OK(uhmm_fit_readings(&model, &gaussians, &training, readings, NULL, lengths, 2, BUFFER(bytes), &note, &result));
    CHECK(note == 0 && result.iterations == 0);
    gaussians.storage = NULL;
    CHECK(uhmm_fit_readings(&model, &gaussians, &training, readings, NULL, lengths, 2, BUFFER(bytes), NULL, &result) == UHMM_ERROR_READ_ONLY);
}

static void refusals_change_nothing(void)
{
    const float one = 1, only_zeros[] = {1, 0, 1, 0};
    const uint8_t symbols[] = {0, 1, 2};
    uhmm_model model = make_model(2, 2, even, even, only_zeros), small = make_model(1, 1, &one, &one, &one), exported = model;
    uhmm_counts counts = make_counts(2, 0), zeroed = {0};
    uhmm_training training = uhmm_training_defaults(), bad = training;
    uhmm_fit_result result;
    float *before = read_out(&model), values[UHMM_COUNTS_VALUES(2, 2, 0)], log_prob;
    size_t bytes = UHMM_FIT_BYTES(2, 2, 0, 3);
    void *work = scratch(bytes);
    uint64_t seed = 0;
    OK(uhmm_counts_step(&counts, 0, 1));
    memcpy(values, counts.values, sizeof values);

    CHECK(uhmm_counts_init(&counts, 2, 2, 1, work, bytes) == UHMM_ERROR_SIZE);
    CHECK(uhmm_counts_init(&counts, 300, 2, 0, work, bytes) == UHMM_ERROR_SIZE);
    CHECK(uhmm_counts_init(&counts, 2, 2, 0, work, UHMM_COUNTS_BYTES(2, 2, 0) - 1) == UHMM_ERROR_BUFFER);
    CHECK(uhmm_counts_step(&zeroed, 0, 0) == UHMM_ERROR_UNINITIALIZED && uhmm_counts_step(NULL, 0, 0) == UHMM_ERROR_POINTER);
    CHECK(uhmm_counts_step(&counts, 2, 0) == UHMM_ERROR_STATE && uhmm_counts_step(&counts, 0, 2) == UHMM_ERROR_SYMBOL);
    CHECK(uhmm_counts_step_reading(&counts, 0, &one) == UHMM_ERROR_SIZE);
    CHECK(uhmm_counts_add_expected(&counts, &model, symbols, 2, work, bytes, &log_prob) == UHMM_ERROR_IMPOSSIBLE);
    CHECK(uhmm_counts_add_expected(&counts, &model, symbols, 3, work, bytes, &log_prob) == UHMM_ERROR_SYMBOL);
    CHECK(uhmm_counts_add_expected(&counts, &small, symbols, 1, work, bytes, &log_prob) == UHMM_ERROR_SIZE);
    CHECK(uhmm_counts_add_expected(&counts, &model, symbols, SIZE_MAX, work, bytes, &log_prob) == UHMM_ERROR_SIZE);
    CHECK(uhmm_counts_add_expected(&counts, &model, NULL, 0, NULL, 0, &log_prob) == UHMM_OK && log_prob == 0);
    CHECK(uhmm_counts_merge(&counts, values, COUNT(values) - 2) == UHMM_ERROR_SIZE);
    CHECK(uhmm_counts_decay(&counts, NAN) == UHMM_ERROR_SETTING);
    CHECK(uhmm_counts_commit(&counts, NULL, &model, NULL, NULL) == UHMM_ERROR_POINTER);
    CHECK(uhmm_counts_commit(&counts, &training, &small, NULL, NULL) == UHMM_ERROR_SIZE);
    bad.frozen = 8;
    CHECK(uhmm_counts_commit(&counts, &bad, &model, NULL, NULL) == UHMM_ERROR_SETTING);
    CHECK(uhmm_counts_commit(&counts, &(const uhmm_training){0}, &model, NULL, NULL) == UHMM_ERROR_SETTING);
    exported.storage = NULL;
    CHECK(uhmm_counts_commit(&counts, &training, &exported, NULL, NULL) == UHMM_ERROR_READ_ONLY);
    CHECK(uhmm_fit(&model, &training, symbols, (const size_t[]){1, 1}, 2, work, bytes, NULL, &result) == UHMM_ERROR_IMPOSSIBLE);
    CHECK(uhmm_fit(&model, &training, NULL, (const size_t[]){1}, 1, work, bytes, NULL, &result) == UHMM_ERROR_POINTER);
    CHECK(uhmm_fit(&model, &training, symbols, (const size_t[]){SIZE_MAX, 2}, 2, work, bytes, NULL, &result) == UHMM_ERROR_SIZE);
    CHECK(uhmm_random_tables(2, 2, 2, &seed, before, before + 2, before + 6) == UHMM_ERROR_SETTING);
    CHECK(uhmm_random_gaussians(0, 1, &one, NULL, 1, &seed, before, before + 2) == UHMM_ERROR_SIZE);
    CHECK(uhmm_random_gaussians(1, 0, &one, NULL, 1, &seed, before, before + 2) == UHMM_ERROR_SIZE);
    SAME(counts.values, values, sizeof values);
    SAME(read_out(&model), before, 10 * sizeof(float));
}

int main(void)
{
    for (misalignment = 0; misalignment < 4; misalignment++) {
        dirt = misalignment % 2 ? 0xFF : 0x55;
        RUN(labels_are_counted_by_step_or_by_sequence);
        RUN(a_fit_is_the_same_as_its_iterations_by_hand);
        RUN(gaussians_learn_from_readings_with_gaps);
        RUN(a_model_that_gains_a_zero_refuses_what_is_now_impossible);
        RUN(a_fit_finds_each_sequence_of_readings);
        RUN(refusals_change_nothing);
    }
    return summary();
}
