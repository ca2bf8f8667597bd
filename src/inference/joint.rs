//! The probability of observations together with one path.

use crate::emission::evidence::{Emission, Inputs};
use crate::emission::model::Model;
use crate::error::Error;
use crate::model::chain::Chain;
use crate::numeric::score::Score;
use crate::numeric::total::Total;

/// ln P(X, path) = ln π(s₀) + Σ ln a(sₜ₋₁, sₜ) + Σ ln b(sₜ, xₜ) + ln e(last). `row` has an entry for each
/// state. See [`Hmm::log_joint`](crate::Hmm::log_joint).
pub fn log_joint<'x, E: Emission>(
    Model { chain, emission }: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    path: &[u8],
    row: &mut [f32],
) -> Result<f32, Error> {
    let row = row.get_mut(..chain.states()).ok_or(Error::Buffer)?;
    log_joint_by(chain, inputs, path, |input, state| {
        let evidence = emission.scores::<0>(emission.admit(input)?, row).ok_or(Error::Size)?;
        Ok(evidence.row.get(state).copied())
    })
}

/// [`log_joint`], where `score` gives ln b(state, x) if there is such a state. C's call has no work for a row.
pub(crate) fn log_joint_by<X>(
    chain: &Chain,
    inputs: impl Inputs<X>,
    path: &[u8],
    mut score: impl FnMut(X, usize) -> Result<Option<f32>, Error>,
) -> Result<f32, Error> {
    let logs = chain.logs().filter(|_| path.len() == inputs.len()).ok_or(Error::Size)?;
    let (mut total, mut previous, mut is_possible) = (Total::ZERO, None, true);
    for (position, (input, &state)) in inputs.zip(path).enumerate() {
        let state = usize::from(state);
        let emitting = score(input, state).map_err(|error| error.at(position))?;
        let (emitting, &start) =
            emitting.zip(logs.start.get(state)).ok_or(Error::State { position })?;
        let entering = previous.replace(state).map_or(start, |from| chain.log(from, state));
        let ending = logs.end().get(state).filter(|_| position + 1 == path.len());
        for log in [entering, emitting, ending.copied().unwrap_or(0.0)] {
            match log.is_possible() {
                true => total.add(log),
                false => is_possible = false,
            }
        }
    }
    Ok(if is_possible { total.value() } else { f32::NEG_INFINITY })
}
