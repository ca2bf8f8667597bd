/* The steps that a capable firmware engineer would write for one fixed model, whose sizes and tables
   are in case.h. They check nothing, and can lose a state that trails. */
#include <math.h>
#include <stdint.h>
#include <string.h>

/* The scores of a step. A mixture has one for each of a state's two components. */
#define SCORES (MIXTURE ? 2 * N : N)

#if POISSON
/* The factorials are the same in every state, and are left out. */
static inline void c_scores(int model, int t, float *scores)
{
    for (int k = 0; k < N; k++) {
        float score = peaks[model][k];
        for (int d = 0; d < D; d++) score += readings[t][d] * log_rates[k][d];
        scores[k] = score;
    }
}
#elif READINGS
static inline void c_scores(int model, int t, float *scores)
{
    for (int k = 0; k < SCORES; k++) {
        float score = peaks[model][k], gaps[D];
        for (int d = 0; d < D - MIXED; d++) {
            gaps[d] = readings[t][d] - means[model][k][d];
#if FULL
            for (int e = 0; e < d; e++) gaps[d] -= lower[k][d][e] * gaps[e];
#endif
            score -= gaps[d] * gaps[d] * weights[model][k][d];
        }
#if MIXED
        score += log_switch[(int)readings[t][D - 1]][k];
#endif
        scores[k] = score;
    }
}
#elif !CLASSIFIER
static inline void c_scores(int model, int t, float *scores)
{
    for (int k = 0; k < N; k++) scores[k] = log_emission[model][symbols[t]][k];
}
#endif

#if INLINE_EXP
/* What an expert puts in the place of the C library's: right to about 4e-6, for x from -80 to 0. */
static inline float c_exp(float x)
{
    float y = (x > -80 ? x : -80) * 1.44269504f;
    int32_t whole = (int32_t)(y - 0.5f), bits;
    float f = y - (float)whole;
    f = 0.99999926f + f * (0.69312181f + f * (0.24024745f + f * (0.05591786f + f * 0.00957010f)));
    memcpy(&bits, &f, sizeof bits);
    bits += whole * (1 << 23);
    memcpy(&f, &bits, sizeof f);
    return f;
}
#else
#define c_exp expf
#endif

/* Emission probabilities up to a factor, whose logarithm is returned. */
static inline float c_weights(int model, int t, float *b)
{
    float top = 0;
#if MIXTURE
    float each[SCORES];
    c_scores(model, t, each);
    top = each[0];
    for (int k = 1; k < SCORES; k++) top = each[k] > top ? each[k] : top;
    for (int k = 0; k < N; k++) b[k] = c_exp(each[2 * k] - top) + c_exp(each[2 * k + 1] - top);
#elif READINGS
    c_scores(model, t, b);
    top = b[0];
    for (int k = 1; k < N; k++) top = b[k] > top ? b[k] : top;
    for (int k = 0; k < N; k++) b[k] = c_exp(b[k] - top);
#elif CLASSIFIER
    (void)model;
    for (int k = 0; k < N; k++) {
        float ratio = (float)(outputs[t][k] + 128) * (N / 256.0f);
        b[k] = ratio > 0.001f ? ratio : 0.001f;
    }
#else
    for (int k = 0; k < N; k++) b[k] = emission[model][symbols[t]][k];
#endif
    return top;
}

/* One scaled forward step: from the prediction, by the belief, to the next prediction. Returns the
   mass that it took out. */
static inline float c_forward(int model, const float *b, float *predicted, float *belief)
{
    float mass = 0;
    for (int k = 0; k < N; k++) mass += belief[k] = predicted[k] * b[k];
    float scale = 1 / mass;
    for (int k = 0; k < N; k++) belief[k] *= scale;
    for (int k = 0; k < N; k++) {
        float sum = belief[LEFT_RIGHT ? k : 0] * into[model][k][LEFT_RIGHT ? k : 0];
        if (LEFT_RIGHT && k) sum += belief[k - 1] * into[model][k][k - 1];
        for (int i = 1; !LEFT_RIGHT && i < N; i++) sum += belief[i] * into[model][k][i];
        predicted[k] = sum;
    }
    return mass;
}

/* It multiplies the masses, and takes a logarithm only when the product gets small. */
static inline float c_likelihood(int model)
{
    float predicted[N], belief[N], b[N], total = 0, product = 1;
    memcpy(predicted, start[model], sizeof predicted);
    for (int t = 0; t < T; t++) {
        total += c_weights(model, t, b);
        product *= c_forward(model, b, predicted, belief);
        if (product < 1e-10f) total += logf(product), product = 1;
    }
    return total + logf(product);
}

#if !CLASSIFIER && !MIXTURE
static inline int c_leader(const float *delta)
{
    int leader = 0;
    for (int k = 1; k < N; k++) leader = delta[k] > delta[leader] ? k : leader;
    return leader;
}

static inline void c_viterbi_start(float *delta)
{
    c_scores(0, 0, delta);
    for (int k = 0; k < N; k++) delta[k] += log_start[0][k];
}

/* Every eighth step moves the scores back to 0, so that they do not drift. */
static inline void c_viterbi_step(int t, float *delta, uint8_t *from, float *total)
{
    float next[N];
    c_scores(0, t, next);
    for (int k = 0; k < N; k++) {
        int source = LEFT_RIGHT && k ? k - 1 : 0;
        float best = delta[source] + log_into[0][k][source];
        for (int i = source + 1; i < (LEFT_RIGHT ? k + 1 : N); i++) {
            float candidate = delta[i] + log_into[0][k][i];
            if (candidate > best) best = candidate, source = i;
        }
        next[k] += best;
        from[k] = (uint8_t)source;
    }
    for (int k = 0; k < N; k++) delta[k] = next[k];
    if (t % 8 == 0) {
        int origin = LEFT_RIGHT ? c_leader(next) : 0;
        *total += next[origin];
        for (int k = 0; k < N; k++) delta[k] -= next[origin];
    }
}
#endif
