//! The caller's own scores as emissions.

use super::evidence::{Emission, Evidence, Missing};
use super::training::Gather;
use crate::error::Error;
use crate::kernel::{self, target::SOFT_FLOAT};
use crate::numeric::score::Score;
use crate::numeric::words::cast;

/// Takes ln b(k, x) for each state k as it is given.
#[derive(Clone, Copy, Debug)]
pub struct Scores {
    /// The number of states.
    pub states: usize,
}

impl<S: Score> Emission<S> for Scores {
    type Input<'x> = &'x [S];
    type Admitted<'x> = &'x [S];
    const WRITES_ROW: bool = false;

    #[inline(always)]
    fn states(&self) -> usize {
        self.states
    }

    #[inline(always)]
    fn admit<'x>(&self, scores: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        if scores.len() != self.states || scores.is_empty() {
            return Err(Error::Size);
        }
        // One that is not valid spoils the sum. So, very seldom, does an overflow.
        let is_valid = !S::FLOATS
            || !SOFT_FLOAT && kernel::sum::<0>(cast(scores)).is_valid()
            || scores.iter().all(|score| score.is_valid());
        if is_valid { Ok(scores) } else { Err(Error::Score { position: 0 }) }
    }

    #[inline(always)]
    fn scores<'a, 'x: 'a, const N: usize>(
        &'a self,
        scores: Self::Admitted<'x>,
        _: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        Some(Evidence::scores(scores.get(..if N == 0 { self.states } else { N })?, Missing::NONE))
    }
}

/// Scores teach only the chain.
impl<S: Score> Gather<S> for Scores {}
