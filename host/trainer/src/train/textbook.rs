//! Baum-Welch and its starting point as calls of their own. They add no ranges, alarm or front end.

use super::blank::Blank;
use super::learn::{Learner, Progress};
use super::lessons::Lessons;
use super::options::Options;
use super::prepare::check_values;
use super::starts;
use super::trainer::{PIECE, Trainer};
use crate::data::{DataSet, Sequence};
use crate::model::Spec;
use crate::textbook::Samples;
use anyhow::{Context, Result};
use uhmm::{Fit, PerTable, Training};

/// A starting point is the best of so many, after so many iterations on a sample of about so many rows.
const STARTS: u32 = 6;
const ITERATIONS: u32 = 4;
const ROWS_A_STATE: usize = 512;

/// A model whose every state is as the whole data set is. `options` give its states and its one kind of emission.
pub fn blank(data: &mut DataSet, options: &Options) -> Result<Spec> {
    options.check()?;
    let kinds = vec![options.kind().context("the emission needs a kind")?; data.columns.len()];
    // With a pseudocount, counts could come in bursts.
    let training = Training { pseudocounts: PerTable::all(0.0), ..Training::DEFAULT };
    let options = &Options { training, ..options.clone() };
    let states = options.states.as_ref().map(|own| *own.start());
    let spec = Blank::new(data, &kinds, options)?.model(data, states)?;
    Samples { values: &data.values, lengths: &[data.rows()] }.check(&spec)?;
    check_values(data, false).map(|()| spec)
}

/// Turns a blank model into a starting point. One that is left to right stays so.
pub fn guess(
    data: &DataSet,
    spec: &mut Spec,
    seed: u64,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<()> {
    let (lessons, is_dense) = (&Lessons::plain(data, spec)?, !spec.is_left_right());
    let sample = lessons.thinned(&data.sequences, ROWS_A_STATE * spec.states.len(), PIECE);
    let sample: Option<Vec<Sequence>> = sample.filter(|_| is_dense);
    let options = &Options {
        restarts: is_dense.then_some(STARTS),
        training: Training { iterations: ITERATIONS, ..Training::DEFAULT },
        seed,
        ..Options::default()
    };
    let trainer = Trainer { options, lessons, is_new: &[true], is_spotter: false, progress };
    trainer.learn(std::slice::from_mut(spec), sample.as_ref().unwrap_or(&data.sequences))?;
    if sample.is_some() {
        starts::soften(spec);
    }
    Ok(())
}

/// How Baum-Welch went.
pub struct History {
    pub fit: Fit,
    /// That of the model before each iteration, and of the last.
    pub log_likelihoods: Vec<f64>,
}

/// Runs Baum-Welch from the model as it is.
pub fn fit(
    data: &DataSet,
    spec: &mut Spec,
    training: &Training,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<History> {
    training.check()?;
    let lessons = &Lessons::plain(data, spec)?;
    let outcome = Learner { lessons, sequences: &data.sequences, progress }.fit(spec, training)?;
    let fit = outcome.fit.context("Baum-Welch did not run")?;
    Ok(History { fit, log_likelihoods: outcome.log_likelihoods })
}
