//! Choosing the number of states, and the width of a bank's Gaussians.

use super::held_out::{Fold, Merit, Split, WIDENINGS, hold_out, judge, widening};
use super::learn::Progress;
use super::trainer::{Trainer, in_order};
use crate::accuracy::Confusions;
use crate::data::Sequence;
use crate::finding::Finding;
use crate::image::Arithmetic;
use crate::model::ModelFile;
use crate::run::Run;
use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::ops::Range;

/// The folds for a choice, unless the user says.
const FOLDS: usize = 3;
/// One model's rows are scored in about so many blocks, whose spread shows what is chance.
const BLOCKS: usize = 60;
/// To compare numbers of states, a log is dealt in so many blocks, of at least so many rows.
const DEALT: usize = 30;
const LEAST_DEALT: usize = 12;
/// A gain of less than this many nats a row is not worth a state, nor is one of so many in a fold.
const NEGLIGIBLE: f64 = 0.001;
const LEAST_GAIN: f64 = 2.0;
/// Nor is what it would gain by only telling how long a level lasts: so much a visit, up to so much a row.
const BY_TIMING: [f64; 2] = [0.5, 0.01];

/// How models did on the sequences that they had not seen.
#[derive(Default)]
pub struct Verdict {
    pub log_likelihood: f64,
    pub rows: usize,
    /// Of a bank's classes, or else of the states of rows that have a label.
    pub confusions: Confusions,
    /// The names of those classes or states.
    pub names: Vec<String>,
    /// For a bank, 1 for each sequence that it got right. Otherwise the log-likelihood of each block.
    scores: Vec<f64>,
    /// Each fold's part of those.
    folds: Vec<Range<usize>>,
    /// How often the best paths changed state.
    changes: usize,
    /// Whether the states of any fold's model follow a flickering digit.
    follows_flicker: bool,
}

/// A number of states that was tried on held-out data.
pub struct Candidate {
    pub states: usize,
    /// In nats a row.
    pub log_likelihood: f64,
    /// The share of the sequences that a bank got right.
    pub right: Option<f64>,
    pub is_kept: bool,
}

pub struct Chosen {
    /// What to train, with its widening.
    pub file: ModelFile,
    pub candidates: Vec<Candidate>,
    pub validation: Option<Verdict>,
    /// That of a bank, if it was tried.
    pub merit: Option<Merit>,
}

impl Verdict {
    /// Tries each fold's models, with so much added to their variances.
    pub(super) fn new(trainer: &Trainer, folds: &[Fold], widening: &[f32]) -> Result<Self> {
        let adapt = |Fold { models, has_learnt, held_out }: &mut Fold| {
            models.iter_mut().for_each(|spec| spec.emission.widen(widening));
            held_out.retain(|sequence| has_learnt[sequence.model()]);
        };
        let each = judge(folds, Arithmetic::Floats, adapt, |run, sequences| {
            let follows_flicker =
                trainer.lessons.flicker.is_followed(run, trainer.lessons.data, sequences);
            let mut own = Self { follows_flicker, ..Self::default() };
            for sequence in sequences {
                own.rows += sequence.rows.len();
                match sequence.class {
                    Some(class) => {
                        own.add_class(run, trainer.lessons.data.slice(&sequence.rows), class)?
                    }
                    None => own.add_rows(trainer, run, sequence),
                }
            }
            Ok(own)
        })?;
        Ok(each.into_iter().fold(Self::default(), Self::plus))
    }

    pub(super) fn named(self, names: Vec<String>) -> Self {
        Self { names, ..self }
    }

    fn plus(mut self, other: Self) -> Self {
        self.log_likelihood += other.log_likelihood;
        self.rows += other.rows;
        self.changes += other.changes;
        self.follows_flicker |= other.follows_flicker;
        self.confusions.merge(other.confusions);
        self.folds.push(self.scores.len()..self.scores.len() + other.scores.len());
        self.scores.extend(other.scores);
        self
    }

    fn add_class(&mut self, run: &dyn Run, rows: &[f32], class: usize) -> Result<()> {
        let banked = run.bank(rows, None)?;
        let pick = banked.pick.map(|pick| pick.index);
        self.log_likelihood += f64::from(banked.log_likelihoods[class]);
        self.scores.push(f64::from(pick == Some(class)));
        self.confusions.add(Some(class), pick);
        Ok(())
    }

    fn add_rows(
        &mut self,
        Trainer { lessons, .. }: &Trainer,
        run: &dyn Run,
        Sequence { rows, .. }: &Sequence,
    ) {
        let (values, mut filter) = (lessons.data.slice(rows), run.filter());
        let len = lessons.data.rows().div_ceil(BLOCKS);
        for (step, row) in values.chunks(lessons.data.columns.len()).enumerate() {
            let own =
                filter.push(row, false).map_or(f64::NEG_INFINITY, |()| (-filter.surprise()).into());
            self.scores.extend((step % len == 0).then_some(0.0));
            *self.scores.last_mut().expect("the first row starts a block") += own.max(-1e9);
            self.log_likelihood += own;
        }
        let path = run.viterbi(values).unwrap_or_default().found;
        self.changes += path.windows(2).filter(|pair| pair[0] != pair[1]).count();
        if let Some(known) = lessons.known.get(rows.clone()) {
            for (step, truth) in known.iter().enumerate() {
                self.confusions.follow(
                    step == 0,
                    truth.map(usize::from),
                    path.get(step).map(|&state| state.into()),
                );
            }
        }
    }

    fn score(&self) -> f64 {
        self.scores.iter().sum()
    }

