//! Posteriors: the probability of each state at each step, given the whole sequence.
//!
//! The forward pass keeps each α. With the prediction p(k) = Σᵢ αₜ(i)·a(i, k), the backward pass has
//!
//! ξₜ(i, k) = αₜ(i)·a(i, k)·γₜ₊₁(k) / p(k), and γₜ(i) = Σₖ ξₜ(i, k).
//!
//! So it scores no observation a second time, and all that it carries is a distribution.

mod mixing;
mod wide;

use super::batch::refusal;
use crate::emission::evidence::{Emission, Inputs};
use crate::emission::model::Model;
use crate::error::Error;
use crate::kernel::work::Work;
use crate::model::shape::Family;
use crate::model::sizes::{likelihood_words, posterior_decode_words, posteriors_words};
use crate::numeric::math::argmax;
use crate::numeric::rows::{rows, take, take_rows};

/// Whatever wants each ξₜ. The unit type does not.
pub trait Transitions {
    /// Whether it does want them.
    const WANTS: bool = true;

    /// Takes ξ(i, k) = left(i)·a(i, k)·right(k), for one step. A product is below 2³³.
    #[inline(always)]
    fn add_products<const N: usize>(&mut self, _left: &[f32], _right: &[f32]) {}
    /// Takes one ξ.
    #[inline(always)]
    fn add(&mut self, _source: usize, _destination: usize, _: f32) {}
}

impl Transitions for () {
    const WANTS: bool = false;
}

/// A row of each for every step. The forward pass may fill both, and the backward pass leaves γ in the first.
pub struct Lattice<'a> {
    pub values: &'a mut [f32],
    pub spare: &'a mut [f32],
}

/// [`posteriors`], which also gives `transitions` each ξₜ.
#[inline(always)]
pub fn smooth<'x, const N: usize, E: Emission>(
    model: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    work: Work<N>,
    mut posteriors: &mut [f32],
    transitions: &mut impl Transitions,
) -> Result<f32, Error> {
    let (states, steps) = (model.states(), inputs.len());
    if steps == 0 {
        return Ok(0.0);
    }
    let values = take_rows(&mut posteriors, steps, states)?;
    let mut work = work.for_states(states, posteriors_words(states, steps))?;
    let lattice = Lattice { spare: work.take_many(values.len()).ok_or(Error::Buffer)?, values };
    smooth_in(model, inputs, lattice, work, transitions)
}

/// The same for at least one observation, in a lattice of just their size. `work` is as for a likelihood.
#[inline(always)]
pub fn smooth_in<'x, const N: usize, E: Emission>(
    model: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    lattice: Lattice,
    work: Work<N>,
    transitions: &mut impl Transitions,
) -> Result<f32, Error> {
    let mut work = work.for_states(model.states(), likelihood_words(model.states()))?;
    let log_likelihood = if N != 0 && model.is_in(Family::Dense) {
        mixing::smooth(model, inputs.clone(), lattice, work, transitions)
    } else if model.chain.shape.mixes {
        mixing::smooth(model, inputs.clone(), lattice, work.lend_to_general(), transitions)
    } else {
        wide::smooth(model, inputs.clone(), lattice, work.lend_to_general(), transitions)
    };
    log_likelihood.ok_or_else(|| refusal(model.emission, inputs))
}

/// Writes γ, one row of `posteriors` an observation, and returns ln P(X). `work` has [`posteriors_words`].
/// See [`Hmm::posteriors`](crate::Hmm::posteriors).
#[inline(always)]
pub fn posteriors<'x, const N: usize, E: Emission>(
    model: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    work: Work<N>,
    posteriors: &mut [f32],
) -> Result<f32, Error> {
    smooth(model, inputs, work, posteriors, &mut ())
}

/// Writes the most probable state at each step, and returns ln P(X). `work` has [`posterior_decode_words`].
/// See [`Hmm::posterior_decode`](crate::Hmm::posterior_decode).
#[inline(always)]
pub fn posterior_decode<'x, const N: usize, E: Emission>(
    model: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    work: Work<N>,
    mut path: &mut [u8],
) -> Result<f32, Error> {
    let (states, steps) = (model.states(), inputs.len());
    if steps == 0 {
        return Ok(0.0);
    }
    let (path, mut work) =
        (take(&mut path, steps)?, work.for_states(states, posterior_decode_words(states, steps))?);
    let gamma = work.take_many(steps * states).ok_or(Error::Buffer)?;
    let log_likelihood = posteriors(model, inputs, work, gamma)?;
    likeliest(gamma, states, path);
    Ok(log_likelihood)
}

/// Writes the most probable state of each row.
#[inline(always)]
pub fn likeliest(posteriors: &[f32], states: usize, path: &mut [u8]) {
    path.iter_mut()
        .zip(rows(posteriors, states))
        .for_each(|(state, row)| *state = argmax(row) as u8);
}
