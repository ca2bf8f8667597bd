/* The answer to every edge case of the batch calls, in fenced, misaligned and dirty buffers. */
#include "test.h"

enum { LEN = 20, UNTOUCHED = 42 };
enum { JOINT, LIKELIHOOD, VITERBI, BACKWARD, POSTERIORS, POSTERIOR_DECODE, CALLS };

static const float even[] = {0.5f, 0.5f, 0.5f, 0.5f};
static const float sticky[] = {0.9f, 0.1f, 0.2f, 0.8f};
/* No state emits symbol 2. */
static const float faces[] = {0.7f, 0.3f, 0, 0.4f, 0.6f, 0};

/* Everything that any batch call takes. The scores are used if `by_scores` is set. */
typedef struct {
    const uhmm_model *model;
    int by_scores;
    uint8_t *symbols, *path;
    float *scores, *table, *log_prob;
    size_t len, work_bytes;
    void *work;
} arguments;

static size_t work_bytes(int call, size_t states, size_t len)
{
    const size_t bytes[CALLS] = {
        0, UHMM_LIKELIHOOD_BYTES(states), UHMM_VITERBI_BYTES(states, len), UHMM_BACKWARD_BYTES(states),
        UHMM_POSTERIORS_BYTES(states, len), UHMM_POSTERIOR_DECODE_BYTES(states, len),
    };
    return bytes[call];
}

/* Valid arguments, in buffers of exactly the stated sizes. */
static arguments prepare(int call, int by_scores, const uhmm_model *model)
{
    size_t table_bytes = LEN * model->states * sizeof(float);
    arguments a = {model, by_scores, fenced(LEN), fenced(LEN), fenced(table_bytes), fenced(table_bytes),
                   fenced(sizeof(float)), LEN, work_bytes(call, model->states, LEN), NULL};
    a.work = scratch(a.work_bytes);
    memset(a.symbols, 0, LEN);
    memset(a.path, call == JOINT ? 0 : dirt, LEN);
    memset(a.scores, 0, table_bytes);
    *a.log_prob = UNTOUCHED;
    return a;
}

static uhmm_status invoke(int call, arguments a)
{
#define EITHER(function, ...)                                                                      \
    (a.by_scores ? function##_scores(a.model, a.scores, __VA_ARGS__)                               \
                 : function(a.model, a.symbols, __VA_ARGS__))
    switch (call) {
    case JOINT:
        return EITHER(uhmm_log_joint, a.path, a.len, a.log_prob);
    case LIKELIHOOD:
        return EITHER(uhmm_log_likelihood, a.len, a.work, a.work_bytes, a.log_prob);
    case VITERBI:
        return EITHER(uhmm_viterbi, a.len, a.work, a.work_bytes, a.path, a.log_prob);
    case BACKWARD:
        return EITHER(uhmm_log_backward, a.len, a.work, a.work_bytes, a.table);
    case POSTERIORS:
        return EITHER(uhmm_posteriors, a.len, a.work, a.work_bytes, a.table, a.log_prob);
    default:
        return EITHER(uhmm_posterior_decode, a.len, a.work, a.work_bytes, a.path, a.log_prob);
    }
}

/* The tests up to `each_call` run once for each call of each family, on this model. */
static int call, by_scores;
static uhmm_model model;

#define REFUSED(change, status)                                                                    \
    do {                                                                                           \
        arguments changed = a;                                                                     \
        changed.change;                                                                            \
        CHECK(invoke(call, changed) == (status) && *a.log_prob == UNTOUCHED);                      \
    } while (0)

static void empty_sequence_has_log_probability_0(void)
{
    float log_prob = UNTOUCHED;
    arguments a = {&model, by_scores, NULL, NULL, NULL, NULL, &log_prob, 0, 0, NULL};
    OK(invoke(call, a));
    CHECK(call == BACKWARD || log_prob == 0);
}

