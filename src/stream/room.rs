//! What a stream has room for.

use crate::error::Error;
use crate::model::shape::{Family, Shape};
use crate::model::sizes::vector_rows;

/// What a stream has room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    /// Chains that mix.
    Mixing,
    /// Any chain.
    Wide,
    /// Any chain, and the log-probability of all the observations.
    Scored,
}

impl Room {
    /// The least for a family of chains.
    #[inline(always)]
    pub const fn of(family: Family) -> Self {
        if matches!(family, Family::Dense | Family::Mixing) { Self::Mixing } else { Self::Wide }
    }

    /// The `wide` that the formulas of [`sizes`](crate::model::sizes) take.
    #[inline(always)]
    pub const fn wide(self) -> usize {
        !matches!(self, Self::Mixing) as usize
    }

    /// The words of an α or a δ.
    #[inline(always)]
    pub(super) const fn entries(self, states: usize) -> usize {
        vector_rows(self.wide()) * states
    }

    /// Refuses a chain that a stream for so many states cannot follow.
    #[inline(always)]
    pub(super) fn check(self, states: usize, shape: Shape) -> Result<(), Error> {
        if shape.states == states && (shape.mixes || self != Self::Mixing) {
            Ok(())
        } else {
            Err(Error::Size)
        }
    }
}
