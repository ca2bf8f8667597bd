//! The forward algorithm: how probable the observations are.

use super::batch::refusal;
use super::sum_product::{Alpha, Arithmetic, Head, wide};
use crate::emission::evidence::{Emission, Inputs};
use crate::emission::model::Model;
use crate::error::Error;
use crate::kernel::work::Work;
use crate::model::shape::Family;
use crate::model::sizes::likelihood_words;
use crate::numeric::hint::inlined;
use crate::numeric::rows::copy;
use crate::numeric::total::Total;
use crate::numeric::words::{cast_mut, zeroed};

/// ln P(X) = ln Σₖ α(k)·e(k), after a step for each observation. There is none if one is invalid or impossible.
///
/// `MIXES` says whether the chain mixes.
#[inline(always)]
fn forward<'x, const N: usize, const MIXES: bool, S: Arithmetic, E: Emission<S>>(
    model: &Model<E, S>,
    mut inputs: impl Inputs<E::Input<'x>>,
    entries: &mut [u32],
    mut work: Work<N>,
) -> Option<S::LogProb> {
    let (mut head, mut total) = (Head::FRESH, Total::ZERO);
    let mut alpha = Alpha { head: &mut head, entries };
    let has_head_start = N != 0 && E::HAS_FACTORS && !MIXES;
    if has_head_start && let Some(table) = wide::products(&model.chain) {
        // A loop of these steps alone can keep α in registers.
        let (mut own_head, mut own) = (Head::FRESH, [0_f32; N]);
        while let Some(input) = inputs.clone().next() {
            let mut work = work.lend();
            let mut row = work.row()?;
            let evidence =
                model.emission.evidence::<N>(model.emission.admit(input).ok()?, &mut row)?;
            let mut alpha = Alpha { head: &mut own_head, entries: cast_mut(&mut own) };
            let Some(scale) =
                wide::head_start(table, model.chain.shape, &mut alpha, evidence, work)
            else {
                break;
            };
            scale.add_to(&mut total);
            evidence.missing.charge(&mut total);
            inputs.next();
        }
        *alpha.head = own_head;
        copy(&own, cast_mut(alpha.entries));
    }
    let mut advance = inlined!(|alpha: &mut Alpha<S>, input| {
        let mut work = work.lend();
        let mut row = work.row()?;
        let evidence =
            alpha.evidence::<N, E>(model, model.emission.admit(input).ok()?, &mut row)?;
        let scale = if MIXES {
            S::step(&model.chain, alpha, evidence, work)
        } else {
            wide::step(&model.chain, alpha, evidence, work)
        };
        scale?.add_to(&mut total);
        evidence.missing.charge(&mut total);
        Some(())
    });
    // The first step is apart, so that the loop is compiled for the others alone. General code saves the flash.
    if N != 0 && MIXES {
        advance(&mut alpha, inputs.next()?)?;
    }
    for input in inputs {
        // This never happens, and tells the compiler that the first step is over.
        if N != 0 && MIXES && !alpha.head.has_mass() {
            return None;
        }
        advance(&mut alpha, input)?;
    }
    Some(alpha.view().log_likelihood(&model.chain, total))
}

/// ln P(X). `work` has [`likelihood_words`]. See [`Hmm::log_likelihood`](crate::Hmm::log_likelihood).
#[inline(always)]
pub fn log_likelihood<'x, const N: usize, S: Arithmetic, E: Emission<S>>(
    model: &Model<E, S>,
    inputs: impl Inputs<E::Input<'x>>,
    work: Work<N>,
) -> Result<S::LogProb, Error> {
    #[inline(never)]
    fn mixing<'x, const N: usize, S: Arithmetic, E: Emission<S>>(
        model: &Model<E, S>,
        inputs: impl Inputs<E::Input<'x>>,
        work: Work<N>,
    ) -> Option<S::LogProb> {
        let model = model.mixing::<N>()?;
        let mut work = work.for_states(model.states(), likelihood_words(model.states())).ok()?;
        let mut held = zeroed();
        let model = Model { chain: model.chain.held::<N>(&mut held)?, ..model };
        forward::<N, true, S, E>(&model, inputs, &mut work.row()?, work)
    }
    #[inline(never)]
    fn wide<'x, const N: usize, const IS_DENSE: bool, S: Arithmetic, E: Emission<S>>(
        model: &Model<E, S>,
        inputs: impl Inputs<E::Input<'x>>,
        work: Work<N>,
    ) -> Option<S::LogProb> {
        let model =
            model.narrowed::<N>(if IS_DENSE { Family::DenseWide } else { Family::LeftToRight })?;
        let mut work = work.for_states(model.states(), likelihood_words(model.states())).ok()?;
        forward::<N, false, S, E>(&model, inputs, work.take_many(2 * model.states())?, work)
    }
    #[inline(never)]
    fn any_wide<'x, S: Arithmetic, E: Emission<S>>(
        model: &Model<E, S>,
        inputs: impl Inputs<E::Input<'x>>,
        mut work: Work,
    ) -> Option<S::LogProb> {
        forward::<0, false, S, E>(model, inputs, work.take_many(2 * model.states())?, work)
    }
    if inputs.len() == 0 {
        return Ok(Default::default());
    }
    let mut work = work.for_states(model.states(), likelihood_words(model.states()))?;
    let log_likelihood = if N != 0 && model.is_in(Family::Dense) {
        mixing(model, inputs.clone(), work)
    } else if model.chain.shape.mixes {
        mixing(model, inputs.clone(), work.lend_to_general())
    } else if N != 0 && model.is_in(Family::LeftToRight) {
        wide::<N, false, S, E>(model, inputs.clone(), work)
    } else if N != 0 && E::HAS_FACTORS && model.is_in(Family::DenseWide) {
        wide::<N, true, S, E>(model, inputs.clone(), work)
    } else {
        any_wide(model, inputs.clone(), work.lend_to_general())
    };
    match log_likelihood.ok_or_else(|| refusal(model.emission, inputs)) {
        Err(Error::Impossible) => Ok(S::NEVER),
        result => result,
    }
}
