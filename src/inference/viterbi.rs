//! Viterbi decoding: the most probable path.

use super::batch::refusal;
use super::max_plus::{Delta, Head, step};
use crate::emission::evidence::{Emission, Inputs};
use crate::emission::model::Model;
use crate::error::Error;
use crate::kernel::{self, work::Work};
use crate::model::shape::Family;
use crate::model::sizes::viterbi_words;
use crate::numeric::hint::inlined;
use crate::numeric::rows::{rows_mut, sized_row, take, take_rows};
use crate::numeric::score::Score;
use crate::numeric::total::Total;

#[inline(always)]
fn work_words<S: Score, E: Emission<S>>(states: usize) -> usize {
    viterbi_words(states) + if E::WRITES_ROW { states } else { 0 }
}

/// Where the best path ends, and its score.
struct Best {
    state: u8,
    total: Total,
}

/// A step for each observation, with a row of back-pointers. There is no path if one is invalid or impossible.
#[inline(always)]
fn trellis<'x, 'p, const N: usize, S: Score, E: Emission<S>>(
    Model { chain, emission }: &Model<E, S>,
    inputs: impl Inputs<E::Input<'x>>,
    entries: &mut [u32],
    pointers: impl Iterator<Item = &'p mut [u8]>,
    mut work: Work<N>,
) -> Option<Best> {
    let (mut head, mut total) = (Head::FRESH, Total::ZERO);
    let mut delta = Delta { head: &mut head, entries };
    let mut steps = inputs.zip(pointers);
    let mut advance = inlined!(|(input, from)| {
        let mut work = work.lend();
        let mut row = work.row_if(E::WRITES_ROW)?;
        let evidence = emission.scores::<N>(emission.admit(input).ok()?, &mut row)?;
        step(chain, &mut delta, evidence, from, Some(&mut total), work)
    });
    // The first step is apart, so that the loop is compiled for the others alone. General code saves the flash.
    if N != 0 {
        advance(steps.next()?)?;
    }
    for next in steps {
        advance(next)?;
    }
    Some(Best { state: delta.view().end(chain, &mut total)?, total })
}

/// Writes the most probable path, and returns ln P(X, path).
///
/// `work` has [`viterbi_words`], and `pointers` a byte for each state and observation.
/// See [`Hmm::viterbi`](crate::Hmm::viterbi).
#[inline(always)]
pub fn viterbi<'x, const N: usize, S: Score, E: Emission<S>>(
    model: &Model<E, S>,
    inputs: impl Inputs<E::Input<'x>>,
    work: Work<N>,
    mut pointers: &mut [u8],
    mut path: &mut [u8],
) -> Result<S::LogProb, Error> {
    // On AVR a call with over 18 bytes of arguments is miscompiled. See packaging/avr-arguments.awk.
    #[cfg_attr(target_pointer_width = "16", inline(always))]
    #[cfg_attr(not(target_pointer_width = "16"), inline(never))]
    fn mixing<'x, const N: usize, S: Score, E: Emission<S>>(
        model: &Model<E, S>,
        inputs: impl Inputs<E::Input<'x>>,
        pointers: &mut [u8],
        work: Work<N>,
    ) -> Option<Best> {
        let model = model.mixing::<N>()?;
        let mut work = work.for_states(model.states(), work_words::<S, E>(model.states())).ok()?;
        // Its tables are checked here, once for all the steps.
        model.chain.pruned()?;
        kernel::prepare_max_plus(&mut work, inputs.len());
        let mut entries = work.row()?;
        match N {
            0 => trellis(&model, inputs, &mut entries, rows_mut(pointers, model.states()), work),
            // Whole arrays share one count with the inputs.
            _ => trellis(
                &model,
                inputs,
                &mut entries,
                pointers.as_chunks_mut::<N>().0.iter_mut().map(|row| row.as_mut_slice()),
                work,
            ),
        }
    }
    #[inline(never)]
    fn dense_wide<'x, const N: usize, S: Score, E: Emission<S>>(
        model: &Model<E, S>,
        inputs: impl Inputs<E::Input<'x>>,
        pointers: &mut [u8],
        work: Work<N>,
    ) -> Option<Best> {
        let model = model.narrowed::<N>(Family::DenseWide)?;
        let mut work = work.for_states(model.states(), work_words::<S, E>(model.states())).ok()?;
        trellis(
            &model,
            inputs,
            work.take_many(2 * model.states())?,
            rows_mut(pointers, model.states()),
            work,
        )
    }
    #[inline(never)]
    fn any_wide<'x, S: Score, E: Emission<S>>(
        model: &Model<E, S>,
        inputs: impl Inputs<E::Input<'x>>,
        pointers: &mut [u8],
        mut work: Work,
    ) -> Option<Best> {
        if model.chain.shape.mixes {
            return None;
        }
        trellis(
            model,
            inputs,
            work.take_many(2 * model.states())?,
            rows_mut(pointers, model.states()),
            work,
        )
    }
    let (states, steps) = (model.states(), inputs.len());
    if steps == 0 {
        return Ok(Default::default());
    }
    let mut work = work.for_states(states, work_words::<S, E>(states))?;
    let path = take(&mut path, steps)?;
    let pointers = take_rows(&mut pointers, steps, states)?;
    let best = if N != 0 && model.is_in(Family::Dense) {
        mixing(model, inputs.clone(), pointers, work)
    } else if model.chain.shape.mixes {
        mixing(model, inputs.clone(), pointers, work.lend_to_general())
    } else if N != 0 && model.is_in(Family::DenseWide) {
        dense_wide(model, inputs.clone(), pointers, work)
    } else {
        any_wide(model, inputs.clone(), pointers, work.lend_to_general())
    };
    let Best { mut state, total } = best.ok_or_else(|| refusal(model.emission, inputs))?;
    if kernel::trace_back::<N>(pointers, state, path).is_some() {
        return Ok(S::log_prob(total));
    }
    for (step, slot) in path.iter_mut().enumerate().rev() {
        *slot = state;
        let from = sized_row::<N, _>(pointers, step, states);
        state = *from.and_then(|from| from.get(usize::from(state))).ok_or(Error::Size)?;
    }
    Ok(S::log_prob(total))
}
