//! Trying models on what they did not learn from: to validate them, and to choose their number of
//! states and the width of their Gaussians.

use super::data::folds;
use super::is_left_right;
use super::k_means::moments;
use super::trainer::{Trainer, in_order};
use crate::accuracy::Confusions;
use crate::compiled::{Arithmetic, Compiled};
use crate::input::{Labels, Log, Sequence};
use crate::model_file::{ModelFile, Spec};
use crate::output::{aligned, count, tell};
use anyhow::{Result, ensure};
use bumpalo::Bump;
use rayon::prelude::*;

/// The folds for a choice, unless the user says.
pub const FOLDS: usize = 3;
/// The shares of each column's variance that may be added to every state's.
pub const WIDENINGS: [f32; 6] = [0.0, 0.01, 0.03, 0.1, 0.3, 1.0];
/// One model's rows are scored in about so many blocks, whose spread shows what is chance.
const BLOCKS: usize = 60;
/// A gain of less than this many nats a row is not worth a state.
const NEGLIGIBLE: f64 = 0.001;

/// Models that learnt from all but some sequences, and those.
pub struct Fold(Vec<Spec>, Vec<Sequence>);

/// How models did on the sequences that they had not seen.
#[derive(Default)]
pub struct Verdict {
    log_likelihood: f64,
    rows: usize,
    /// For a bank, 1 for each sequence that it got right. Otherwise the log-likelihood of each block.
    scores: Vec<f64>,
    confusions: Confusions,
}

/// A share of each column's variance over a whole log.
pub fn widening(log: &Log, share: f32) -> Vec<f32> {
    (0..log.columns.len())
        .filter(|_| share > 0.0)
        .map(|column| share * moments(log.column(column)).1)
        .collect()
}

/// Trains copies of some blank models, each without one of `count` folds. A class that has fewer
/// sequences than that is cut into blocks, unless its model is of whole ones.
pub fn train(trainer: &Trainer, blank: &[Spec], count: usize) -> Result<Vec<Fold>> {
    let (sequences, mut each) = (&trainer.data.log.sequences, vec![0; blank.len()]);
    sequences.iter().for_each(|sequence| each[sequence.class.unwrap_or(0)] += 1);
    let by_rows = Vec::from_iter(
        blank.iter().zip(each).map(|(spec, own)| own < count && !is_left_right(spec)),
    );
    let all = folds(sequences, count, |class| by_rows[class]);
    in_order(all.par_iter().enumerate().map(|(index, own)| {
        let (mut models, mut own) = (blank.to_vec(), own.clone());
        let rest = if own.is_empty() {
            Vec::new()
        } else {
            [&all[..index], &all[index + 1..]].concat().concat()
        };
        let outcomes = trainer.learn(&mut models, &rest, u32::MAX)?;
        own.retain(|sequence| outcomes[sequence.class.unwrap_or(0)].is_some());
        Ok(Fold(models, own))
    }))
}

impl Verdict {
    fn add_class(
        &mut self,
        trainer: &Trainer,
        models: &Compiled,
        Sequence { rows, class, .. }: &Sequence,
    ) -> Result<()> {
        let observations = trainer.data.observations(rows);
        let each = models
            .each()
            .map(|model| model.log_likelihood(&observations))
            .collect::<Result<Vec<_>, _>>()?;
        let pick =
            uhmm::Pick::from_log_likelihoods(each.iter().map(|&own| Ok::<_, uhmm::Error>(own)))
                .ok()
                .map(|pick| pick.index);
        self.log_likelihood += f64::from(each[class.unwrap_or(0)]);
        self.scores.push(f64::from(pick == *class));
        self.confusions.add(*class, pick);
        Ok(())
    }

    fn add_rows(&mut self, trainer: &Trainer, model: &Compiled, Sequence { rows, .. }: &Sequence) {
        let data = trainer.data;
        let (mut filter, len) = (model.filter(), data.log.count().div_ceil(BLOCKS));
        for (step, row) in data.log.observations(rows).enumerate() {
            let own =
                filter.push(row, false).map_or(f64::NEG_INFINITY, |()| (-filter.surprise()).into());
            self.scores.extend((step % len == 0).then_some(0.0));
            *self.scores.last_mut().expect("the first row starts a block") += own.max(-1e9);
            self.log_likelihood += own;
        }
        if let Some(known) = data.known.get(rows.clone()) {
            let path = model.viterbi(&data.observations(rows)).unwrap_or_default();
            for (step, truth) in known.iter().enumerate() {
                self.confusions.follow(
                    step == 0,
                    truth.map(usize::from),
                    path.get(step).map(|&state| state.into()),
                );
            }
        }
    }