static void impossible_sequence(void)
{
    arguments a = prepare(call, by_scores, &model);
    for (size_t t = 0; t < LEN; t++) {
        a.symbols[t] = 2;
        a.scores[2 * t] = a.scores[2 * t + 1] = -INFINITY;
        *a.log_prob = UNTOUCHED;
        if (call == JOINT || call == LIKELIHOOD) {
            CHECK(invoke(call, a) == UHMM_OK && *a.log_prob == -INFINITY);
        } else if (call == BACKWARD) {
            CHECK(invoke(call, a) == UHMM_OK && (a.table[0] == -INFINITY) == (t > 0));
        } else {
            REFUSED(len = LEN, UHMM_ERROR_IMPOSSIBLE);
        }
        a.symbols[t] = 0;
        a.scores[2 * t] = a.scores[2 * t + 1] = 0;
    }
}

static void invalid_observation_is_found_even_after_an_impossible_one(void)
{
    arguments a = prepare(call, by_scores, &model);
    uhmm_status expected = by_scores ? UHMM_ERROR_SCORE : UHMM_ERROR_SYMBOL;
    for (size_t round = 0; round < 2 * LEN; round++) {
        size_t t = round % LEN, position = LEN;
        a.symbols[t] = t % 2 ? 3 : 254;
        a.scores[2 * t + 1] = t % 2 ? NAN : INFINITY;
        REFUSED(len = LEN, expected);
        CHECK((by_scores ? uhmm_check_scores(&model, a.scores, LEN, &position)
                         : uhmm_check_symbols(&model, a.symbols, LEN, &position)) == expected);
        CHECK(position == t);
        a.symbols[t] = round < LEN ? 0 : 2;
        a.scores[2 * t] = a.scores[2 * t + 1] = round < LEN ? 0 : -INFINITY;
    }
}

static void gaps_carry_no_evidence(void)
{
    arguments a = prepare(call, by_scores, &model);
    memset(a.symbols, UHMM_MISSING, LEN);
    OK(invoke(call, a));
    if (call == JOINT || call == VITERBI) {
        NEAR(*a.log_prob, log(0.5) + (LEN - 1) * log(0.9), 1e-5);
    } else {
        NEAR(call == BACKWARD ? a.table[0] : *a.log_prob, 0, 1e-5);
    }
}

static void ties_go_to_the_lowest_state(void)
{
    static const uint8_t zeros[LEN];
    uhmm_model tied = make_model(2, 2, even, even, even);
    arguments a = prepare(call, by_scores, &tied);
    OK(invoke(call, a));
    if (call == VITERBI || call == POSTERIOR_DECODE) {
        SAME(a.path, zeros, LEN);
    }
}

static void bad_pointers_and_sizes_are_refused(void)
{
    static const uhmm_model zeroed;
    arguments a = prepare(call, by_scores, &model);
    REFUSED(model = NULL, UHMM_ERROR_POINTER);
    REFUSED(model = &zeroed, UHMM_ERROR_UNINITIALIZED);
    if (by_scores) {
        REFUSED(scores = NULL, UHMM_ERROR_POINTER);
        REFUSED(len = SIZE_MAX / 8 + 2, UHMM_ERROR_SIZE);
    } else {
        REFUSED(symbols = NULL, UHMM_ERROR_POINTER);
    }
    REFUSED(len = SIZE_MAX, UHMM_ERROR_SIZE);
    REFUSED(len = SIZE_MAX / 2 + 2, UHMM_ERROR_SIZE);
    if (call != BACKWARD) {
        REFUSED(log_prob = NULL, UHMM_ERROR_POINTER);
    }
    if (call != JOINT) {
        REFUSED(work = NULL, UHMM_ERROR_POINTER);
        REFUSED(work_bytes--, UHMM_ERROR_BUFFER);
        REFUSED(work_bytes = 0, UHMM_ERROR_BUFFER);
    }
    if (call == BACKWARD || call == POSTERIORS) {
        REFUSED(table = NULL, UHMM_ERROR_POINTER);
    } else if (call != LIKELIHOOD) {
        REFUSED(path = NULL, UHMM_ERROR_POINTER);
    }
    if (call == VITERBI || call == POSTERIORS || call == POSTERIOR_DECODE) {
        REFUSED(len = SIZE_MAX / 2, UHMM_ERROR_SIZE);
    }
}

static void each_call(void (*test)(void))
{
    for (call = 0; call < CALLS; call++) {
        for (by_scores = 0; by_scores < 2; by_scores++) {
            model = make_model(2, 3, even, sticky, faces);
            test();
            free_buffers();
        }
    }
}

