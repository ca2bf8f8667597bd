//! What makes a bank with a background a spotter: its lengths, its wait, and its price.
//!
//! The price, the wait and the width of Gaussians are chosen on held-out data. Models that learnt from the first
//! half of each class's examples are tried on the second half, and the other way round.

use super::{Trainer, suspects};
use crate::compiled::Compiled;
use crate::events::{Found, Span, Tally, hits};
use crate::input::{Log, Sequence};
use crate::model_file::{Emission, ModelFile, Spec, Spotting};
use crate::output::{count, tell};
use crate::spotting::Run;
use anyhow::{Context, Result};
use bumpalo::Bump;
use uhmm::Random;

/// An event may be from this share of its class's shortest example to this many times the longest.
const STRETCH: [f64; 2] = [0.6, 1.6];
/// A candidate may wait for so many eighths of the median example.
const WAITS: [usize; 4] = [1, 2, 4, 8];
/// This share of each of the background's transitions is kept, and the rest goes to staying. Its step
/// follows only the leader, which would lose a chain that it has learnt to flit through noise.
const MOBILITY: f32 = 0.1;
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
    /// Each class's held-out hits, and its examples.
    pub classes: Vec<(usize, usize)>,
}

/// A found event's score, and its class if it hits.
type Trial = Vec<(f32, Option<usize>)>;

/// The lengths of each class's examples, in order.
fn lengths(sequences: &[Sequence], classes: usize) -> Vec<Vec<usize>> {
    let mut each = vec![Vec::new(); classes + 1];
    sequences
        .iter()
        .for_each(|sequence| each[sequence.class.unwrap_or(0)].push(sequence.rows.len()));
    each.truncate(classes);
    each.iter_mut().for_each(|own| own.sort_unstable());
    each
}

