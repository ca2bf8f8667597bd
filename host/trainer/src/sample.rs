//! Rows that a model draws, and where it spends its time.

use crate::image::Compiled;
use crate::model::Spec;
use crate::model::build::{Built, Storage};
use anyhow::Result;
use std::ops::ControlFlow;
use uhmm::Random;

/// One step of a drawn sequence.
pub struct Drawn<'a> {
    pub state: usize,
    /// As in a [`DataSet`](crate::DataSet).
    pub values: &'a [f32],
}

/// Shows `take` one step after another, until it has had enough. With a front end, its values are features.
pub fn sample(
    spec: &Spec,
    seed: u64,
    mut take: impl FnMut(Drawn) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let mut storage = Storage::default();
    let Built { model, parts } = spec.build_unfolded(&mut storage)?;
    let (model, random) = (model.view(), &mut Random::new(seed));
    let (mut previous, mut values) = (None, vec![0.0; spec.emission.columns().len()]);
    let copies = |state| std::iter::repeat_n(state as u8, spec.copies_of(state));
    let of_copies = Vec::from_iter((0..spec.states.len()).flat_map(copies));
    loop {
        let copy = model.chain().sample(previous, random)?;
        let state = of_copies[usize::from(copy)];
        let symbol = model.emission().sample(state, random)?;
        if !spec
            .emission
            .only()
            .is_some_and(|part| part.draw(state.into(), symbol, random, &mut values))
        {
            let mut rest = &mut values[..];
            for (built, part) in parts.iter().zip(spec.emission.parts()) {
                let own =
                    rest.split_off_mut(..part.columns().len()).expect("it has each part's columns");
                built.sample(state, random, own)?;
            }
        }
        if take(Drawn { state: state.into(), values: &values })?.is_break() {
            return Ok(());
        }
        previous = Some(copy);
    }
}

/// The share of its time that a chain spends in each state in the long run, from its start.
pub fn stationary(spec: &Spec) -> Result<Vec<f32>> {
    // A chain that waits half of the time has the same shares, and no cycle to swing between them.
    let mut slow = spec.bare();
    (slow.copies, slow.evidence) = Default::default();
    for (state, row) in slow.transition.iter_mut().enumerate() {
        let sum: f32 = row.iter().sum();
        row.iter_mut().for_each(|odds| *odds /= 2.0 * sum);
        row[state] += 0.5;
    }
    let compiled = Compiled::one(&slow)?;
    let run = compiled.runner()?;
    let (mut filter, mut shares) = (run.filter(), vec![0.0; spec.states.len()]);
    filter.skip(1 << 31)?;
    filter.belief(&mut shares)?;
    Ok(shares)
}
