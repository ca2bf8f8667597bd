//! What makes a bank with a background a spotter: its lengths, its wait, and its price.
//!
//! The price and the width of Gaussians are chosen on held-out data. Models that learnt from the first
//! half of each class's examples are tried on the second half, and the other way round.

use super::Trainer;
use crate::compiled::Compiled;
use crate::events::{Found, Span, Tally, hits};
use crate::input::{Log, Sequence};
use crate::model_file::{Emission, ModelFile, Spec, Spotting};
use crate::spotting::Run;
use anyhow::Result;
use bumpalo::Bump;
use uhmm::Random;

/// An event may be from this share of its class's shortest example to this many times the longest.
const STRETCH: [f64; 2] = [0.6, 1.6];
/// A candidate waits for the length of the median example, divided by this.
const WAITS: usize = 8;
/// The shares of each column's variance that may be added to every state's.
const WIDENINGS: [f32; 5] = [0.0, 0.01, 0.03, 0.1, 0.3];
/// The prices that are tried are 2 to the power of each number of quarters.
const QUARTERS: std::ops::RangeInclusive<i32> = 4..=96;
/// A price is judged with those that are within so many of it, so that it is not on an edge.
const NEIGHBOURS: usize = 4;

/// What was chosen, and how it did on held-out data.
pub struct Choice {
    pub spotting: Spotting,
    pub widening: f32,
    pub held_out: Tally,
}

fn rules(sequences: &[Sequence], classes: usize) -> Spotting {
    let mut each = vec![Vec::new(); classes + 1];
    sequences
        .iter()
        .for_each(|sequence| each[sequence.class.unwrap_or(0)].push(sequence.rows.len()));
    each.truncate(classes);
    let range = |own: &Vec<usize>| {
        let [least, most] =
            [own.iter().min(), own.iter().max()].map(|rows| *rows.unwrap_or(&1) as f64);
        [(least * STRETCH[0]).ceil() as u32, (most * STRETCH[1]).ceil() as u32]
    };
    let mut all = each.concat();
    all.sort_unstable();
    let wait = all[all.len() / 2].div_ceil(WAITS) as u32;
    Spotting { price: 0.0, wait, lengths: each.iter().map(range).collect() }
}

/// The first half of each class's sequences, and the second. The background is halved by its rows.
fn halves(sequences: &[Sequence], background: usize) -> [Vec<Sequence>; 2] {
    let weight = |sequence: &Sequence| {
        if sequence.class == Some(background) { sequence.rows.len() } else { 1 }
    };
    let mut room = vec![0; background + 1];
    sequences.iter().for_each(|sequence| room[sequence.class.unwrap_or(0)] += weight(sequence));
    room.iter_mut().for_each(|room| *room = room.div_ceil(2));
    let mut halves = [Vec::new(), Vec::new()];
    for sequence in sequences {
        let room = &mut room[sequence.class.unwrap_or(0)];
        let taken = weight(sequence).min(*room);
        *room -= taken;
        let (first, end) = (sequence.rows.start, sequence.rows.end);
        let cut = if taken == weight(sequence) { end } else { first + taken };
        for (half, rows) in halves.iter_mut().zip([first..cut, cut..end]) {
            half.extend((!rows.is_empty()).then(|| Sequence { rows, ..sequence.clone() }));
        }
    }
    halves
}

/// Each column's variance over a whole log.
fn variances(log: &Log) -> Vec<f32> {
    let variance = |column: usize| {
        let values = log.values[column..].iter().step_by(log.columns.len());
        let values = values.filter(|value| !value.is_nan()).map(|&value| f64::from(value));
        let count = values.clone().count().max(1) as f64;
        let mean = values.clone().sum::<f64>() / count;
        (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count) as f32
    };
    (0..log.columns.len()).map(variance).collect()
}

fn widened(models: &[Spec], overall: &[f32], share: f32) -> Vec<Spec> {
    let mut models = models.to_vec();
    for spec in &mut models {
        if let Emission::Gaussian { variances, .. } = &mut spec.emission {
            let each = variances.iter_mut().flat_map(|row| row.iter_mut().zip(overall));
            each.for_each(|(own, overall)| *own += share * overall);
        }
    }
    models
}

