/* Dirty readings, states that are seldom seen or trail far, and counts from an earlier version. */
#include "../released/counts.h"
#include "test.h"

static const float even[] = {0.5f, 0.5f};
static const float sticky[] = {0.9f, 0.1f, 0.1f, 0.9f};
static const float means[] = {1, 10, 20, -5}, variances[] = {1, 4, 9, 1};

static uhmm_gaussians make_gaussians(size_t features, const float *centres, const float *spreads)
{
    uhmm_gaussians gaussians;
    OK(uhmm_gaussians_init(&gaussians, 2, features, centres, spreads, BUFFER(UHMM_GAUSSIANS_BYTES(2, features))));
    return gaussians;
}

static uhmm_counts make_counts(size_t symbols, size_t features)
{
    uhmm_counts counts;
    OK(uhmm_counts_init(&counts, 2, symbols, features, BUFFER(UHMM_COUNTS_BYTES(2, symbols, features))));
    return counts;
}

static uhmm_gaussians committed(const uhmm_counts *counts)
{
    const uhmm_training training = uhmm_training_defaults();
    uhmm_model model = make_model(2, 0, even, sticky, NULL);
    uhmm_gaussians gaussians = make_gaussians(counts->features, means, variances);
    OK(uhmm_counts_commit(counts, &training, &model, &gaussians, NULL));
    return gaussians;
}

static void a_feature_outside_its_range_is_missing_and_lowers_every_score_alike(void)
{
    static const float ranges[] = {-40, 60, -20, 30}, backwards[] = {0, 1, 2, 1};
    static const float first_means[] = {1, 20}, first_variances[] = {1, 9};
    const float glitch[] = {2, 65535}, edge[] = {60, -20}, both[] = {-999, -999};
    uhmm_gaussians gaussians = make_gaussians(2, means, variances), first = make_gaussians(1, first_means, first_variances);
    float scores[2], alone[2];
    size_t ignored;

    OK(uhmm_gaussians_scores(&gaussians, glitch, scores));
    CHECK(scores[0] < -1e8f); /* With no range it is an exact Gaussian. */
    CHECK(uhmm_gaussians_set_ranges(&gaussians, backwards) == UHMM_ERROR_PARAMETER);
    OK(uhmm_gaussians_set_ranges(&gaussians, ranges));
    SAME(gaussians.ranges, ranges, sizeof ranges);
    OK(uhmm_gaussians_scores(&gaussians, glitch, scores));
    OK(uhmm_gaussians_scores(&first, glitch, alone));
    NEAR(scores[0], (double)alone[0] - 50, 1e-5);
    NEAR(scores[1], (double)alone[1] - 50, 1e-5);
    CHECK(uhmm_gaussians_ignored(&gaussians, glitch, &ignored) == UHMM_OK && ignored == 1);
    CHECK(uhmm_gaussians_ignored(&gaussians, edge, &ignored) == UHMM_OK && ignored == 0);
    CHECK(uhmm_gaussians_scores(&gaussians, both, scores) == UHMM_OK && scores[0] == -100 && scores[1] == -100);
}

static void a_codebook_goes_by_the_features_that_are_in_range(void)
{
    static const float weights[] = {1, 1}, ranges[] = {-40, 60, -20, 30};
    const float glitch[] = {19, 999}, both[] = {-999, 999};
    uhmm_codebook codebook;
    uint8_t symbol;
    size_t ignored;
    OK(uhmm_codebook_init(&codebook, 2, 2, means, weights));
    CHECK(uhmm_codebook_symbol(&codebook, glitch, &symbol) == UHMM_OK && symbol == 0);
    OK(uhmm_codebook_set_ranges(&codebook, ranges));
    CHECK(uhmm_codebook_symbol(&codebook, glitch, &symbol) == UHMM_OK && symbol == 1);
    CHECK(uhmm_codebook_symbol(&codebook, both, &symbol) == UHMM_OK && symbol == UHMM_MISSING);
    CHECK(uhmm_codebook_ignored(&codebook, both, &ignored) == UHMM_OK && ignored == 2);
}

