//! The probability of observations together with one path.

use super::states;
use crate::Error;
use crate::emission::{Emission, Inputs};
use crate::model::chain::{Chain, Logs};
use crate::numeric::total::Total;

/// ln P(X, path) = ln π(s₀) + Σ ln a(sₜ₋₁, sₜ) + Σ ln b(sₜ, xₜ) + ln e(last). `work` has a row if the emission
/// needs one. See [`Hmm::log_joint`](crate::Hmm::log_joint).
pub fn log_joint<'x, E: Emission>(
    (chain, emission): (Chain<0, Logs>, E),
    inputs: impl Inputs<E::Input<'x>>,
    path: &[u8],
    work: &mut [f32],
) -> Result<f32, Error> {
    states(&chain, &emission)?;
    if path.len() != inputs.len() {
        return Err(Error::Size);
    }
    let (mut total, mut possible, mut previous) = (Total::ZERO, true, None);
    for (position, (input, &state)) in inputs.zip(path).enumerate() {
        let admitted = emission.admit(input).map_err(|error| error.at(position))?;
        let (logs, state) =
            (emission.logs(admitted, work).ok_or(Error::Buffer)?, usize::from(state));
        let (&emitting, &start) =
            logs.row.get(state).zip(chain.start().get(state)).ok_or(Error::State { position })?;
        let entering = previous.replace(state).map_or(start, |from| chain.transition(from, state));
        let ending = chain.end().get(state).filter(|_| position + 1 == path.len());
        for log in [entering, emitting, ending.copied().unwrap_or(0.0)] {
            match log {
                f32::NEG_INFINITY => possible = false,
                log => total.add(log),
            }
        }
    }
    Ok(if possible { total.value() } else { f32::NEG_INFINITY })
}
