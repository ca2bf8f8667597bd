//! Training each model of a file on its own sequences, as the arguments say.

use super::learn::{Learner, Outcome};
use super::{Arguments, is_left_right};
use crate::input::{Labels, Log, Sequence};
use crate::model_file::Spec;
use crate::output::some_of;
use anyhow::{Result, bail};
use indicatif::ProgressBar;
use uhmm::{Random, Training};

pub struct Trainer<'a> {
    pub arguments: &'a Arguments,
    pub training: Training,
    pub log: &'a Log,
    pub progress: &'a ProgressBar,
}

/// The state of each row, by the names of a model's states.
fn labelled_path(log: &Log, column: &str, spec: &Spec, sequence: &Sequence) -> Result<Vec<u8>> {
    let states = Labels::new(&spec.states);
    let states: Vec<_> =
        log.labels.names.iter().map(|name| states.find(name).ok_or(name)).collect();
    let state = |row: usize| match log.row_labels[row].map(|label| states[usize::from(label)]) {
        Some(Ok(state)) => Ok(state as u8),
        Some(Err(name)) => Err(log.fault_in(
            row,
            column,
            format_args!("{name:?} is not one of the states: {}", some_of(&spec.states)),
        )),
        None => Err(log.fault_in(row, column, "the row has no state. Label it, or remove it")),
    };
    let path = sequence.rows.clone().map(state).collect::<Result<Vec<u8>>>()?;
    let entering = |step: usize| {
        step.checked_sub(1).map_or(&spec.start, |last| &spec.transition[usize::from(path[last])])
            [usize::from(path[step])]
    };
    if let Some(step) = (0..path.len()).find(|&step| entering(step) == 0.0) {
        bail!(log.fault_in(
            sequence.rows.start + step,
            column,
            "the model's chain does not allow this state here. Does a new --sequence start?"
        ));
    }
    Ok(path)
}

impl Trainer<'_> {
    /// Trains each model on its class's `sequences`, from at most so many starting points. One that has
    /// none is unchanged, and has no outcome.
    pub fn learn(
        &self,
        models: &mut [Spec],
        sequences: &[Sequence],
        most_starts: u32,
        random: &mut Random,
    ) -> Result<Vec<Option<Outcome>>> {
        let mut each = vec![Vec::new(); models.len()];
        sequences.iter().for_each(|sequence| each[sequence.class.unwrap_or(0)].push(sequence));
        let learn = |(index, (spec, sequences)): (usize, (&mut Spec, &Vec<&Sequence>))| {
            let name = format!("model {} of {}", index + 1, each.len());
            (!sequences.is_empty())
                .then(|| self.learn_one((spec, &name), sequences, most_starts, random))
                .transpose()
        };
        models.iter_mut().zip(&each).enumerate().map(learn).collect()
    }

    fn learn_one(
        &self,
        (spec, name): (&mut Spec, &str),
        sequences: &[&Sequence],
        most_starts: u32,
        random: &mut Random,
    ) -> Result<Outcome> {
        let Self { arguments, training, log, progress } = self;
        let learner = Learner::new(log, sequences, spec, progress)?;
        progress.set_prefix(name.to_owned());
        if let Some(column) = &arguments.state {
            let paths = sequences.iter().map(|sequence| labelled_path(log, column, spec, sequence));
            let paths = paths.collect::<Result<Vec<_>>>()?;
            return learner.count(spec, &paths, training);
        } else if arguments.from.is_some() {
            return learner.fit(spec, training);
        }
        let left_right = is_left_right(spec) || (arguments.left_right && spec.states.len() == 1);
        let starts = arguments.restarts.unwrap_or(if left_right { 1 } else { 5 }).min(most_starts);
        let mut best: Option<(Spec, Outcome)> = None;
        for start in 0..starts {
            progress.set_prefix(format!("{name}, start {} of {starts}", start + 1));
            let mut candidate = learner.starting_point(spec, left_right, start, random)?;
            let outcome = learner.fit(&mut candidate, training)?;
            if best.as_ref().is_none_or(|(_, best)| outcome.objective() > best.objective()) {
                best = Some((candidate, outcome));
            }
        }
        let (winner, outcome) = best.expect("there is at least one start");
        *spec = winner;
        Ok(outcome)
    }
}
