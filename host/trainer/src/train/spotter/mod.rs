//! What makes a bank with a background a spotter: its lengths, its wait, and its price.
//!
//! The price, the wait and the width of Gaussians are chosen on held-out data. Models that learnt from the first
//! half of each class's examples are tried on the second half, and the other way round.

use super::held_out::{Fold, WIDENINGS, hold_out, judge, widening};
use super::plan::lengths;
use super::trainer::{Trainer, in_order};
use crate::accuracy::Tally;
use crate::data::{DataSet, Sequence};
use crate::events::{Found, Span, hits};
use crate::finding::Finding;
use crate::model::{ModelFile, Spec, Spotting};
use crate::run::Run;
use crate::spot::Search;
use crate::text::count;
use anyhow::{Context, Result};
use rayon::prelude::*;

/// An event may be from this share of its class's shortest example to this many times the longest.
const STRETCH: [f64; 2] = [0.6, 1.6];
/// A candidate may wait for so many eighths of the median example.
const WAITS: [usize; 4] = [1, 2, 4, 8];
/// This share of each of the background's transitions is kept, and the rest goes to staying. Its step
/// follows only the leader, which would lose a chain that it has learnt to flit through noise.
const MOBILITY: f32 = 0.1;
/// The prices that are tried are 2 to the power of each number of quarters.
const QUARTERS: std::ops::RangeInclusive<i32> = 4..=96;
/// A price is judged with those that are within so many of it, so that it is not on an edge.
const NEIGHBOURS: usize = 4;

/// A found event's score, and its class if it hits.
type Trial = Vec<(f32, Option<usize>)>;

/// Makes one of some trained models as a spotter has it: steady if it is the background, and perhaps
/// with wider Gaussians.
fn adapt(models: &mut [Spec], class: usize, widening: &[f32]) {
    let (is_background, spec) = (class + 1 == models.len(), &mut models[class]);
    for (state, row) in spec
        .transition
        .iter_mut()
        .enumerate()
        .filter(|_| is_background && !spec.emission.is_classifier())
    {
        row.iter_mut().for_each(|odds| *odds *= MOBILITY);
        row[state] += 1.0 - MOBILITY;
    }
    spec.emission.widen(widening);
}

fn adapted(models: &[Spec], widening: &[f32]) -> Vec<Spec> {
    let mut models = models.to_vec();
    (0..models.len()).for_each(|class| adapt(&mut models, class, widening));
    models
}

/// The rows that a class's events may have, by its examples' lengths in order.
fn limits(lengths: &[usize]) -> Option<[u32; 2]> {
    let ends = [*lengths.first()? as f64 * STRETCH[0], *lengths.last()? as f64 * STRETCH[1]];
    Some(ends.map(|rows| rows.ceil() as u32))
}

/// Adapts those of a spotter's models that have just been `trained`. The price and the wait stay, because
/// choosing them takes every class.
pub fn update(file: &mut ModelFile, data: &DataSet, trained: &[usize]) {
    trained.iter().for_each(|&class| adapt(&mut file.models, class, &file.widening));
    let each = lengths(&data.sequences, file.classes.len() - 1);
    for (own, lengths) in
        file.spotter.iter_mut().flat_map(|spotting| &mut spotting.lengths).zip(each)
    {
        *own = limits(&lengths).unwrap_or(*own);
    }
}