/// What some models find in sequences that are laid end to end: each event's score, and whether it hits.
fn trial(
    models: &[Spec],
    (rules, price): (&Spotting, f32),
    log: &Log,
    sequences: &[Sequence],
) -> Result<Vec<(f32, bool)>> {
    let arena = Bump::new();
    let models = Compiled::all(models, &arena)?;
    let (mut run, mut found, mut truths, mut row) =
        (Run::new(&models, rules, price), Vec::<Found>::new(), Vec::new(), 0);
    for Sequence { class, rows, .. } in sequences {
        for observation in log.observations(rows) {
            // Without pseudocounts, held-out rows may be impossible. They then count as gaps.
            found.extend(run.push(observation).or_else(|_| run.push(None))?);
        }
        let class = class.filter(|&class| class < rules.lengths.len());
        truths.extend(class.map(|class| Span { class, rows: row..row + rows.len() }));
        row += rows.len();
    }
    found.extend(run.finish());
    Ok(found
        .iter()
        .zip(hits(&found, &truths))
        .map(|(event, hit)| (event.score, hit.is_some()))
        .collect())
}

fn tally(events: &[(f32, bool)], price: f32, truths: usize) -> Tally {
    let events = events.iter().filter(|(score, _)| *score > price);
    Tally { hits: events.clone().filter(|(_, hit)| *hit).count(), found: events.count(), truths }
}

/// The best price for events that were found at the least, and the mean F1 around it. It is the highest
/// that is within one standard error of the best: a log shows how gestures score, but little of all
/// that is no gesture.
fn best_price(events: &[(f32, bool)], truths: usize) -> (f32, f64) {
    let prices = Vec::from_iter(QUARTERS.map(|quarters| libm::exp2f(quarters as f32 / 4.0)));
    let f1 = Vec::from_iter(prices.iter().map(|&price| tally(events, price, truths).f1()));
    let around = |at: usize| {
        let near = &f1[at.saturating_sub(NEIGHBOURS)..f1.len().min(at + NEIGHBOURS + 1)];
        near.iter().sum::<f64>() / near.len() as f64
    };
    let best = (0..f1.len()).map(around).fold(0.0, f64::max);
    // Each mistake costs F1 about 1 / (2·truths), and their number varies by its square root.
    let error = ((1.0 - best) / (2 * truths) as f64).sqrt();
    let highest = (0..f1.len()).rposition(|at| around(at) >= best - error - 1e-9);
    let at = highest.filter(|_| best > 0.0).unwrap_or(0);
    ((prices[at] * 10.0).round() / 10.0, best)
}

/// Chooses the rules for a trained `file`, whose last class is the background, and widens its
/// Gaussians. `blank` is what it started from.
pub fn choose(
    trainer: &Trainer,
    blank: &ModelFile,
    file: &mut ModelFile,
    random: &mut Random,
) -> Result<Choice> {
    let (log, classes) = (trainer.log, file.classes.len() - 1);
    let (rules, halves, overall) =
        (rules(&log.sequences, classes), halves(&log.sequences, classes), variances(log));
    let mut folds = Vec::new();
    for half in &halves {
        let mut models = blank.models.clone();
        let outcomes = trainer.learn(&mut models, half, 1, random)?;
        for ((own, whole), outcome) in models.iter_mut().zip(&file.models).zip(outcomes) {
            own.emission.set_ranges(whole.emission.ranges());
            // A class with one example has nothing to hold out.
            if outcome.is_none() {
                own.clone_from(whole);
            }
        }
        folds.push(models);
    }
    let held_out = |share: f32, price: f32| -> Result<Vec<(f32, bool)>> {
        let each = folds.iter().zip(halves.iter().rev());
        let each = each.map(|(models, other)| {
            trial(&widened(models, &overall, share), (&rules, price), log, other)
        });
        Ok(each.collect::<Result<Vec<_>>>()?.concat())
    };
    let truths = log.sequences.iter().filter(|sequence| sequence.class != Some(classes)).count();
    let is_gaussian = matches!(file.emission(), Emission::Gaussian { .. });
    let (mut widening, mut price, mut best) = (0.0, 0.0, -1.0);
    for &share in &WIDENINGS[..if is_gaussian { WIDENINGS.len() } else { 1 }] {
        let (own, f1) = best_price(&held_out(share, 2.0)?, truths);
        // Of two that do as well, the wider is the likelier to suit another wearer.
        if f1 >= best - 1e-9 {
            (widening, price, best) = (share, own, f1);
        }
    }
    let held_out = tally(&held_out(widening, price)?, price, truths);
    file.models = widened(&file.models, &overall, widening);
    Ok(Choice { spotting: Spotting { price, ..rules }, widening, held_out })
}
