//! The backward algorithm: how probable the rest of the observations are, from each state.

use super::costs;
use crate::emission::evidence::{Emission, Inputs, check};
use crate::emission::model::Model;
use crate::error::Error;
use crate::kernel::{self, work::Work};
use crate::model::chain::Chain;
use crate::model::sizes::backward_words;
use crate::numeric::cost::{Cost, NEVER};
use crate::numeric::math::{floor_log2, power_of_two};
use crate::numeric::rows::{copy, fill, take_last, take_rows};
use crate::numeric::total::Total;

/// Writes ln βₜ(k), one row of `log_beta` an observation. `work` has [`backward_words`].
/// See [`Hmm::log_backward`](crate::Hmm::log_backward).
pub fn log_backward<'x, E: Emission>(
    model: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    work: Work,
    mut log_beta: &mut [f32],
) -> Result<(), Error> {
    if inputs.len() == 0 {
        return Ok(());
    }
    check(model.emission, inputs.clone())?;
    let log_beta = take_rows(&mut log_beta, inputs.len(), model.states())?;
    let work = work.for_states(model.states(), backward_words(model.states()))?;
    fill(log_beta, f32::NEG_INFINITY);
    match model.chain.shape.mixes {
        true => in_products(model, inputs, work, log_beta),
        false => in_costs(model, inputs, work, log_beta),
    };
    Ok(())
}

/// The doublings of the greatest β in products. The least is within 2³⁰ of it, so no term is subnormal.
const MIDDLE: i32 = 60;

/// βₜ(i) = Σₖ a(i, k)·b(k, xₜ₊₁)·βₜ₊₁(k), from the last, which is 1, to the first, for a chain that mixes.
/// It stops early where the rest are all 0.
fn in_products<'x, E: Emission>(
    Model { chain, emission }: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    mut work: Work,
    mut log_beta: &mut [f32],
) -> Option<()> {
    let beta = work.take::<f32>()?;
    let ahead = work.take::<f32>()?;
    let row = work.take()?;
    let mut total = Total::ZERO;
    fill(beta, 1.0);
    for input in inputs.rev() {
        for (log, &entry) in take_last(&mut log_beta, beta.len())?.iter_mut().zip(&*beta) {
            let mut own = total;
            own.add_ln(entry);
            *log = own.value();
        }
        let doublings = MIDDLE - floor_log2(kernel::greatest::<0>(beta));
        kernel::scale::<0>(ahead, beta, power_of_two(doublings));
        total.add_doublings(-doublings);
        let evidence = emission.scores::<0>(emission.admit(input).ok()?, row)?;
        let top = Some(kernel::greatest::<0>(evidence.row)).filter(|top| top.is_finite())?;
        kernel::weigh::<0>(ahead, evidence.row, top)?;
        total.add(top);
        kernel::sum_product::<0>(chain.transposed()?, ahead, beta)?;
    }
    Some(())
}

/// The backward pass for a chain that does not mix. The last β is e(i) if it has end probabilities.
fn in_costs<'x, E: Emission>(
    Model { chain, emission }: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    mut work: Work,
    mut log_beta: &mut [f32],
) -> Option<()> {
    let beta = work.take::<Cost>()?;
    let ahead = work.take::<Cost>()?;
    let row = work.take()?;
    let mut total = Total::ZERO;
    fill(beta, Cost::ZERO);
    costs::load(chain.costs().map(|costs| costs.end()).unwrap_or_default(), beta);
    for input in inputs.rev() {
        for (log, &cost) in take_last(&mut log_beta, beta.len())?.iter_mut().zip(&*beta) {
            let mut own = total;
            own.add_cost(cost, true);
            *log = own.value();
        }
        copy(beta, ahead);
        let evidence = emission.scores::<0>(emission.admit(input).ok()?, row)?;
        total.add_cost(costs::update(ahead, evidence)?.cost, true);
        step_back(chain, ahead, beta)?;
    }
    Some(())
}

#[inline(never)]
fn step_back(chain: &Chain, ahead: &[Cost], beta: &mut [Cost]) -> Option<()> {
    let matrix = chain.costs()?.transitions;
    fill(beta, Cost::IMPOSSIBLE);
    for (state, ahead) in ahead.iter().enumerate().filter(|(_, cost)| cost.is_possible()) {
        for (source, entry) in matrix.sources(state).filter(|&(_, entry)| entry != NEVER) {
            let cost = beta.get_mut(source)?;
            *cost = cost.either(ahead.plus_ordinary(Cost::new(entry.into())));
        }
    }
    Some(())
}