/// Leaves out examples that are too short for a chain of `states`, and far shorter than their class's
/// others: a slip of the button, which would let the chain end anywhere.
pub fn leave_out_slips(log: &mut Log, classes: &[String], states: usize) {
    let (each, mut slips) = (lengths(&log.sequences, classes.len() - 1), Vec::new());
    log.sequences.retain(|Sequence { class, rows, .. }| {
        let class = class.unwrap_or(0);
        let median = each.get(class).map_or(0, |own| own[own.len() / 2]);
        let is_slip = rows.len() < states && 4 * rows.len() < median;
        slips.extend(is_slip.then_some((rows.clone(), class, median)));
        !is_slip
    });
    let findings = slips.into_iter().map(|(rows, class, median)| {
        let (name, length) = (&classes[class], count(rows.len(), "row"));
        log.fault(
            rows.start,
            format_args!("left out {length} of {name:?}, whose examples have about {median}"),
        )
    });
    suspects::show(log, findings, "short example");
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

/// Trained models as a spotter has them: with a steady background, and perhaps wider Gaussians.
fn adapted(models: &[Spec], overall: &[f32], share: f32) -> Vec<Spec> {
    let mut models = models.to_vec();
    let background =
        models.last_mut().filter(|spec| !matches!(spec.emission, Emission::Classifier { .. }));
    for (state, row) in background.into_iter().flat_map(|spec| &mut spec.transition).enumerate() {
        row.iter_mut().for_each(|odds| *odds *= MOBILITY);
        row[state] += 1.0 - MOBILITY;
    }
    for spec in &mut models {
        if let Emission::Gaussian { variances, .. } = &mut spec.emission {
            let each = variances.iter_mut().flat_map(|row| row.iter_mut().zip(overall));
            each.for_each(|(own, overall)| *own += share * overall);
        }
    }
    models
}

/// What some models find in sequences that are laid end to end, with background between any two examples.
fn trial(
    models: &[Spec],
    (rules, price): (&Spotting, f32),
    log: &Log,
    sequences: &[Sequence],
) -> Result<Trial> {
    let arena = Bump::new();
    let models = Compiled::all(models, &arena)?;
    let (mut run, mut found, mut truths, mut row) =
        (Run::new(&models, rules, price), Vec::<Found>::new(), Vec::new(), 0);
    let example = |sequence: &Sequence| sequence.class.filter(|&class| class < rules.lengths.len());
    let rests = sequences.iter().filter(|sequence| example(sequence).is_none());
    let (rest, mut was_example) = (rests.max_by_key(|sequence| sequence.rows.len()), false);
    let mut spare = rest.map_or(0..0, |rest| rest.rows.clone()).cycle();
    for sequence @ Sequence { rows, .. } in sequences {
        let pause = if was_example && example(sequence).is_some() { rows.len() } else { 0 };
        for at in spare.by_ref().take(pause).chain(rows.clone()) {
            let observation = log.observations(&(at..at + 1)).next().flatten();
            // Without pseudocounts, held-out rows may be impossible. They then count as gaps.
            found.extend(run.push(observation).or_else(|_| run.push(None))?);
            row += 1;
        }
        truths.extend(example(sequence).map(|class| Span { class, rows: row - rows.len()..row }));
        was_example = example(sequence).is_some();
    }
    found.extend(run.finish());
    Ok(found
        .iter()
        .zip(hits(&found, &truths))
        .map(|(event, hit)| (event.score, hit.map(|_| event.span.class)))
        .collect())
}

fn tally(events: &Trial, price: f32, truths: usize) -> Tally {
    let events = events.iter().filter(|(score, _)| *score > price);
    Tally {
        hits: events.clone().filter(|(_, hit)| hit.is_some()).count(),
        found: events.count(),
        truths,
    }
}

/// Whether an F1 is within one standard error of the best. Each mistake costs about 1 / (2·truths), and
/// their number varies by its square root.
fn is_as_good(f1: f64, best: f64, truths: usize) -> bool {
    f1 >= best - ((1.0 - best) / (2 * truths) as f64).sqrt() - 1e-9
}

/// The best price for events that were found at the least, and the mean F1 around it. It is the highest
/// that is within one standard error of the best: a log shows how gestures score, but little of all
/// that is no gesture.
fn best_price(events: &Trial, truths: usize) -> (f32, f64) {
    let prices = Vec::from_iter(QUARTERS.map(|quarters| libm::exp2f(quarters as f32 / 4.0)));
    let f1 = Vec::from_iter(prices.iter().map(|&price| tally(events, price, truths).f1()));
    let around = |at: usize| {
        let near = &f1[at.saturating_sub(NEIGHBOURS)..f1.len().min(at + NEIGHBOURS + 1)];
        near.iter().sum::<f64>() / near.len() as f64
    };
    let best = (0..f1.len()).map(around).fold(0.0, f64::max);
    let highest = (0..f1.len()).rposition(|at| is_as_good(around(at), best, truths));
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
    let (each, halves, overall) =
        (lengths(&log.sequences, classes), halves(&log.sequences, classes), variances(log));
    let range =
        |(class, own): (usize, &Vec<usize>)| match (own.first().zip(own.last()), &file.spotter) {
            (Some((&least, &most)), _) => {
                [least as f64 * STRETCH[0], most as f64 * STRETCH[1]].map(|rows| rows.ceil() as u32)
            }
            (None, earlier) => earlier.as_ref().map_or([1, 2], |earlier| earlier.lengths[class]),
        };
    let (lengths, mut all) = (Vec::from_iter(each.iter().enumerate().map(range)), each.concat());
    all.sort_unstable();
    let median = all.get(all.len() / 2).context("the log has only background")?;
    let rules = |eighths: usize| Spotting {
        price: 0.0,
        wait: (median * eighths).div_ceil(8) as u32,
        lengths: lengths.clone(),
    };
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
    let held_out = |wait: usize, share: f32, price: f32| -> Result<Trial> {
        let each = folds.iter().zip(halves.iter().rev()).map(|(models, other)| {
            trial(&adapted(models, &overall, share), (&rules(wait), price), log, other)
        });
        Ok(each.collect::<Result<Vec<_>>>()?.concat())
    };
    let (truths, is_gaussian) = (all.len(), matches!(file.emission(), Emission::Gaussian { .. }));
    let mut options = Vec::new();
    for wait in WAITS {
        let mut best = (-1.0, wait, 0.0, 0.0);
        for &share in &WIDENINGS[..if is_gaussian { WIDENINGS.len() } else { 1 }] {
            let (price, f1) = best_price(&held_out(wait, share, 2.0)?, truths);
            // Of two that do as well, the wider is the likelier to suit another wearer.
            if f1 >= best.0 - 1e-9 {
                best = (f1, wait, share, price);
            }
        }
        options.push(best);
    }
    let best = options.iter().map(|option| option.0).fold(0.0, f64::max);
    let quickest = options.iter().find(|option| is_as_good(option.0, best, truths));
    let (_, wait, widening, price) = *quickest.unwrap_or(&options[0]);
    let events = held_out(wait, widening, price)?;
    let hits = |class| events.iter().filter(|(_, hit)| *hit == Some(class)).count();
    file.models = adapted(&file.models, &overall, widening);
    Ok(Choice {
        spotting: Spotting { price, ..rules(wait) },
        widening,
        held_out: tally(&events, price, truths),
        classes: each.iter().enumerate().map(|(class, own)| (hits(class), own.len())).collect(),
    })
}

impl Choice {
    pub fn report(&self, classes: &[String]) {
        let wider = match self.widening {
            0.0 => String::new(),
            share => format!(", and added {share} of each column's variance to every state's"),
        };
        tell(format_args!(
            "Chose a price of {} nats and a wait of {}{wider}. On held-out halves of the log that gave F1 {:.3}, over {}.",
            self.spotting.price,
            count(self.spotting.wait as usize, "row"),
            self.held_out.f1(),
            count(self.held_out.truths, "event")
        ));
        for (name, &(hits, examples)) in classes.iter().zip(&self.classes) {
            if examples == 1 {
                tell(format_args!(
                    "{name}: has one example, so none could be held out. Record more"
                ));
            } else if 2 * hits < examples {
                tell(format_args!(
                    "{name}: only {hits} of {examples} held-out examples were found. Record more, or check their labels"
                ));
            }
        }
    }
}