static void state_out_of_range_is_found(void)
{
    uint8_t symbols[] = {2, 0, 0}, path[] = {0, 1, 2};
    size_t position = 0;
    float log_prob;
    model = make_model(2, 3, even, sticky, faces);
    CHECK(uhmm_log_joint(&model, symbols, path, 3, &log_prob) == UHMM_ERROR_STATE);
    CHECK(uhmm_check_path(&model, path, 3, &position) == UHMM_ERROR_STATE && position == 2);
    CHECK(uhmm_check_path(&model, path, 3, NULL) == UHMM_ERROR_STATE);
    OK(uhmm_check_path(&model, path, 2, &position));
}

static void rows_within_a_hundredth_are_rescaled(void)
{
    const float one = 1, rows[][3] = {{0.33f, 0.33f, 0.33f}, {1.01f / 3, 1.01f / 3, 1.01f / 3}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        float log_prob;
        model = make_model(1, 3, &one, &one, rows[i]);
        OK(uhmm_log_likelihood(&model, (const uint8_t[]){1}, 1, BUFFER(UHMM_LIKELIHOOD_BYTES(1)), &log_prob));
        NEAR(log_prob, log(1.0 / 3), 1e-6);
    }
}

static void bad_rows_are_refused_and_located_and_change_nothing(void)
{
    enum { BYTES = UHMM_MODEL_BYTES(2, 2) };
    const struct { float value; uhmm_status status; } faults[] = {
        {0.489f, UHMM_ERROR_ROW_SUM},  {0.511f, UHMM_ERROR_ROW_SUM},   {3e38f, UHMM_ERROR_ROW_SUM},
        {-0.5f, UHMM_ERROR_PROBABILITY}, {NAN, UHMM_ERROR_PROBABILITY}, {INFINITY, UHMM_ERROR_PROBABILITY},
    };
    uint8_t *storage = scratch(BYTES), old_storage[BYTES], old_model[sizeof model];
    OK(uhmm_model_init(&model, 2, 2, even, sticky, sticky, storage, BYTES));
    memcpy(old_storage, storage, BYTES);
    memcpy(old_model, &model, sizeof model);

    for (size_t i = 0; i < COUNT(faults); i++) {
        for (size_t entry = 0; entry < 10; entry++) {
            float all[10] = {0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f};
            uint32_t table = 0;
            size_t row = 9;
            all[entry] = faults[i].value;
            CHECK(uhmm_model_init(&model, 2, 2, all, all + 2, all + 6, storage, BYTES) == faults[i].status);
            CHECK(uhmm_check_model(2, 2, all, all + 2, all + 6, &table, &row) == faults[i].status);
            CHECK(table == (entry < 2 ? UHMM_TABLE_START : entry < 6 ? UHMM_TABLE_TRANSITION : UHMM_TABLE_EMISSION));
            CHECK(row == (entry < 2 ? 0 : (entry - 2) % 4 / 2));
        }
    }
    CHECK(uhmm_model_init(NULL, 2, 2, even, even, even, storage, BYTES) == UHMM_ERROR_POINTER);
    CHECK(uhmm_model_init(&model, 2, 2, NULL, even, even, storage, BYTES) == UHMM_ERROR_POINTER);
    CHECK(uhmm_model_init(&model, 2, 2, even, NULL, even, storage, BYTES) == UHMM_ERROR_POINTER);
    CHECK(uhmm_model_init(&model, 2, 2, even, even, NULL, storage, BYTES) == UHMM_ERROR_POINTER);
    CHECK(uhmm_model_init(&model, 2, 2, even, even, even, NULL, BYTES) == UHMM_ERROR_POINTER);
    CHECK(uhmm_model_init(&model, 2, 2, even, even, even, storage, BYTES - 1) == UHMM_ERROR_BUFFER);
    CHECK(uhmm_model_init(&model, 0, 2, even, even, even, storage, BYTES) == UHMM_ERROR_SIZE);
    CHECK(uhmm_model_init(&model, 257, 2, even, even, even, storage, SIZE_MAX) == UHMM_ERROR_SIZE);
    CHECK(uhmm_model_init(&model, 2, 256, even, even, even, storage, SIZE_MAX) == UHMM_ERROR_SIZE);
    CHECK(uhmm_model_init(&model, SIZE_MAX, SIZE_MAX, even, even, even, storage, BYTES) == UHMM_ERROR_SIZE);
    SAME(old_storage, storage, BYTES);
    SAME(old_model, &model, sizeof model);
    CHECK(uhmm_check_model(257, 2, NULL, NULL, NULL, NULL, NULL) == UHMM_ERROR_SIZE);
    OK(uhmm_check_model(2, 2, even, even, even, NULL, NULL));
}