    /// Whether a rival does better than chance would explain.
    fn is_beaten_by(&self, rival: &Self, is_bank: bool) -> bool {
        let gains =
            Vec::from_iter(rival.scores.iter().zip(&self.scores).map(|(rival, own)| rival - own));
        if is_bank {
            let (gain, count) = (gains.iter().sum::<f64>(), gains.len() as f64);
            return gain > gains.iter().map(|own| (own - gain / count).powi(2)).sum::<f64>().sqrt();
        }
        // Only the losses show what is chance, because a rare level gains much in a few blocks.
        let (rows, visits) = (self.rows as f64, self.changes as f64);
        let by_timing = (BY_TIMING[0] * visits).min(BY_TIMING[1] * rows);
        let trifle = LEAST_GAIN + (NEGLIGIBLE * rows + by_timing) / self.folds.len() as f64;
        let wins = |gains: &&[f64]| {
            let variance = 2.0 * gains.iter().map(|own| own.min(0.0).powi(2)).sum::<f64>();
            gains.iter().sum::<f64>() > 2.0 * variance.sqrt() + trifle
        };
        // One fold may hold what no model has seen, and there any may win.
        self.folds.iter().map(|fold| &gains[fold.clone()]).filter(wins).count() >= 2
    }
}

/// A file's best share of [`widening`], and how it did with that.
struct Trial {
    share: f32,
    verdict: Verdict,
}

impl Trial {
    /// The best is that by which a bank gets most right, and of those has the highest likelihood.
    fn of(trainer: &Trainer, file: &ModelFile, split: Split, widens: bool) -> Result<Self> {
        let folds = hold_out(trainer, &file.models, split)?;
        if !widens {
            return Ok(Self {
                share: 0.0,
                verdict: Verdict::new(trainer, &folds, &trainer.widening(file))?,
            });
        }
        let each = in_order(WIDENINGS.par_iter().map(|&share| {
            let verdict = Verdict::new(trainer, &folds, &widening(trainer.lessons.data, share))?;
            Ok(Self { share, verdict })
        }))?;
        let rank = |Self { verdict, .. }: &Self| (verdict.score(), verdict.log_likelihood);
        Ok(each
            .into_iter()
            .reduce(|best, own| if rank(&own) > rank(&best) { own } else { best })
            .expect("one is tried"))
    }
}

/// Keeps the first of some files that does about as well as any on held-out data, and widens a new bank's Gaussians.
pub fn choose(
    trainer: &Trainer,
    mut files: Vec<ModelFile>,
    findings: &mut Vec<Finding>,
) -> Result<Chosen> {
    let (options, is_bank) = (trainer.options, files[0].is_bank());
    let is_new_bank = files[0].models.len() > 1 && options.from.is_none() && !trainer.is_spotter;
    // No pseudocount asks for maximum likelihood.
    let widens = is_new_bank
        && files[0].emission().has_variances()
        && options.training.pseudocounts.emission > 0.0;
    let is_asked = options.validate.is_some() || files.len() > 1;
    if !is_asked && !widens {
        return Ok(Chosen {
            file: files.swap_remove(0),
            candidates: Vec::new(),
            validation: None,
            merit: None,
        });
    }
    (trainer.progress)(Progress::Choosing);
    let (folds, rows) = (options.validate.map_or(FOLDS, usize::from), trainer.lessons.data.rows());
    let is_dealt = files.len() > 1 && !is_bank && !options.left_right;
    let (apart, rows) =
        (Split::Apart { folds }, (rows / DEALT).max(LEAST_DEALT).min(rows.div_ceil(FOLDS)));
    let split = if is_dealt { Split::Dealt { folds: FOLDS, rows } } else { apart };
    let mut trials =
        in_order(files.par_iter().map(|file| Trial::of(trainer, file, split, widens)))?;
    ensure!(
        !is_asked || trials.iter().all(|trial| trial.verdict.rows > 0),
        Finding::of_data(
            "nothing can be held out for cross-validation, which needs at least two sequences for a model"
        )
    );
    let verdicts = || trials.iter().map(|trial| &trial.verdict);
    let counts = |own: &Verdict| !own.follows_flicker || verdicts().all(|any| any.follows_flicker);
    let is_unbeaten = |own: &Verdict| {
        verdicts().filter(|rival| counts(rival)).all(|rival| !own.is_beaten_by(rival, is_bank))
    };
    let kept = verdicts().position(|own| counts(own) && is_unbeaten(own)).unwrap_or(0);
    // Of those with as many states, it shows the one that is like the kept.
    let states = |place: usize| files[place].models[0].states.len();
    let each = (0..files.len()).filter(|&place| states(place) == states(0)).count();
    let shown =
        verdicts().enumerate().skip(kept % each).step_by(each).filter(|_| files.len() > each);
    let candidates = Vec::from_iter(shown.map(|(place, verdict)| Candidate {
        states: states(place),
        log_likelihood: verdict.log_likelihood / verdict.rows as f64,
        right: is_bank.then(|| verdict.score() / verdict.scores.len() as f64),
        is_kept: place == kept,
    }));
    let (mut file, Trial { share, mut verdict }) =
        (files.swap_remove(kept), trials.swap_remove(kept));
    if is_dealt && options.validate.is_some() {
        verdict = Trial::of(trainer, &file, apart, widens)?.verdict;
    }
    if share > 0.0 {
        file.widening = widening(trainer.lessons.data, share);
        findings.push(Finding::general(format_args!(
            "Widened every state's variances by {share} × the column's overall variance, which did best on held-out sequences."
        )));
    }
    let names = if is_bank { &file.classes } else { &file.models[0].states }.clone();
    let examples = verdict.scores.len();
    Ok(Chosen {
        merit: (is_bank && examples > 0)
            .then(|| Merit { score: verdict.score() / examples as f64, examples }),
        file,
        candidates,
        validation: options.validate.map(|_| verdict.named(names)),
    })
}
