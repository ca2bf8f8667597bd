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
    /// The words of a chain that training can change.
    chain_words(states) = 4 * states * states + 8 * states + 1;
    /// The words of one table of symbols.
    symbol_words(states, symbols) = states * symbols + states + 1;
    /// The words of a model's storage.
    model_words(states, symbols) = (chain_words(states)) + 2 * (symbol_words(states, symbols));
    /// The words of a chain in fixed point.
    fixed_chain_words(states) = 3 * states * states + 6 * states + 1;
    /// The words of a fixed-point model's storage.
    fixed_model_words(states, symbols) = (fixed_chain_words(states)) + (symbol_words(states, symbols));

    /// The floats in the statistics of an emission, with so many rows.
    statistics_values(rows, symbols, features) = 2 * rows * symbols + 6 * rows * features + 2 * rows + 4 * features;
    /// The words that each part has besides its parameters, its table and its statistics.
    part_words(states, features) = 2 * states + 2 * features + 3;
    /// The words of the Gaussians' storage.
    gaussians_words(states, features) = 5 * features * states + 2 * states + 2 * features + 3;
    /// The words of the storage of a part with symbols.
    categorical_words(states, symbols) =
        2 * states * symbols + (part_words(states, 1)) + (statistics_values(states, symbols, 0));
    /// The words of the storage of a part with Poisson counts.
    poisson_words(states, features) =
        3 * states * features + (part_words(states, features)) + (statistics_values(states, 0, features));
    /// The words of the storage of a mixture with diagonal covariance.
    mixture_words(states, features, components) =
        11 * states * components * features + 4 * states * components + 4 * features + (part_words(states, features));
    /// The words of the storage of a mixture with full covariance.
    full_mixture_words(states, features, components) =
        7 * states * components * features * features + 3 * states * components * (features * (features + 1) / 2)
        + 4 * states * components * features + 6 * states * components + 4 * features + (part_words(states, features));
    /// The floats in the `values` of counts.
    counts_values(states, symbols, features) =
        2 * states * states + 4 * states + (statistics_values(states, symbols, features));
    /// The words of the storage of counts, which start with those.
    counts_words(states, symbols, features) = (counts_values(states, symbols, features)) + 2 * states + 2;

    /// The rows of a vector, where `wide` is 1 if the chain may not mix and otherwise 0.
    vector_rows(wide) = 1 + wide;
    /// The words of work for one sum-product step, with its evidence.
    sum_step_words(states, wide) = 2 * states + 5 * wide * states;
    /// The words of work for one max-plus step, without its evidence.
    max_step_words(states) = 2 * states;
    /// The words of work for a likelihood.
    likelihood_words(states) = 2 * states + (sum_step_words(states, 1));
    /// The words of work for the backward algorithm.
    backward_words(states) = (likelihood_words(states));
    /// The words of work for Viterbi on symbols or scores. Any other emission needs a row more.
    viterbi_words(states) = 2 * states + (max_step_words(states));
    /// The words of work for posteriors.
    posteriors_words(states, len) = len * states + (likelihood_words(states));
    /// The words of work for posterior decoding.
    posterior_decode_words(states, len) = len * states + (posteriors_words(states, len));
    /// The rows of work for one expectation step.
    expect_rows(states, symbols, len) = 2 * len + states + symbols + (likelihood_words(1));
    /// The words of work for one expectation step.
    expect_words(states, symbols, len) = states * (expect_rows(states, symbols, len));
    /// The words of work for a fit.
    fit_words(states, symbols, features, longest) =
        (counts_words(states, symbols, features)) + (expect_words(states, symbols, longest));

    /// The words of a running total.
    total_words() = 5;
    /// The words that a filter keeps, without a total.
    filter_state_words(states, wide) = states * (vector_rows(wide)) + 6;
    /// The words of a general filter's storage: that, its total and its work.
    filter_words(states) = (filter_state_words(states, 1)) + (total_words()) + (sum_step_words(states, 1));
    /// The words of work for a filter to skip steps.
    skip_words(states) = 2 * states * states + (sum_step_words(states, 1));
    /// The words of work for a forecast: that, and a copy of the filter.
    forecast_words(states) = (skip_words(states)) + (filter_state_words(states, 1));

    /// The words that a bank keeps, without a filler, for models with so many states in all.
    bank_words(models, states, wide) = 7 * models + states * (vector_rows(wide)) + 1;
    /// The words that it keeps for a filler.
    filler_words(states) = states + 10;
    /// The words that a spotter keeps, which start with its price.
    spotter_words(states, classes) = 3 * classes * states + states + 13;
    /// The words of work for one push to a spotter.
    spotter_work_words(states) = 3 * states;

    /// The nibbles in which a decoder keeps a state: 1 for up to 16 states, and otherwise 2.
    state_nibbles(states) = ((states + 495) / 256);
    /// The nibbles of one path through a decoder's ring, and enough to round them up to a word.
    ring_nibbles(states, lag) = lag * (state_nibbles(states)) + 7;
    /// The blocks of the ring. It holds one step fewer than the lag.
    ring_blocks(states, lag) = ((ring_nibbles(states, lag) - state_nibbles(states)) / 8);
    /// The rows of bytes that mark the states with no survivor, if the chain may not mix.
    mark_rows(lag) = (lag / 8) + 1;
    /// The bytes of those and of the anchors, and enough to round them up to a word.
    ring_bytes(states, lag, wide) = states + wide * states * (mark_rows(lag)) + 3;
    /// The words of the ring, with those bytes.
    ring_words(states, lag, wide) = states * (ring_blocks(states, lag)) + (ring_bytes(states, lag, wide) / 4);
    /// The words that a decoder keeps, without its ring or a total.
    decoder_state_words(states, wide) = states + states * (vector_rows(wide)) + 10;
    /// The words of work for one push to a decoder.
    decoder_work_words(states) = 2 * states + (max_step_words(states));
    /// The words of a general decoder's storage.
    decoder_words(states, lag) =
        (decoder_state_words(states, 1)) + (total_words()) + (ring_words(states, lag, 1)) + (decoder_work_words(states));
    /// The most states that one call to a decoder can give out.
    decoder_capacity(lag) = lag + 1;
}
