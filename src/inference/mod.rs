//! The algorithms, each a short loop over a step.
//!
//! A step is `predict` through the chain, then `update` with the evidence. [`sum_product`] has the
//! step of the forward and backward passes, and [`max_plus`] that of Viterbi.

pub mod backward;
pub mod forecast;
pub mod forward;
pub mod joint;
pub mod lattice;
pub mod max_plus;
pub mod posterior;
pub mod sum_product;
mod vectors;
pub mod viterbi;

use crate::Error;
use crate::emission::{self, Emission, Inputs};
use crate::model::chain::{Chain, Domain};
use crate::numeric::cold;
use crate::numeric::score::Score;

/// Refuses an emission for another number of states.
#[inline(always)]
pub(crate) fn states<const N: usize, D: Domain>(
    chain: &Chain<N, D>,
    emission: &impl Emission<D::Entry>,
) -> Result<usize, Error> {
    if emission.states() == chain.states() { Ok(chain.states()) } else { Err(Error::Size) }
}

/// The error for a sequence that stopped a recursion. An invalid observation anywhere counts before
/// an impossible one, so a bug is never mistaken for bad luck.
#[inline(always)]
fn refusal<'x, S: Score, E: Emission<S>>(emission: E, inputs: impl Inputs<E::Input<'x>>) -> Error {
    cold();
    emission::check(&emission, inputs).err().unwrap_or(Error::Impossible)
}
