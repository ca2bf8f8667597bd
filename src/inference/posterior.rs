//! Posteriors: the probability of each state at each step, given the whole sequence.

use super::backward::{Held, backward};
use super::forward::forward;
use super::lattice::{Paired, Row, Transitions};
use super::sum_product::{Guarded, Mixing};
use super::{refusal, states};
use crate::Error;
use crate::emission::{Emission, Inputs};
use crate::model::chain::Chain;
use crate::numeric::math::greatest;
use crate::numeric::rows::{rows, rows_mut, take, take_last, take_rows};

/// Writes γₜ(k) = αₜ(k)·βₜ(k) / P(X), gives `transitions` each ξₜ, and returns ln P(X).
///
/// The forward pass leaves each α in its row of `posteriors` and of `spare`, and the backward pass
/// turns it into γ where it lies.
#[inline(never)]
fn forward_backward<'x, F: Paired, const N: usize, E: Emission>(
    (chain, emission): (Chain<N>, E),
    inputs: impl Inputs<E::Input<'x>>,
    (mut posteriors, mut spare, work): (&mut [f32], &mut [f32], &mut [f32]),
    transitions: &mut impl Transitions,
) -> Result<f32, Error> {
    let chain = F::narrowed(chain)?;
    let (model, states, reversed) = ((&chain, &emission), chain.states(), chain.reversed()?);
    let mut lattice = rows_mut(posteriors, states).zip(rows_mut(spare, states));
    let keep = |form: F, alpha: &[f32]| {
        if let Some((values, spare)) = lattice.next() {
            form.keep(alpha, Row { values, spare });
        }
    };
    let Some(log_likelihood) = forward(model, inputs.clone(), work, keep) else {
        return Err(refusal(emission, inputs));
    };
    drop(lattice);
    let combine = |beta: Held<F>, ahead: Option<Held<F>>, _| {
        if let Some((values, spare)) =
            take_last(&mut posteriors, states).zip(take_last(&mut spare, states))
        {
            F::combine(&chain, Row { values, spare }, (beta, ahead), transitions);
        }
    };
    backward((model, reversed), inputs, work, combine);
    Ok(log_likelihood)
}

/// [`posteriors`], which also gives `transitions` each ξₜ.
#[inline(always)]
pub(crate) fn smooth<'x, const N: usize, E: Emission>(
    model: (Chain<N>, E),
    inputs: impl Inputs<E::Input<'x>>,
    (mut work, mut posteriors): (&mut [f32], &mut [f32]),
    transitions: &mut impl Transitions,
) -> Result<f32, Error> {
    let (states, steps) = (states(&model.0, &model.1)?, inputs.len());
    if steps == 0 {
        return Ok(0.0);
    }
    let (posteriors, spare) =
        (take_rows(&mut posteriors, steps, states)?, take_rows(&mut work, steps, states)?);
    let memory = (posteriors, spare, take_rows(&mut work, 4 + E::ROWS, states)?);
    match Mixing::suits(&model.0, &model.1) {
        true => forward_backward::<Mixing, N, E>(model, inputs, memory, transitions),
        false => forward_backward::<Guarded<true>, 0, E>(
            (model.0.sized(), model.1),
            inputs,
            memory,
            transitions,
        ),
    }
}

/// Writes γ, one row of `posteriors` an observation, and returns ln P(X). `work` has as many rows and
/// four more, and another if the emission needs it. See [`Hmm::posteriors`](crate::Hmm::posteriors).
#[inline(always)]
pub fn posteriors<'x, const N: usize, E: Emission>(
    model: (Chain<N>, E),
    inputs: impl Inputs<E::Input<'x>>,
    work: &mut [f32],
    posteriors: &mut [f32],
) -> Result<f32, Error> {
    smooth(model, inputs, (work, posteriors), &mut ())
}

/// Writes the most probable state at each step, and returns ln P(X). `work` has a row an observation
/// more than for [`posteriors`]. See [`Hmm::posterior_decode`](crate::Hmm::posterior_decode).
#[inline(always)]
pub fn posterior_decode<'x, const N: usize, E: Emission>(
    model: (Chain<N>, E),
    inputs: impl Inputs<E::Input<'x>>,
    mut work: &mut [f32],
    mut path: &mut [u8],
) -> Result<f32, Error> {
    let (states, path) = (model.0.states(), take(&mut path, inputs.len())?);
    let gamma = take_rows(&mut work, inputs.len(), states)?;
    let log_likelihood = posteriors(model, inputs, work, gamma)?;
    for (state, row) in path.iter_mut().zip(rows(gamma, states)) {
        *state = greatest(row.iter().copied()).0 as u8;
    }
    Ok(log_likelihood)
}
