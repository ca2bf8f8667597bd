/* The header's size macros as functions, so that every buffer is exactly what C would declare. */
#include "uhmm.h"

size_t model_bytes(size_t n, size_t m) { return UHMM_MODEL_BYTES(n, m); }
size_t likelihood_bytes(size_t n) { return UHMM_LIKELIHOOD_BYTES(n); }
size_t backward_bytes(size_t n) { return UHMM_BACKWARD_BYTES(n); }
size_t viterbi_bytes(size_t n, size_t len) { return UHMM_VITERBI_BYTES(n, len); }
size_t posteriors_bytes(size_t n, size_t len) { return UHMM_POSTERIORS_BYTES(n, len); }
size_t posterior_decode_bytes(size_t n, size_t len) { return UHMM_POSTERIOR_DECODE_BYTES(n, len); }
size_t filter_bytes(size_t n) { return UHMM_FILTER_BYTES(n); }
size_t decoder_bytes(size_t n, size_t lag) { return UHMM_DECODER_BYTES(n, lag); }
size_t decoder_capacity(size_t lag) { return UHMM_DECODER_CAPACITY(lag); }
size_t gaussians_bytes(size_t n, size_t d) { return UHMM_GAUSSIANS_BYTES(n, d); }
size_t categorical_bytes(size_t n, size_t m) { return UHMM_CATEGORICAL_BYTES(n, m); }
size_t poisson_bytes(size_t n, size_t d) { return UHMM_POISSON_BYTES(n, d); }
size_t mixture_bytes(size_t n, size_t d, size_t k) { return UHMM_MIXTURE_BYTES(n, d, k); }
size_t full_mixture_bytes(size_t n, size_t d, size_t k) { return UHMM_FULL_MIXTURE_BYTES(n, d, k); }
size_t counts_bytes(size_t n, size_t m, size_t d) { return UHMM_COUNTS_BYTES(n, m, d); }
size_t counts_values(size_t n, size_t m, size_t d) { return UHMM_COUNTS_VALUES(n, m, d); }
size_t expect_bytes(size_t n, size_t m, size_t d, size_t len) { return UHMM_EXPECT_BYTES(n, m, d, len); }
size_t fit_bytes(size_t n, size_t m, size_t d, size_t len) { return UHMM_FIT_BYTES(n, m, d, len); }
size_t fixed_model_bytes(size_t n, size_t m) { return UHMM_FIXED_MODEL_BYTES(n, m); }
size_t fixed_likelihood_bytes(size_t n) { return UHMM_FIXED_LIKELIHOOD_BYTES(n); }
size_t fixed_filter_bytes(size_t n) { return UHMM_FIXED_FILTER_BYTES(n); }