    /// Tries each fold's models, with so much added to their variances.
    pub fn new(trainer: &Trainer, folds: &[Fold], widening: &[f32]) -> Result<Self> {
        let mut this = Self::default();
        for Fold(specs, sequences) in folds {
            let (mut specs, arena) = (specs.clone(), Bump::new());
            specs.iter_mut().for_each(|spec| spec.emission.widen(widening));
            let models = Compiled::all(&specs, Arithmetic::Floats, &arena)?;
            for sequence in sequences {
                this.rows += sequence.rows.len();
                match sequence.class {
                    Some(_) => this.add_class(trainer, &models, sequence)?,
                    None => this.add_rows(trainer, &models, sequence),
                }
            }
        }
        Ok(this)
    }

    fn score(&self) -> f64 {
        self.scores.iter().sum()
    }

    /// Refuses a verdict on nothing.
    pub fn checked(self, log: &Log) -> Result<Self> {
        ensure!(
            self.rows > 0,
            "{}: nothing can be held out. That takes at least two sequences for a model",
            log.file
        );
        Ok(self)
    }

    /// Whether this trails another by no more than chance would explain, block by block, or by a trifle.
    fn is_as_good(&self, best: &Self, is_bank: bool) -> bool {
        let gaps =
            Vec::from_iter(best.scores.iter().zip(&self.scores).map(|(best, own)| best - own));
        let (gap, count) = (gaps.iter().sum::<f64>(), gaps.len() as f64);
        let error = gaps.iter().map(|own| (own - gap / count).powi(2)).sum::<f64>().sqrt();
        gap <= if is_bank { error } else { 2.0 * error + NEGLIGIBLE * self.rows as f64 }
    }

    pub fn report(&self, file: &ModelFile, folds: usize) {
        tell(format_args!(
            "Held out, in {folds} folds: log-likelihood {:.4} a row, over {}.",
            self.log_likelihood / self.rows as f64,
            count(self.rows, "row")
        ));
        let (names, unit) = if file.is_bank() {
            (&file.classes, "sequence")
        } else {
            (&file.models[0].states, "row")
        };
        if !self.confusions.is_empty() {
            self.confusions.report(&Labels::new(names), names, unit);
        }
    }
}

/// The share of [`widening`] by which a bank gets most right, and of those has the highest likelihood.
pub fn widen(trainer: &Trainer, folds: &[Fold]) -> Result<(f32, Verdict)> {
    let each = WIDENINGS.par_iter().map(|&share| {
        Ok((share, Verdict::new(trainer, folds, &widening(trainer.data.log, share))?))
    });
    let rank = |(_, verdict): &(f32, Verdict)| (verdict.score(), verdict.log_likelihood);
    Ok(in_order(each)?
        .into_iter()
        .reduce(|best, own| if rank(&own) > rank(&best) { own } else { best })
        .expect("one is tried"))
}

/// The place of the first verdict that is about as good as the best, and a table of them all by their states.
pub fn simplest(verdicts: &[(usize, &Verdict)], is_bank: bool) -> (usize, String) {
    let best = verdicts
        .iter()
        .map(|own| own.1)
        .max_by(|a, b| a.score().total_cmp(&b.score()))
        .expect("one is tried");
    let chosen = verdicts.iter().position(|own| own.1.is_as_good(best, is_bank)).unwrap_or(0);
    let right = |verdict: &Verdict| {
        format!("{:.2}%", 100.0 * verdict.score() / verdict.scores.len() as f64)
    };
    let mut rows = vec![
        ["states", "held-out log-likelihood a row", if is_bank { "right" } else { "" }]
            .map(String::from)
            .to_vec(),
    ];
    rows.extend(verdicts.iter().enumerate().map(|(place, (states, verdict))| {
        let each = format!("{:.4}", verdict.log_likelihood / verdict.rows as f64);
        let mark = if place == chosen { "kept" } else { "" };
        vec![
            states.to_string(),
            each,
            if is_bank { right(verdict) } else { String::new() },
            mark.into(),
        ]
    }));
    (chosen, aligned(&rows))
}