static float not_a_number(void)
{
    volatile uint32_t bits = 0x7FC00000;
    uint32_t copy = bits;
    float value;
    memcpy(&value, &copy, sizeof value);
    return value;
}

static void sensors_that_take_turns_are_learnt_with_labels_and_without(void)
{
    enum { STEPS = 80 };
    static const float ranges[] = {-40, 60, -20, 30};
    static float readings[STEPS][2];
    static uint8_t path[STEPS];
    uhmm_model model = make_model(2, 0, even, sticky, NULL);
    uhmm_gaussians guess = make_gaussians(2, means, variances);
    uhmm_counts counts[2] = {make_counts(0, 2), make_counts(0, 2)};
    float log_prob;
    for (size_t t = 0; t < STEPS; t++) {
        path[t] = t >= STEPS / 2;
        readings[t][t % 2] = means[2 * path[t] + t % 2] + (t % 4 < 2 ? 1.5f : -0.5f);
        readings[t][1 - t % 2] = not_a_number();
    }
    OK(uhmm_counts_add_labelled_readings(&counts[0], *readings, NULL, path, STEPS));
    /* Baum-Welch also leaves out what the ranges do. */
    readings[3][0] = readings[51][0] = 65535;
    OK(uhmm_gaussians_set_ranges(&guess, ranges));
    OK(uhmm_counts_add_expected_readings(&counts[1], &model, &guess, *readings, NULL, STEPS,
                                         BUFFER(UHMM_EXPECT_BYTES(2, 0, 2, STEPS)), &log_prob));
    for (size_t way = 0; way < 2; way++) {
        uhmm_gaussians learnt = committed(&counts[way]);
        for (size_t i = 0; i < 4; i++) {
            NEAR(learnt.means[i], (double)means[i] + 0.5, 1e-4);
            NEAR(learnt.variances[i], 1, 1e-4);
        }
    }
}

static void the_variance_floor_follows_the_resolution_and_not_the_other_states(void)
{
    for (float far = 2e4f; far < 1e7f; far *= 50) {
        uhmm_counts counts = make_counts(0, 2);
        for (int t = 0; t < 40; t++) {
            /* The second feature moves in steps of 4, and never in state 0. */
            const float low[] = {t % 2 ? 4.f : 6.f, 100}, high[] = {t % 2 ? far : 1.25f * far, t % 2 ? 500.f : 504.f};
            OK(uhmm_counts_step_reading(&counts, 0, low));
            OK(uhmm_counts_step_reading(&counts, 1, high));
        }
        uhmm_gaussians learnt = committed(&counts);
        NEAR(learnt.variances[0], 1, 1e-5);
        NEAR(learnt.variances[1], 4.0 * 4.0 / 32, 1e-6);
    }
}

static void a_constant_feature_cannot_drown_the_others_until_it_is_seen_to_vary(void)
{
    const uhmm_training training = uhmm_training_defaults();
    const float changed[] = {20.5f, 90000};
    uhmm_model model = make_model(2, 0, even, sticky, NULL);
    uhmm_counts counts = make_counts(0, 2);
    float scores[2];
    size_t ignored;
    for (int t = 0; t < 20; t++) {
        const float reading[] = {(float)(t / 10 * 20 + t % 2), 4711};
        OK(uhmm_counts_step_reading(&counts, t >= 10, reading));
    }
    uhmm_gaussians learnt = committed(&counts);
    OK(uhmm_gaussians_scores(&learnt, changed, scores));
    NEAR(scores[1] - scores[0], 800, 0.01);
    OK(uhmm_counts_step_reading(&counts, 1, changed));
    OK(uhmm_counts_commit(&counts, &training, &model, &learnt, NULL));
    CHECK(uhmm_gaussians_ignored(&learnt, changed, &ignored) == UHMM_OK && ignored == 0);
}