/// What some models find in sequences that are laid end to end, with background between any two examples.
fn trial(run: &dyn Run, rules: &Spotting, data: &DataSet, sequences: &[Sequence]) -> Result<Trial> {
    let (mut run, mut found, mut truths, mut row) =
        (Search::new(run, rules), Vec::<Found>::new(), Vec::new(), 0);
    let gap = vec![f32::NAN; data.columns.len()];
    let example = |sequence: &Sequence| sequence.class.filter(|&class| class < rules.lengths.len());
    let rests = sequences.iter().filter(|sequence| example(sequence).is_none());
    let (rest, mut was_example) = (rests.max_by_key(|sequence| sequence.rows.len()), false);
    let mut spare = rest.map_or(0..0, |rest| rest.rows.clone()).cycle();
    for sequence @ Sequence { rows, .. } in sequences {
        let pause = if was_example && example(sequence).is_some() { rows.len() } else { 0 };
        for at in spare.by_ref().take(pause).chain(rows.clone()) {
            let observation = data.slice(&(at..at + 1));
            // Without pseudocounts, held-out rows may be impossible. They then count as gaps.
            found.extend(run.push(observation).or_else(|_| run.push(&gap))?);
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
/// Gaussians. `blank` is what it started from. Returns what to tell the user.
pub fn choose(trainer: &Trainer, blank: &ModelFile, file: &mut ModelFile) -> Result<Vec<Finding>> {
    let (data, classes) = (trainer.lessons.data, file.classes.len() - 1);
    let each = lengths(&data.sequences, classes);
    let (lengths, mut all) =
        (Vec::from_iter(each.iter().filter_map(|own| limits(own))), each.concat());
    all.sort_unstable();
    let median = all.get(all.len() / 2).context("the log has only background")?;
    let rules = |eighths: usize| Spotting {
        price: 0.0,
        wait: (median * eighths).div_ceil(8) as u32,
        lengths: lengths.clone(),
    };
    let mut folds = hold_out(trainer, &blank.models, 2)?;
    for Fold { models, has_learnt, .. } in &mut folds {
        for ((own, whole), &has_learnt) in models.iter_mut().zip(&file.models).zip(&*has_learnt) {
            own.emission.set_scales(&whole.emission.valid(), &[]);
            // A class with one example has nothing to hold out.
            if !has_learnt {
                own.clone_from(whole);
            }
        }
    }
    let held_out = |wait: usize, share: f32, price: f32| -> Result<Trial> {
        let (rules, widening) = (Spotting { price, ..rules(wait) }, widening(data, share));
        let adapt = |fold: &mut Fold| fold.models = adapted(&fold.models, &widening);
        Ok(judge(&folds, adapt, |run, sequences| trial(run, &rules, data, sequences))?.concat())
    };
    // The last would leave a gesture little but its length to differ from the background by.
    let (truths, shares) = (
        all.len(),
        &WIDENINGS[..if file.emission().has_variances() { WIDENINGS.len() - 1 } else { 1 }],
    );
    let options = in_order(WAITS.par_iter().map(|&wait| {
        let mut best = (-1.0, wait, 0.0, 0.0);
        for &share in shares {
            let (price, f1) = best_price(&held_out(wait, share, 2.0)?, truths);
            // Of two that do as well, the wider is the likelier to suit another wearer.
            if f1 >= best.0 - 1e-9 {
                best = (f1, wait, share, price);
            }
        }
        Ok(best)
    }))?;
    let best = options.iter().map(|option| option.0).fold(0.0, f64::max);
    let quickest = options.iter().find(|option| is_as_good(option.0, best, truths));
    let (_, wait, share, price) = *quickest.unwrap_or(&options[0]);
    let (events, spotting) = (held_out(wait, share, price)?, Spotting { price, ..rules(wait) });

    let wider = if share > 0.0 {
        format!(", and added {share} of each column's variance to every state's")
    } else {
        String::new()
    };
    let mut said = vec![format!(
        "Chose a price of {price} nats and a wait of {}{wider}. On held-out halves of the log that gave F1 {:.3}, over {}.",
        count(spotting.wait as usize, "row"),
        tally(&events, price, truths).f1(),
        count(truths, "event")
    )];
    for (class, (name, examples)) in file.classes.iter().zip(each.iter().map(Vec::len)).enumerate()
    {
        let hits = events.iter().filter(|(_, hit)| *hit == Some(class)).count();
        if examples == 1 {
            said.push(format!("{name}: has one example, so none could be held out. Record more"));
        } else if 2 * hits < examples {
            said.push(format!("{name}: only {hits} of {examples} held-out examples were found. Record more, or check their labels"));
        }
    }
    (file.widening, file.spotter) = (widening(data, share), Some(spotting));
    file.models = adapted(&file.models, &file.widening);
    Ok(said.into_iter().map(Finding::general).collect())
}
