//! The forward algorithm: how probable the observations are.

use super::sum_product::{Fixed, Form, Guarded, LogProb, Mixing, Word};
use super::vectors::Vectors;
use super::{refusal, states};
use crate::Error;
use crate::emission::{Emission, Inputs};
use crate::model::chain::{Chain, Logs};
use crate::numeric::rows::take_rows;
use crate::numeric::score::Score;

/// α₀(k) = b(k, x₀)·π(k), and αₜ(k) = b(k, xₜ)·Σᵢ αₜ₋₁(i)·a(i, k). Shows `visit` each α, and returns
/// ln P(X) = ln Σₖ α(k)·e(k) from the last. There is none if an observation is invalid or impossible.
#[inline(always)]
pub(crate) fn forward<'x, F: Form, const N: usize, E: Emission<Word<F>>>(
    (chain, emission): (&Chain<N, F::Domain>, &E),
    mut inputs: impl Inputs<E::Input<'x>>,
    work: &mut [Word<F>],
    mut visit: impl FnMut(F, &[Word<F>]),
) -> Option<LogProb<F>> {
    let (mut own, mut table) = ([[Default::default(); N]; 2], Default::default());
    let (mut vectors, row) = Vectors::<_, N>::take::<F>(work, chain.states(), E::ROWS)?;
    let mut total = Word::<F>::NO_TOTAL;
    let mut take = |taken| Word::<F>::add_shift(&mut total, taken);
    let evidence = emission.evidence(emission.admit(inputs.next()?).ok()?, row)?;
    let mut form = F::begin(chain, evidence, vectors.current, &mut take)?;
    vectors = vectors.into_registers::<F>(&mut own);
    let chain = &if F::ROWS == 1 { chain.into_registers(&mut table) } else { *chain };
    for input in inputs {
        visit(form, vectors.current);
        let evidence = emission.evidence(emission.admit(input).ok()?, row)?;
        if let Some(stepped) = form.shortcut(chain, evidence, vectors.current, &mut take) {
            form = stepped;
        } else {
            form = form.step(chain, evidence, (vectors.current, vectors.other), &mut take)?;
            vectors.promote::<F>();
        }
    }
    visit(form, vectors.current);
    let mass = form.end(chain, vectors.current, &mut take)?.measure(vectors.current, take)?;
    Some(F::log_mass(mass, F::ONE, total))
}

#[inline(never)]
fn likelihood<'x, F: Form, const N: usize, E: Emission<Word<F>>>(
    (chain, emission): (Chain<N, F::Domain>, E),
    inputs: impl Inputs<E::Input<'x>>,
    mut work: &mut [Word<F>],
) -> Result<LogProb<F>, Error> {
    let states = states(&chain, &emission)?;
    if inputs.len() == 0 {
        return Ok(Default::default());
    }
    let work = take_rows(&mut work, 4 + E::ROWS, states)?;
    let chain = F::narrowed(chain)?;
    match forward::<F, N, E>((&chain, &emission), inputs.clone(), work, |_, _| {}) {
        Some(log_likelihood) => Ok(log_likelihood),
        None => match refusal(emission, inputs) {
            Error::Impossible => Ok(Word::<F>::NEVER),
            invalid => Err(invalid),
        },
    }
}

/// ln P(X). `work` has four rows, and one more if the emission needs it.
/// See [`Hmm::log_likelihood`](crate::Hmm::log_likelihood).
#[inline(always)]
pub fn log_likelihood<'x, const N: usize, E: Emission>(
    model: (Chain<N>, E),
    inputs: impl Inputs<E::Input<'x>>,
    work: &mut [f32],
) -> Result<f32, Error> {
    match Mixing::suits(&model.0, &model.1) {
        true => likelihood::<Mixing, N, E>(model, inputs, work),
        false => likelihood::<Guarded, N, E>(model, inputs, work),
    }
}

/// Like [`log_likelihood`], in fixed point.
#[inline(always)]
pub fn fixed_log_likelihood<'x, E: Emission<i32>>(
    model: (Chain<0, Logs<i32>>, E),
    inputs: impl Inputs<E::Input<'x>>,
    work: &mut [i32],
) -> Result<i64, Error> {
    likelihood::<Fixed, 0, E>(model, inputs, work)
}