static void decay_keeps_a_state_until_there_is_evidence_against_it(void)
{
    static const float flat[] = {0.5f, 0.5f, 0.5f, 0.5f};
    const uhmm_training training = uhmm_training_defaults();
    uhmm_model model = make_model(2, 2, even, sticky, flat);
    uhmm_counts counts = make_counts(2, 0);
    float start[2], transition[4], learnt[4], emission[4];
    for (int t = 0; t < 16; t++) OK(uhmm_counts_step(&counts, t < 8, t < 7));
    OK(uhmm_counts_commit(&counts, &training, &model, NULL, NULL));
    OK(uhmm_model_probabilities(&model, start, transition, learnt));
    for (int round = 0; round < 120; round++) {
        /* From round 60 the fault is back, with the other symbol. */
        OK(uhmm_counts_decay(&counts, 0.9f));
        for (int t = 0; t < 4; t++) OK(uhmm_counts_step(&counts, round >= 60, 0));
        OK(uhmm_counts_commit(&counts, &training, &model, NULL, NULL));
        OK(uhmm_model_probabilities(&model, start, transition, emission));
        if (round < 60) NEAR(emission[3], (double)learnt[3], 2e-3);
    }
    CHECK(learnt[3] > 0.86f && emission[3] < 0.01f);
}

/* Two states never meet. The second trails by `lead` nats a step, and then gains it all back, and 1 more. */
static void a_state_that_trails_by_two_million_nats_wins_by_one(void)
{
    enum { STEPS = 200, LEAD = 20011 };
    static const float apart[] = {1, 0, 0, 1};
    static float scores[STEPS][2];
    static int32_t fixed_scores[STEPS][2];
    static uint8_t path[STEPS];
    uhmm_model model = make_model(2, 0, even, apart, NULL);
    uhmm_fixed_model fixed;
    float log_prob;
    int64_t fixed_log_prob;
    OK(uhmm_fixed_model_init(&fixed, &model, BUFFER(UHMM_FIXED_MODEL_BYTES(2, 0))));
    for (int winner = 0; winner < 2; winner++) {
        for (int t = 0; t < STEPS; t++) {
            for (int k = 0; k < 2; k++) {
                int32_t quarters = ((t < STEPS / 2) == k ? -4 * LEAD - 1 : 0) + (t == STEPS - 1 && k == winner ? 4 : 0);
                scores[t][k] = (float)quarters / 4;
                fixed_scores[t][k] = quarters * (UHMM_FIXED_ONE / 4);
            }
        }
        const double expected = 1 - 0.6931472 - STEPS / 2 * (LEAD + 0.25);
        OK(uhmm_viterbi_scores(&model, *scores, STEPS, BUFFER(UHMM_VITERBI_BYTES(2, STEPS)), path, &log_prob));
        CHECK(path[0] == winner && path[STEPS - 1] == winner);
        NEAR(log_prob, expected, 0.13);
        OK(uhmm_fixed_viterbi_scores(&fixed, *fixed_scores, STEPS, BUFFER(UHMM_VITERBI_BYTES(2, STEPS)), path,
                                     &fixed_log_prob));
        CHECK(path[0] == winner && path[STEPS - 1] == winner);
        NEAR((double)fixed_log_prob / UHMM_FIXED_ONE, expected, 1e-3);
    }
}

