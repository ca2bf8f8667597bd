/* Viterbi in integers, for a core without an FPU. A cost is minus a log-probability, in units of
   1 / INT32_NAT, above SOURCE_BITS low bits. A transition's low bits hold its source, so one
   comparison finds both the best cost and its back-pointer. It checks nothing. */

#define SOURCE_MASK ((1u << SOURCE_BITS) - 1)

static inline int64_t c_int32_viterbi(uint8_t *states)
{
    static uint8_t from[T][N];
    uint32_t rows[2][N], *delta = rows[0], *next = rows[1];
    int64_t total = 0;
    for (int k = 0; k < N; k++) delta[k] = cost_start[k] + cost_emission[symbols[0]][k];
    for (int t = 1; t < T; t++) {
        const uint32_t *emitted = cost_emission[symbols[t]];
        uint8_t *back = from[t];
#if UNROLL > 1
#pragma GCC unroll 16
#endif
        for (int k = 0; k < N; k++) {
            const uint32_t *entries = cost_into[k];
            uint32_t best = delta[0] + entries[0];
#if UNROLL > 0
#pragma GCC unroll 16
#endif
            for (int i = 1; i < N; i++) {
                uint32_t candidate = delta[i] + entries[i];
                if (candidate < best) best = candidate;
            }
            back[k] = (uint8_t)best;
            next[k] = (best & ~SOURCE_MASK) + emitted[k];
        }
        uint32_t *swapped = delta;
        delta = next, next = swapped;
        /* Costs only grow, and this keeps them far from overflow. */
        if (delta[0] >> 30) {
            uint32_t least = delta[0];
            for (int k = 1; k < N; k++) least = delta[k] < least ? delta[k] : least;
            for (int k = 0; k < N; k++) delta[k] -= least;
            total += least;
        }
    }
    unsigned state = 0;
    for (unsigned k = 1; k < N; k++) state = delta[k] < delta[state] ? k : state;
    total += delta[state];
    for (int t = T; t--; state = from[t][state] & SOURCE_MASK) states[t] = (uint8_t)state;
    return -(total >> SOURCE_BITS);
}
