//! Posteriors for a chain that mixes.
//!
//! Each α is kept with a mass of about 1, so every prediction is at least 2⁻³⁰. What is flushed is then less
//! than 2⁻³⁰ of any γ, and no product of what is left is subnormal.

use super::{Lattice, Transitions};
use crate::emission::evidence::{Emission, Evidence, Inputs, Missing};
use crate::emission::model::Model;
use crate::inference::sum_product::{Alpha, Head, products};
use crate::kernel::lanes::zip_with;
use crate::kernel::{self, target::VECTORS, work::Work};
use crate::model::chain::Chain;
use crate::model::shape::Family;
use crate::model::sizes::likelihood_words;
use crate::numeric::math::{floor_log2, flush, power_of_two};
use crate::numeric::rows::{copy, rows_mut, take_last};
use crate::numeric::total::Total;

const LEAST: f32 = power_of_two(-60);

/// For a lattice of more entries than this, a host that wants only γ predicts twice, and touches half the memory.
const LARGE: u32 = 1 << 18;

/// Returns ln P(X), unless an observation is invalid or impossible. Sized code takes only dense chains.
#[inline(always)]
pub(super) fn smooth<'x, const N: usize, E: Emission, T: Transitions>(
    model: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    mut lattice: Lattice,
    mut work: Work<N>,
    transitions: &mut T,
) -> Option<f32> {
    if VECTORS && !T::WANTS && lattice.values.len() as u32 > LARGE {
        lattice.spare = &mut [];
    }
    let log_likelihood = forward(
        model,
        inputs,
        Lattice { values: lattice.values, spare: lattice.spare },
        work.lend(),
    )?;
    backward(&model.chain, lattice, work, transitions).map(|()| log_likelihood)
}

/// Keeps each α in `values`, and the reciprocals of the prediction that led to it in any `spare`.
#[inline(never)]
fn forward<'x, const N: usize, E: Emission>(
    model: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    Lattice { values, mut spare }: Lattice,
    work: Work<N>,
) -> Option<f32> {
    let Model { chain, emission } =
        &if N == 0 { *model } else { model.narrowed::<N>(Family::Dense)? };
    let mut work = work.for_states(chain.states(), likelihood_words(chain.states())).ok()?;
    let (states, mut head, mut entries) = (work.states(), Head::FRESH, work.row()?);
    let (mut alpha, mut total, mut doublings) =
        (Alpha { head: &mut head, entries: &mut entries }, Total::ZERO, 0);
    // A host overlaps the steps better if none waits for its scores. They lie where α will.
    let scores_first = const { VECTORS && E::WRITES_ALL_SCORES };
    if scores_first {
        emission.write_all_scores::<N>(inputs.clone(), values)?;
    }
    for (input, kept) in inputs.zip(rows_mut(values, states)) {
        let reciprocals = spare.split_off_mut(..states);
        let mut work = work.lend();
        let mut row = work.row()?;
        let evidence = match scores_first {
            true => Evidence::scores(kept, Missing::NONE),
            false => emission.evidence::<N>(emission.admit(input).ok()?, &mut row)?,
        };
        let unit = power_of_two(doublings);
        let keep = |prediction: &[f32]| {
            if let Some(reciprocals) = reciprocals {
                zip_with(reciprocals, prediction, |_, entry: f32| unit / entry);
            }
        };
        products::step(chain, &mut alpha, evidence, work, keep)?.add_to(&mut total);
        doublings = floor_log2(alpha.head.mass);
        let (least, scale) = (power_of_two(doublings) * LEAST, power_of_two(-doublings));
        zip_with(kept, products::entries(&alpha, states)?, |_, entry| flush(entry, least) * scale);
    }
    total.add_ln(alpha.head.mass);
    Some(total.value())
}

#[inline(never)]
fn backward<const N: usize, T: Transitions>(
    chain: &Chain,
    Lattice { mut values, mut spare }: Lattice,
    mut work: Work<N>,
    transitions: &mut T,
) -> Option<()> {
    let chain = if N == 0 { *chain } else { chain.narrowed::<N>(Family::Dense)? };
    let (states, transposed) = (work.states(), chain.transposed()?);
    let (mut gamma, mut ratios) = (work.row::<f32>()?, work.row::<f32>()?);
    let mut kept = take_last(&mut values, states)?;
    kernel::scale::<N>(&mut gamma, kept, 1.0 / kernel::sum::<N>(kept));
    loop {
        // The sum differs from 1 only by rounding, so 1 + shortfall is its reciprocal. Applied in two
        // parts, it makes a state that is certain exactly 1.
        let shortfall = 1.0 - kernel::sum::<N>(&gamma);
        zip_with(kept, &gamma, |_, gamma: f32| gamma + gamma * shortfall);
        let Some(alpha) = take_last(&mut values, states) else { return Some(()) };
        let correction = 1.0 + shortfall;
        if VECTORS && !T::WANTS && spare.is_empty() {
            kernel::sum_product::<N>(chain.probabilities()?.transitions, alpha, &mut ratios)?;
            zip_with(&mut ratios, &gamma, |prediction, gamma: f32| gamma * (1.0 / prediction));
        } else {
            copy(&gamma, &mut ratios);
            kernel::multiply::<N>(&mut ratios, take_last(&mut spare, states)?);
        }
        transitions.add_products::<N>(alpha, &ratios);
        kernel::sum_product::<N>(transposed, &ratios, &mut gamma)?;
        zip_with(&mut gamma, alpha, |sum, alpha: f32| flush(sum * (alpha * correction), LEAST));
        kept = alpha;
    }
}
