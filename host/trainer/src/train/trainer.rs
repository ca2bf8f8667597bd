//! Training each model of a file on its own sequences, as the options say.
//!
//! Each start has its own seed, and results are gathered in order, so threads never change a bit.

use super::learn::{Learner, Outcome, Progress};
use super::lessons::Lessons;
use super::options::Options;
use super::{order, starts};
use crate::data::Sequence;
use crate::image::Compiled;
use crate::model::{ModelFile, Spec};
use anyhow::Result;
use rayon::prelude::*;
use uhmm::{Fit, Random, Stop, Training};

const STARTS: u32 = 12;
/// The heats of a race: so many iterations, after which one in so many goes on.
const HEATS: [(u32, usize); 2] = [(10, 3), (30, 2)];
/// The heats of a long log use pieces of so many rows, up to so many products a pass.
pub const PIECE: usize = 256;
const PRODUCTS: usize = 3_000_000;

#[derive(Clone, Copy)]
pub struct Trainer<'a> {
    pub options: &'a Options,
    pub lessons: &'a Lessons<'a>,
    /// For each model, whether it is blank, or else one that was given.
    pub is_new: &'a [bool],
    /// Whether the last model is a background.
    pub is_spotter: bool,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

/// A start, and how far it has got.
struct Runner {
    spec: Spec,
    outcome: Outcome,
    follows_flicker: bool,
}

/// The results of parallel work, or the first error in their order.
pub fn in_order<T: Send>(
    results: impl IndexedParallelIterator<Item = Result<T>>,
) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

