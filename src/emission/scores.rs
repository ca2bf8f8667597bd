//! The caller's own scores as emissions.

use super::{Emission, Gather, LogRow};
use crate::Error;
use crate::kernel::{SOFT_FLOAT, lanes};
use crate::numeric::score::Score;
use crate::numeric::words::cast;

/// Takes ln b(k, x) for each state k as it is given. `N` is the number of states, or 0.
#[derive(Clone, Copy, Debug)]
pub struct Scores<const N: usize = 0> {
    states: usize,
}

impl<const N: usize> Scores<N> {
    /// For this many states, unless `N` says.
    pub const fn new(states: usize) -> Self {
        Self { states: if N == 0 { states } else { N } }
    }
}

impl<const N: usize, S: Score> Emission<S> for Scores<N> {
    type Input<'x> = &'x [S];
    type Admitted<'x> = &'x [S];
    const ROWS: usize = 0;

    #[inline(always)]
    fn states(&self) -> usize {
        if N == 0 { self.states } else { N }
    }

    #[inline(always)]
    fn admit<'x>(&self, scores: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        if scores.len() != Emission::<S>::states(self) {
            return Err(Error::Size);
        }
        // One that is not valid spoils the sum. So, very seldom, does an overflow.
        let valid = !S::FLOATS
            || !SOFT_FLOAT && lanes::sum(cast(scores)).is_valid()
            || scores.iter().all(|score| score.is_valid());
        if valid { Ok(scores) } else { Err(Error::Score { position: 0 }) }
    }

    #[inline(always)]
    fn logs<'a, 'x: 'a>(
        &'a self,
        row: Self::Admitted<'x>,
        _: &'a mut [S],
    ) -> Option<LogRow<'a, S>> {
        Some(LogRow { row, bounded: false })
    }
}

/// Scores teach only the chain.
impl<const N: usize, S: Score> Gather<S> for Scores<N> {}
