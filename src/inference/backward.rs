//! The backward algorithm: how probable the rest of the observations are, from each state.

use super::states;
use super::sum_product::{Guarded, Reversible};
use super::vectors::Vectors;
use crate::Error;
use crate::emission::{self, Emission, Inputs};
use crate::kernel::Matrix;
use crate::model::chain::Chain;
use crate::numeric::extended::UNIT;
use crate::numeric::rows::{fill, take_last, take_rows};
use crate::numeric::score::Score;
use crate::numeric::total::{Shift, Total};

/// A vector of the backward pass, with its form.
pub(crate) type Held<'a, F> = (&'a mut F, &'a mut [f32]);

/// βₜ(k) = Σᵢ a(k, i)·b(i, xₜ₊₁)·βₜ₊₁(i), from the last, which is e(k) or else 1, to the first.
///
/// It shows `visit` each β, the vector b·βₜ₊₁ that it came from unless it is the last, and the factor
/// just taken out of both. The observations must be valid. It stops early where the rest are all 0.
#[inline(always)]
pub(crate) fn backward<'x, F: Reversible, const N: usize, E: Emission>(
    ((chain, emission), reversed): ((&Chain<N>, &E), Matrix<N>),
    inputs: impl Inputs<E::Input<'x>>,
    work: &mut [f32],
    mut visit: impl FnMut(Held<F>, Option<Held<F>>, Shift),
) -> Option<()> {
    let mut own = [[0.0; N]; 2];
    let (vectors, row) = Vectors::<_, N>::take::<F>(work, chain.states(), E::ROWS)?;
    let mut vectors = vectors.into_registers::<F>(&mut own);
    let (mut ahead, mut taken) = (None, Shift::NONE);
    fill(vectors.current, 1.0);
    let mut form = F::PLAIN.end(chain, vectors.current, |shift| taken = shift)?;
    let (mut left, mut inputs) = (inputs.len(), inputs.rev());
    loop {
        let from = ahead.as_mut().map(|ahead| (ahead, &mut *vectors.other));
        visit((&mut form, vectors.current), from, taken);
        left = left.checked_sub(1).filter(|&left| left > 0)?;
        let evidence = emission.evidence(emission.admit(inputs.next()?).ok()?, row)?;
        taken = Shift::NONE;
        form =
            form.update(chain, evidence, vectors.current, |shift| f32::extend(&mut taken, shift))?;
        vectors.demote::<F>();
        ahead = Some(form);
        form = form.predict((chain, reversed), vectors.other, vectors.current);
    }
}

/// Writes ln βₜ(k), one row of `log_beta` an observation. `work` has four rows, and one more if the
/// emission needs it. See [`Hmm::log_backward`](crate::Hmm::log_backward).
pub fn log_backward<'x, E: Emission>(
    (chain, emission): (Chain, E),
    inputs: impl Inputs<E::Input<'x>>,
    mut work: &mut [f32],
    mut log_beta: &mut [f32],
) -> Result<(), Error> {
    let (states, mut total) = (states(&chain, &emission)?, Total::ZERO);
    if inputs.len() == 0 {
        return Ok(());
    }
    emission::check(&emission, inputs.clone())?;
    let mut log_beta = take_rows(&mut log_beta, inputs.len(), states)?;
    let work = take_rows(&mut work, 4 + E::ROWS, states)?;
    fill(log_beta, f32::NEG_INFINITY);
    let write = |(form, beta): Held<Guarded>, _: Option<Held<Guarded>>, taken| {
        total.add_shift(taken);
        for (state, log) in
            take_last(&mut log_beta, states).unwrap_or_default().iter_mut().enumerate()
        {
            let (entry, mut total) = (form.entry(beta, state), total);
            if !entry.is_zero() {
                total.add_shift(Shift { doublings: entry.exponent * UNIT as f32, nats: 0.0 });
                *log = total.plus_ln(entry.value);
            }
        }
    };
    backward(((&chain, &emission), chain.reversed()?), inputs, work, write);
    Ok(())
}