impl Trainer<'_> {
    pub fn random(&self, stream: usize) -> Random {
        Random::new(self.options.seed ^ (stream as u64) << 40)
    }

    /// Trains each model on its class's `sequences`. One that has none is unchanged, and has no outcome.
    pub fn learn(
        &self,
        models: &mut [Spec],
        sequences: &[Sequence],
    ) -> Result<Vec<Option<Outcome>>> {
        let mut each = vec![Vec::new(); models.len()];
        sequences.iter().for_each(|sequence| each[sequence.model()].push(sequence.clone()));
        in_order(models.par_iter_mut().zip(&each).zip(self.is_new).map(
            |((spec, sequences), &is_new)| {
                let learner = Learner { lessons: self.lessons, sequences, progress: self.progress };
                (!sequences.is_empty()).then(|| self.learn_one(&learner, spec, is_new)).transpose()
            },
        ))
    }

    /// What a model of a bank adds to each column's variances, once it has been trained.
    pub fn widening(&self, file: &ModelFile) -> Vec<f32> {
        if self.options.training.frozen.emission { Vec::new() } else { file.widening.clone() }
    }

    /// Whether training moves some of a given model's states apart before it starts.
    pub fn perturbs(&self, given: &Spec) -> bool {
        let Training { frozen, iterations, .. } = self.options.training;
        !self.lessons.has_labels()
            && !frozen.emission
            && iterations > 0
            && !self.options.blends(given)
            && !starts::twins(given).is_empty()
    }

    fn learn_one(&self, learner: &Learner, spec: &mut Spec, is_new: bool) -> Result<Outcome> {
        if self.lessons.has_labels() {
            return self.learn_from_labels(learner, spec, is_new);
        } else if !is_new && !self.perturbs(spec) {
            return learner.fit(spec, &self.training(spec));
        }
        let (states, columns) = (spec.states.len(), spec.emission.columns().len());
        let left_right = spec.is_left_right() || (self.options.left_right && states == 1);
        let is_plain = left_right
            || spec.emission.is_classifier()
            || (states == 1 && !spec.emission.has_components());
        let count = self.options.restarts.unwrap_or(if is_plain { 1 } else { STARTS }) as usize;
        let rows =
            (PRODUCTS / (states * (states + 2 * columns))).clamp(8192.max(100 * states), 50_000);
        // A piece of a sequence may be impossible where the chain has zeros.
        let thinned =
            self.lessons.thinned(learner.sequences, rows, PIECE).filter(|_| is_new && !left_right);
        let heats =
            Learner { sequences: thinned.as_deref().unwrap_or(learner.sequences), ..*learner };
        let mut field = in_order((0..count).into_par_iter().map(|attempt| {
            let random = &mut self.random(1 + attempt);
            let start = if is_new {
                starts::guessed(&heats, spec, attempt, left_right, random)?
            } else {
                starts::perturbed(spec, random)
            };
            Ok(Runner { spec: start, outcome: Outcome::default(), follows_flicker: false })
        }))?;
        for (iterations, share) in HEATS.into_iter().filter(|_| count > 1) {
            self.run(&heats, &mut field, iterations)?;
            field.truncate(field.len().div_ceil(share).max(2));
        }
        for Runner { spec: start, outcome, .. } in field.iter_mut().filter(|_| thinned.is_some()) {
            // What the pieces lacked is not impossible.
            starts::soften(start);
            outcome.fit = None;
        }
        self.run(learner, &mut field, u32::MAX)?;
        let Runner { spec: winner, mut outcome, .. } = field.swap_remove(0);
        *spec = winner;
        if is_new && !left_right && !spec.emission.is_classifier() {
            outcome.notes = order::states(spec).into_iter().map(|old| outcome.notes[old]).collect();
        }
        Ok(outcome)
    }

    /// Gives each runner that has not stopped up to so many more iterations, and puts the best first.
    fn run(&self, learner: &Learner, field: &mut [Runner], more: u32) -> Result<()> {
        let has_rivals = field.len() > 1;
        in_order(field.par_iter_mut().map(|Runner { spec, outcome, follows_flicker }| {
            let done = outcome.fit.map_or(0, |fit| fit.iterations);
            let iterations = more.min(self.options.training.iterations - done);
            if outcome.fit.is_none_or(|fit| fit.stop == Stop::IterationLimit && iterations > 0) {
                *outcome = learner.fit(spec, &Training { iterations, ..self.options.training })?;
                outcome.fit =
                    outcome.fit.map(|fit| Fit { iterations: done + fit.iterations, ..fit });
                let Lessons { data, flicker, .. } = self.lessons;
                *follows_flicker = has_rivals
                    && !flicker.is_empty()
                    && flicker.is_followed(
                        &*Compiled::one(spec)?.runner()?,
                        data,
                        learner.sequences,
                    );
            }
            Ok(())
        }))?;
        let objective = |runner: &Runner| runner.outcome.fit.map_or(f32::MIN, |fit| fit.objective);
        field.sort_by(|a, b| {
            a.follows_flicker.cmp(&b.follows_flicker).then(objective(b).total_cmp(&objective(a)))
        });
        Ok(())
    }

    /// Counting is enough if every row has a label, and no state has components to share it among.
    fn learn_from_labels(
        &self,
        learner: &Learner,
        spec: &mut Spec,
        is_new: bool,
    ) -> Result<Outcome> {
        let paths = learner.labelled();
        let is_whole = paths
            .iter()
            .map(|path| &path.rows)
            .eq(learner.sequences.iter().map(|sequence| &sequence.rows));
        if is_whole && !spec.emission.has_components() {
            return learner.count(spec, &paths, &self.options.training);
        } else if is_new {
            *spec = starts::from_paths(learner, spec, &paths, !is_whole, &mut self.random(1))?;
        }
        learner.fit(spec, &self.training(spec))
    }

    /// A model that is to be blended gets one pass, unless more are asked for.
    fn training(&self, given: &Spec) -> Training {
        let most = if self.options.blends(given) && !self.options.limits_iterations {
            1
        } else {
            u32::MAX
        };
        Training { iterations: self.options.training.iterations.min(most), ..self.options.training }
    }
}
