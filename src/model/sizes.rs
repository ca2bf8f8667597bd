//! How much memory each job needs. These are the only such formulas: the build turns the same text
//! into the `UHMM_` macros of the C header.

/// Each formula is a sum of products, which saturate. A factor in brackets is evaluated as it is.
macro_rules! sizes {
    ($($(#[doc = $doc:literal])* $name:ident($($argument:ident),*) =
        $first:tt $(* $factor:tt)* $(+ $term:tt $(* $term_factor:tt)*)*;)*) => {
        $(
            $(#[doc = $doc])*
            #[allow(unused_parens, clippy::manual_div_ceil)] // The text is also C.
            #[inline(always)]
            pub const fn $name($($argument: usize),*) -> usize {
                usize::saturating_add($first, 0) $(.saturating_mul($factor))*
                    $(.saturating_add(usize::saturating_add($term, 0) $(.saturating_mul($term_factor))*))*
            }
        )*

        /// The name, the comment, the arguments and the text of each formula.
        #[allow(dead_code)] // Only the build script reads it.
        pub(crate) const FORMULAS: &[(&str, &str, &[&str], &str)] = &[$((
            stringify!($name),
            concat!($($doc),*),
            &[$(stringify!($argument)),*],
            stringify!($first $(* $factor)* $(+ $term $(* $term_factor)*)*),
        )),*];
    };
}

sizes! {
    /// The words of a model's storage.
    model_words(states, symbols) = 4 * states * states + 2 * symbols * states + 8 * states;
    /// The words of a fixed-point model's storage.
    fixed_model_words(states, symbols) = 2 * states * states + symbols * states + 5 * states;
    /// The words of the Gaussians' storage.
    gaussians_words(states, features) = 5 * features * states + states + 2 * features;
    /// The words of the storage of a part with symbols.
    categorical_words(states, symbols) = 4 * states * symbols + 2;
    /// The same for counts.
    poisson_words(states, features) = 7 * states * features + 2 * features;
    /// The same for mixtures with diagonal covariance.
    mixture_words(states, features, components) = 10 * states * components * features + 4 * states * components + 6 * features;
    /// The same with full covariance.
    full_mixture_words(states, features, components) =
        states * components * features * features + 3 * states * components * (features * (features + 1) / 2)
        + 10 * states * components * features + 6 * states * components + 6 * features;
    /// The floats in the `values` of counts.
    counts_values(states, symbols, features) =
        2 * states * states + 2 * symbols * states + 6 * features * states + 6 * states + 4 * features;
    /// The words of the storage of counts, which start with those.
    counts_words(states, symbols, features) = (counts_values(states, symbols, features)) + 2 * states + 2;

    /// The words of work for a likelihood.
    likelihood_words(states) = 4 * states;
    /// The words of work for the backward algorithm.
    backward_words(states) = 4 * states;
    /// The words of work for Viterbi. It needs a byte for each state and step besides.
    viterbi_words(states) = 4 * states;
    /// The words of work for posteriors.
    posteriors_words(states, len) = len * states + 4 * states;
    /// The words of work for posterior decoding.
    posterior_decode_words(states, len) = 2 * len * states + 4 * states;
    /// The words of work for one expectation step.
    expect_words(states, symbols, len) = states * (expect_rows(states, symbols, len));
    /// The same in rows.
    expect_rows(states, symbols, len) = 2 * len + states + symbols + 6;
    /// The words of work for a fit.
    fit_words(states, symbols, features, longest) =
        (counts_words(states, symbols, features)) + (expect_words(states, symbols, longest));

    /// The words that a filter keeps, with `rows` words a state.
    filter_state_words(states, rows) = rows * states + 6;
    /// The words of a filter's storage: that, its total and its work.
    filter_words(states) = (filter_state_words(states, 2)) + 5 + 2 * states;
    /// The words of work for a filter to skip steps.
    skip_words(states) = 2 * states * states + 2 * states;
    /// The words of work for a forecast: that, and a copy of α.
    forecast_words(states) = (skip_words(states)) + 2 * states;
    /// The words that a bank keeps for one model.
    member_words(states, rows) = rows * states + 7;
    /// The words that a bank keeps for its filler, over so many states in all.
    filler_words(states) = states + 8;
    /// The words that a spotter keeps, after its price.
    spotter_words(states, models) = 2 * models * states + 9;
    /// The words of work for one push to a spotter.
    spotter_work_words(states) = 3 * states;
    /// The words that a decoder keeps, before its ring.
    decoder_state_words(states) = 3 * states + 5;
    /// The bytes of a decoder's ring.
    ring_bytes(states, lag) = lag * states + states + (lag / 8) + 1;
    /// The words of work for one push to a decoder.
    decoder_work_words(states) = 2 * states + ((states + 3) / 4);
    /// The words of a decoder's storage, before its ring: its state, its total and its work.
    decoder_words(states) = (decoder_state_words(states)) + 5 + (decoder_work_words(states));
    /// The most states that one call to a decoder can give out.
    decoder_capacity(lag) = lag + 1;
}