static void a_model_without_symbols_takes_scores_and_gaps(void)
{
    float log_prob;
    model = make_model(2, 0, even, sticky, NULL);
    OK(uhmm_log_likelihood_scores(&model, (const float[]){2, 2}, 1, BUFFER(UHMM_LIKELIHOOD_BYTES(2)), &log_prob));
    NEAR(log_prob, 2, 1e-6);
    OK(uhmm_check_symbols(&model, (const uint8_t[]){UHMM_MISSING}, 1, NULL));
    CHECK(uhmm_check_symbols(&model, (const uint8_t[]){0}, 1, NULL) == UHMM_ERROR_SYMBOL);
}

static void a_model_of_another_layout_or_of_no_states_is_refused(void)
{
    uhmm_fixed_model fixed;
    model = make_model(2, 2, even, sticky, even);
    OK(uhmm_fixed_model_init(&fixed, &model, BUFFER(UHMM_FIXED_MODEL_BYTES(2, 2))));
    for (int member = 0; member < 2; member++) {
        uhmm_model wrong = model;
        uhmm_fixed_model wrong_fixed = fixed;
        if (member == 0) {
            wrong.tag++, wrong_fixed.tag++;
        } else {
            wrong.states = wrong_fixed.states = 0;
        }
        CHECK(uhmm_check_symbols(&wrong, NULL, 0, NULL) == UHMM_ERROR_UNINITIALIZED);
        CHECK(uhmm_fixed_check_symbols(&wrong_fixed, NULL, 0, NULL) == UHMM_ERROR_UNINITIALIZED);
    }
}

static void viterbi_work_is_within_its_bound(void)
{
    for (size_t states = 1; states <= UHMM_MAX_STATES; states++) {
        CHECK(UHMM_VITERBI_BYTES(states, 1000) <= states * 1000 + 16 * states + 64);
    }
}

static void every_status_has_its_own_message(void)
{
    for (uhmm_status status = UHMM_OK; status <= UHMM_ERROR_UNSUITABLE; status++) {
        for (uhmm_status other = -1; other < status; other++) {
            CHECK(strcmp(uhmm_status_message(status), uhmm_status_message(other)) != 0);
        }
    }
    CHECK(strcmp(uhmm_status_message(INT32_MAX), "unknown status") == 0);
    CHECK(strcmp(uhmm_version(), UHMM_VERSION) == 0);
}

#define RUN_EACH(test) (test_name = #test, each_call(test), finish_test())

int main(void)
{
    static const uint8_t dirts[] = {0xFF, 0x00, 0x7F, 0x80};
    for (misalignment = 0; misalignment < 4; misalignment++) {
        dirt = dirts[misalignment];
        RUN_EACH(empty_sequence_has_log_probability_0);
        RUN_EACH(impossible_sequence);
        RUN_EACH(invalid_observation_is_found_even_after_an_impossible_one);
        RUN_EACH(gaps_carry_no_evidence);
        RUN_EACH(ties_go_to_the_lowest_state);
        RUN_EACH(bad_pointers_and_sizes_are_refused);
        RUN(state_out_of_range_is_found);
        RUN(rows_within_a_hundredth_are_rescaled);
        RUN(bad_rows_are_refused_and_located_and_change_nothing);
        RUN(a_model_without_symbols_takes_scores_and_gaps);
    }
    RUN(a_model_of_another_layout_or_of_no_states_is_refused);
    RUN(viterbi_work_is_within_its_bound);
    RUN(every_status_has_its_own_message);
    return summary();
}
