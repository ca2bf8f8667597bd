//! The filter that exported Rust wraps.

use crate::Error;
use crate::emission::Emission;
use crate::inference::sum_product::{Form, Word};
use crate::kernel::leader;
use crate::model::chain::{Chain, Logs};
use crate::numeric::score::Score;
use crate::numeric::words::{Join, flat_mut, zeroed};
use crate::stream::filter::FilterState;

/// As many words as [`skip_words`](crate::model::sizes::skip_words).
pub(super) type SkipWork<S, const N: usize> = [Join<[[S; N]; N], [S; N]>; 2];

/// A filter without its model and its total: plain data. `ROWS` is that of the form, which must be
/// safe for the model.
#[derive(Clone, Debug)]
pub struct PlainFilter<F: Form, const N: usize, const ROWS: usize> {
    /// The probability of each state at the latest observation, or zeros before any.
    pub belief: [Word<F>; N],
    /// The rest of what it can tell.
    pub state: FilterState<F>,
    alpha: [[Word<F>; N]; ROWS],
}

#[allow(missing_docs)] // See their namesakes on `Filter`.
impl<F: Form, const N: usize, const ROWS: usize> PlainFilter<F, N, ROWS> {
    pub const NEW: Self = {
        assert!(ROWS == F::ROWS);
        Self {
            belief: [Word::<F>::ZERO; N],
            state: FilterState::NEW,
            alpha: [[Word::<F>::ZERO; N]; ROWS],
        }
    };

    #[inline(always)]
    pub fn push<E: Emission<Word<F>>>(
        &mut self,
        (chain, emission): (Chain<N, F::Domain>, E),
        input: E::Input<'_>,
    ) -> Result<(), Error> {
        let (alpha, mut work) = (self.alpha.as_flattened_mut(), [[Word::<F>::ZERO; N]; 3]);
        self.state
            .push((&chain, &emission), input, [alpha, &mut self.belief, work.as_flattened_mut()])
            .map(drop)
    }

    pub fn skip(&mut self, logs: Chain<N, Logs<Word<F>>>, steps: u32) {
        let mut work: SkipWork<Word<F>, N> = zeroed();
        let memory = [self.alpha.as_flattened_mut(), &mut self.belief, flat_mut(&mut work)];
        // Only memory that has been overwritten is refused.
        let _ = self.state.skip(&logs.sized(), steps, memory);
    }

    /// The most probable state, which is 0 before any observation.
    pub fn likeliest(&self) -> u8 {
        leader(&self.belief, false).0
    }
}
