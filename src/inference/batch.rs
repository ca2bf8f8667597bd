//! What the calls on whole sequences share.

use crate::emission::evidence::{Emission, Inputs, check};
use crate::error::Error;
use crate::numeric::hint::cold;
use crate::numeric::score::Score;

/// The error for a sequence that stopped a recursion. An invalid observation anywhere counts before
/// an impossible one, so a bug is never mistaken for bad luck.
#[inline(always)]
pub fn refusal<'x, S: Score, E: Emission<S>>(
    emission: E,
    inputs: impl Inputs<E::Input<'x>>,
) -> Error {
    cold();
    check(emission, inputs).err().unwrap_or(Error::Impossible)
}
