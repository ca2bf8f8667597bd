/* The front end of m.h alone, and then the same features by hand. Each is one region over all of case.h. */
#include "case.h"
#include "harness.h"
#include "m.h"
#include <string.h>

enum { AXES = 3, SIGNALS = AXES + 1 };
float features[4 * SIGNALS];

/* As +magnitude,mean,spread,roughness,correlation. It holds a wild reading's last value, and sums about the
   last block's mean so that floats keep their digits. */
static struct {
    int count;
    float held[AXES];
    struct {
        float origin, latest, slope, total, squares, products, roughness;
    } sums[SIGNALS];
} state;

/* Right to about 1e-4, as uhmm's is. */
static inline float quick_log(float x)
{
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    const int32_t doublings = (bits - 0x3F3504F3) >> 23;
    bits -= doublings << 23;
    memcpy(&x, &bits, sizeof x);
    x -= 1;
    return (float)doublings * 0.69314718f + x * (0.99937f + x * (-0.50229f + x * (0.35493f - 0.22697f * x)));
}

APART static int by_hand(const float *reading)
{
    float x[SIGNALS], squares = 0;
#pragma GCC unroll 4
    for (int i = 0; i < AXES; i++) {
        if (fabsf(reading[i]) < 30000) state.held[i] = reading[i];
        x[i] = state.held[i];
        squares += x[i] * x[i];
    }
    x[AXES] = sqrtf(squares);
    float before = x[AXES] - state.sums[AXES].origin;
#pragma GCC unroll 4
    for (int i = 0; i < SIGNALS; i++) {
        const float slope = x[i] - state.sums[i].latest, own = x[i] - state.sums[i].origin;
        state.sums[i].roughness += fabsf(slope - state.sums[i].slope);
        state.sums[i].latest = x[i];
        state.sums[i].slope = slope;
        state.sums[i].total += own;
        state.sums[i].squares += own * own;
        state.sums[i].products += own * before;
        before = own;
    }
    if (++state.count < M_STRIDE) return 0;
    state.count = 0;
    float means[SIGNALS], variances[SIGNALS];
    for (int i = 0; i < SIGNALS; i++) {
        means[i] = state.sums[i].total * (1.0f / M_STRIDE);
        variances[i] = 1 + state.sums[i].squares * (1.0f / M_STRIDE) - means[i] * means[i];
    }
    for (int i = 0; i < SIGNALS; i++) {
        const int other = (i + AXES) % SIGNALS;
        const float shared = state.sums[i].products * (1.0f / M_STRIDE) - means[i] * means[other];
        features[i] = state.sums[i].origin += means[i];
        features[SIGNALS + i] = 0.5f * quick_log(variances[i]);
        features[2 * SIGNALS + i] = quick_log(1 + state.sums[i].roughness * (1.0f / M_STRIDE));
        features[3 * SIGNALS + other] = shared / sqrtf(variances[i] * variances[other]);
        state.sums[i].total = state.sums[i].squares = state.sums[i].products = state.sums[i].roughness = 0;
    }
    return 1;
}

int main(void)
{
    static struct m_filter filter;
    mark();
    for (int t = 0; t < T; t++) FRONT_END(SECTION, filter.front_end_, readings[0][t], features);
    mark();
    mark();
    for (int t = 0; t < T; t++) by_hand(readings[0][t]);
    mark();
    _exit(0);
}
