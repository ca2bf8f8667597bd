//! Viterbi decoding: the most probable path.

use super::max_plus::{MaxPlus, Survivors};
use super::{refusal, states};
use crate::Error;
use crate::emission::{Emission, Inputs};
use crate::kernel::{self, WideVectors};
use crate::model::chain::{Chain, Logs};
use crate::numeric::rows::{rows_mut, take, take_last, take_rows};
use crate::numeric::score::Score;

/// Writes the most probable path, and returns ln P(X, path).
///
/// `work` has four rows, and one more if the emission needs it. `pointers` has a byte for each state
/// and observation. See [`Hmm::viterbi`](crate::Hmm::viterbi).
#[inline(always)]
pub fn viterbi<'x, const N: usize, S: Score, E: Emission<S>>(
    (chain, emission): (Chain<N, Logs<S>>, E),
    inputs: impl Inputs<E::Input<'x>>,
    (mut work, mut pointers): (&mut [S], &mut [u8]),
    mut path: &mut [u8],
) -> Result<S::LogProb, Error> {
    let (states, steps) = (states(&chain, &emission)?, inputs.len());
    if steps == 0 {
        return Ok(Default::default());
    }
    let (work, path) = (take_rows(&mut work, 4 + E::ROWS, states)?, take(&mut path, steps)?);
    let mut pointers = take_rows(&mut pointers, steps, states)?;
    let (wide, all) = (WideVectors::find(states, steps), inputs.clone());
    let end = match chain.mixes() {
        true => trellis(MaxPlus::<N, S, true> { chain, wide }, emission, inputs, work, pointers),
        false => trellis(MaxPlus::<N, S, false> { chain, wide }, emission, inputs, work, pointers),
    };
    let Some((mut state, total)) = end else { return Err(refusal(emission, all)) };
    for slot in path.iter_mut().rev() {
        *slot = state;
        state = *take_last(&mut pointers, states)
            .and_then(|from| from.get(usize::from(state)))
            .ok_or(Error::Size)?;
    }
    Ok(S::log_prob(total))
}

/// δ₀(k) = ln b(k, x₀) + ln π(k), and δₜ(k) = ln b(k, xₜ) + maxᵢ (δₜ₋₁(i) + ln a(i, k)), with each
/// winning i in `pointers`. Returns the state with the greatest δ + ln e at the end, and that sum.
#[cfg_attr(not(target_arch = "avr"), inline(never))]
#[cfg_attr(target_arch = "avr", inline(always))] // See packaging/avr-arguments.awk.
fn trellis<'x, const N: usize, S: Score, E: Emission<S>, const MIXES: bool>(
    mut max_plus: MaxPlus<N, S, MIXES>,
    emission: E,
    inputs: impl Inputs<E::Input<'x>>,
    mut work: &mut [S],
    pointers: &mut [u8],
) -> Option<(u8, S::Total)> {
    if MIXES {
        max_plus.chain = max_plus.chain.mixing().ok()?;
    }
    let (states, mut own) = (max_plus.chain.states(), [S::ZERO; N]);
    let (scores, residues) = (take(&mut work, states).ok()?, take(&mut work, states).ok()?);
    let (row, work) = (take(&mut work, E::ROWS * states).ok()?, take(&mut work, 2 * states).ok()?);
    let scores = if kernel::VECTORS { kernel::local(&mut own, scores) } else { scores };
    let mut delta = Survivors { scores, residues };
    let (mut lead, mut total) = (None, S::Total::default());
    for (input, from) in inputs.zip(rows_mut(pointers, states)) {
        let logs = emission.logs(emission.admit(input).ok()?, row)?;
        lead = Some(
            max_plus.step((lead, &mut delta), logs, (from, work), |top| S::add(&mut total, top))?,
        );
    }
    max_plus.end((lead?, &mut delta), |top| S::add(&mut total, top))?;
    Some((kernel::leader(delta.scores, true).0, total))
}
