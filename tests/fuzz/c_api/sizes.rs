//! The functions of `sizes.c`: for `n` states, `m` symbols and `d` features.

unsafe extern "C" {
    pub safe fn model_bytes(n: usize, m: usize) -> usize;
    pub safe fn likelihood_bytes(n: usize) -> usize;
    pub safe fn backward_bytes(n: usize) -> usize;
    pub safe fn viterbi_bytes(n: usize, len: usize) -> usize;
    pub safe fn posteriors_bytes(n: usize, len: usize) -> usize;
    pub safe fn posterior_decode_bytes(n: usize, len: usize) -> usize;
    pub safe fn filter_bytes(n: usize) -> usize;
    pub safe fn decoder_bytes(n: usize, lag: usize) -> usize;
    pub safe fn decoder_capacity(lag: usize) -> usize;
    pub safe fn gaussians_bytes(n: usize, d: usize) -> usize;
    pub safe fn categorical_bytes(n: usize, m: usize) -> usize;
    pub safe fn poisson_bytes(n: usize, d: usize) -> usize;
    pub safe fn mixture_bytes(n: usize, d: usize, components: usize) -> usize;
    pub safe fn full_mixture_bytes(n: usize, d: usize, components: usize) -> usize;
    pub safe fn counts_bytes(n: usize, m: usize, d: usize) -> usize;
    pub safe fn counts_values(n: usize, m: usize, d: usize) -> usize;
    pub safe fn expect_bytes(n: usize, m: usize, d: usize, len: usize) -> usize;
    pub safe fn fit_bytes(n: usize, m: usize, d: usize, len: usize) -> usize;
    pub safe fn fixed_model_bytes(n: usize, m: usize) -> usize;
    pub safe fn fixed_likelihood_bytes(n: usize) -> usize;
    pub safe fn fixed_filter_bytes(n: usize) -> usize;
}