static void counts_that_version_0_1_stored_still_merge(void)
{
    static const uint8_t path[] = {0, 0, 0, 1, 1, 1, 1, 0}, symbols[] = {0, 0, 1, 2, 2, 1, 2, 0};
    static const float readings[] = {1, 10, 2, 12, 3, 17, 20, -5, 21, -6, 25, -4, 22, -9, 2, 13};
    static float padded[UHMM_COUNTS_VALUES(2, 0, 2)];
    uhmm_counts merged = make_counts(3, 0), fresh = make_counts(3, 0);
    OK(uhmm_counts_merge(&merged, released_symbols, COUNT(released_symbols)));
    OK(uhmm_counts_add_labelled(&fresh, symbols, path, COUNT(path)));
    SAME(merged.values, fresh.values, sizeof released_symbols);

    merged = make_counts(0, 2), fresh = make_counts(0, 2);
    memcpy(padded, released_readings, sizeof released_readings);
    CHECK(uhmm_counts_merge(&merged, released_readings, COUNT(released_readings) - 2) == UHMM_ERROR_SIZE);
    OK(uhmm_counts_merge(&merged, released_readings, COUNT(released_readings)));
    OK(uhmm_counts_merge(&merged, padded, COUNT(padded)));
    for (int twice = 0; twice < 2; twice++) OK(uhmm_counts_add_labelled_readings(&fresh, readings, NULL, path, COUNT(path)));
    SAME(merged.values, fresh.values, 16 * sizeof(float)); /* The chain, and the weights. */
    uhmm_gaussians old = committed(&merged), now = committed(&fresh);
    for (size_t i = 0; i < 4; i++) {
        NEAR(old.means[i], (double)now.means[i], 1e-5);
        NEAR(old.variances[i], (double)now.variances[i], 1e-5);
    }
}

static void symbol_counts_that_version_0_2_stored_commit_to_the_same_bits(void)
{
    static const float emission[] = {0.5f, 0.25f, 0.25f, 0.25f, 0.25f, 0.5f};
    const uhmm_training training = uhmm_training_defaults();
    uhmm_model model = make_model(2, 3, even, sticky, emission);
    uhmm_counts counts = make_counts(3, 0);
    float tables[12];
    OK(uhmm_model_set_end(&model, even));
    OK(uhmm_counts_merge(&counts, stored_symbols, COUNT(stored_symbols)));
    OK(uhmm_counts_commit(&counts, &training, &model, NULL, NULL));
    OK(uhmm_model_probabilities(&model, tables, tables + 2, tables + 6));
    SAME(tables, committed_tables, sizeof tables);
    SAME(uhmm_model_end(&model), committed_tables + COUNT(tables), sizeof even);
}

static void gaussian_counts_that_version_0_2_stored_commit_to_the_same_bits(void)
{
    static const float ones[] = {1, 1, 1, 1, 1, 1}, reading[] = {9, -2, 7};
    const uhmm_training training = uhmm_training_defaults();
    uhmm_model model = make_model(2, 0, even, sticky, NULL);
    uhmm_gaussians gaussians = make_gaussians(3, ones, ones);
    uhmm_counts counts = make_counts(0, 3);
    OK(uhmm_counts_step_reading(&counts, 1, reading));
    OK(uhmm_counts_merge(&counts, stored_readings, COUNT(stored_readings)));
    OK(uhmm_counts_commit(&counts, &training, &model, &gaussians, NULL));
    SAME(gaussians.means, committed_means, sizeof committed_means);
    SAME(gaussians.variances, committed_variances, sizeof committed_variances);
    SAME(gaussians.ranges, committed_ranges, sizeof committed_ranges);
}

int main(void)
{
    RUN(a_feature_outside_its_range_is_missing_and_lowers_every_score_alike);
    RUN(a_codebook_goes_by_the_features_that_are_in_range);
    RUN(sensors_that_take_turns_are_learnt_with_labels_and_without);
    RUN(the_variance_floor_follows_the_resolution_and_not_the_other_states);
    RUN(a_constant_feature_cannot_drown_the_others_until_it_is_seen_to_vary);
    RUN(decay_keeps_a_state_until_there_is_evidence_against_it);
    RUN(a_state_that_trails_by_two_million_nats_wins_by_one);
    RUN(counts_that_version_0_1_stored_still_merge);
    RUN(symbol_counts_that_version_0_2_stored_commit_to_the_same_bits);
    RUN(gaussian_counts_that_version_0_2_stored_commit_to_the_same_bits);
    return summary();
}
