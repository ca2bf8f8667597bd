//! The surprise above which a row is an anomaly.

use super::held_out::{Fold, Split, hold_out, judge};
use super::starts::soften;
use super::trainer::Trainer;
use crate::data::{DataSet, Sequence, is_gap};
use crate::finding::Finding;
use crate::image::{Arithmetic, Compiled};
use crate::kinds::Part;
use crate::model::{Alarm, MAX_CEILING, Spec};
use crate::run::Run;
use crate::sample::sample;
use crate::text::{count, percent};
use anyhow::Result;
use std::ops::ControlFlow;

pub const DEFAULT_RATE: f32 = 0.001;
/// With so many rows for each parameter, a model's own rows surprise it as much as new ones do.
const AMPLE_ROWS: usize = 100;
/// With fewer, it is judged on rows that are held out.
const SPLIT: Split = Split::Dealt { folds: 5, rows: 25 };
/// A log speaks for itself if so many of its rows would be alarms. A long one is thinned to about so many.
const TELLING_ALARMS: f32 = 10.0;
const AMPLE_ALARMS: f32 = 50.0;
/// A shorter one's tail begins at so many rows from the top.
const TAIL: usize = 30;
/// It goes on as that of rows which the model draws: enough for so many alarms, up to so many products.
const DRAWN: f32 = 30.0;
const PRODUCTS: usize = 200_000_000;
/// But if it begins so many times further from the median than theirs, it is taken to be exponential.
const UNLIKE: f32 = 1.2;
/// A *fault* is a run of at least so many rows, which surprise more than all but this share of the others do.
const FAULT_ROWS: usize = 5;
const FAULT_SHARE: f32 = 0.001;
/// Faults take up at most this share of an ordinary log, and there are at most so many.
const MOST_FAULTY: f32 = 0.05;
const MOST_FAULTS: usize = 3;
/// A wild reading is at least so many nats above the alarm.
const WILD: f32 = 50.0;

/// What becomes of a model once it has learnt.
pub type Finish<'a> = &'a (dyn Fn(&mut Spec) + Sync);

/// How much one row surprised a model.
#[derive(Clone, Copy)]
struct Surprise {
    row: usize,
    nats: f32,
}

/// The value that only `rate` of them exceed.
fn quantile(values: impl IntoIterator<Item = f32>, rate: f32) -> f32 {
    let mut values = Vec::from_iter(values);
    let above = (rate * values.len() as f32) as usize;
    if values.is_empty() {
        f32::MIN
    } else {
        *values.select_nth_unstable_by(above, |a, b| b.total_cmp(a)).1
    }
}

fn nats(seen: &[Surprise]) -> impl Iterator<Item = f32> {
    seen.iter().map(|own| own.nats)
}

/// That of each row of some pieces of a data set's sequences.
fn surprises(run: &dyn Run, data: &DataSet, pieces: &[Sequence]) -> Vec<Surprise> {
    let (mut filter, mut seen) = (run.filter(), Vec::new());
    for Sequence { rows, .. } in pieces {
        // Any other piece starts in a state that is unknown.
        let is_first =
            data.sequences.binary_search_by_key(&rows.start, |own| own.rows.start).is_ok();
        for (step, values) in data.slice(rows).chunks(data.columns.len()).enumerate() {
            if filter.push(values, step == 0).is_ok() && !is_gap(values) && (step > 0 || is_first) {
                seen.push(Surprise { row: rows.start + step, nats: filter.surprise() });
            }
        }
    }
    seen
}

/// The surprises of rows that a trained model draws itself. A sensor would keep those within their ranges.
fn drawn_surprises(spec: &Spec, run: &dyn Run, rate: f32) -> Result<Vec<f32>> {
    let (states, mut filter, mut seen) = (spec.hidden_states(), run.filter(), Vec::new());
    let (ranges, mut row) = (spec.emission.valid(), Vec::new());
    let mut left = ((DRAWN / rate) as usize).min(PRODUCTS / (states * (states + ranges.len())));
    sample(spec, 0, |drawn| {
        row.clear();
        row.extend(
            drawn.values.iter().zip(&ranges).map(|(own, range)| own.clamp(range[0], range[1])),
        );
        seen.extend(filter.push(&row, false).ok().map(|()| filter.surprise()));
        left -= 1;
        Ok(if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(seen)
}

/// Those of every row, under models that did not learn from it.
fn held_out(trainer: &Trainer, spec: &Spec, finish: Finish) -> Result<Vec<Surprise>> {
    let (data, mut start) = (trainer.lessons.data, spec.clone());
    soften(&mut start);
    let folds = hold_out(&Trainer { is_new: &[false], ..*trainer }, &[start], SPLIT)?;
    let assess = |run: &dyn Run, pieces: &[Sequence]| Ok(surprises(run, data, pieces));
    let finish = |fold: &mut Fold| fold.models.iter_mut().for_each(finish);
    let mut seen = judge(&folds, Arithmetic::Floats, finish, assess)?.concat();
    seen.sort_by_key(|own| own.row);
    Ok(seen)
}

/// Takes out the worst run of surprising rows, if it is unlike all the others, and returns it.
fn take_fault(seen: &mut Vec<Surprise>) -> Option<Vec<Surprise>> {
    let usual = quantile(nats(seen), MOST_FAULTY);
    let runs = seen.split(|own| own.nats <= usual).filter(|own| own.len() >= FAULT_ROWS);
    let middle = |run: &[Surprise]| quantile(nats(run), 0.5);
    let worst = runs.max_by(|a, b| middle(a).total_cmp(&middle(b)))?.to_vec();
    let rows = worst[0].row..=worst[worst.len() - 1].row;
    let lasting =
        seen.windows(FAULT_ROWS).filter(|own| !own.iter().any(|own| rows.contains(&own.row)));
    // Another fault does not make this one usual, so the others count only where they do not last.
    let brief =
        lasting.filter(|own| nats(own).any(|own| own <= usual)).map(|own| own[FAULT_ROWS / 2].nats);
    (middle(&worst) > quantile(brief, FAULT_SHARE) + (usual - quantile(nats(seen), 0.5)))
        .then_some(())?;
    seen.retain(|own| !rows.contains(&own.row));
    Some(worst)
}

/// The surprise that only `rate` of such rows would exceed. `drawn` helps out if they are few.
fn threshold(seen: &[Surprise], drawn: &[f32], rate: f32) -> f32 {
    let (rows, direct) = (seen.len() as f32, quantile(nats(seen), rate));
    if rate * rows >= TELLING_ALARMS {
        return direct;
    }
    let share = (TAIL as f32 / rows).min(0.25).max(rate);
    let base = quantile(nats(seen), share);
    // The median excess is ln 2 of the scale, whatever a few glitches add.
    let scale = quantile(nats(seen).map(|own| own - base).filter(|&own| own > 0.0), 0.5).max(0.0)
        / std::f32::consts::LN_2;
    let of_drawn = |share| quantile(drawn.iter().copied(), share);
    let is_like = base - quantile(nats(seen), 0.5) < UNLIKE * (of_drawn(share) - of_drawn(0.5));
    let beyond =
        if is_like { of_drawn(rate) - of_drawn(share) } else { scale * libm::logf(share / rate) };
    let fitted = (base + beyond).max(of_drawn(rate));
    if rate * rows >= 2.0 { fitted.max(direct) } else { fitted }
}

/// The greatest surprise of a reading that is usual but for one column, which is at an end of its range.
fn greatest_in_range(spec: &Spec, run: &dyn Run, data: &DataSet, usual: usize) -> f32 {
    let (mut filter, mut row, mut greatest) =
        (run.filter(), data.slice(&(usual..usual + 1)).to_vec(), f32::MIN);
    for (column, range) in spec.emission.valid().into_iter().enumerate() {
        let own = row[column];
        for end in range.into_iter().filter(|end| end.abs() < f32::MAX) {
            row[column] = end;
            greatest =
                filter.push(&row, true).map_or(greatest, |()| greatest.max(filter.surprise()));
        }
        row[column] = own;
    }
    greatest
}

/// What a missing feature counts as: the least that any usually adds, if that is negative.
fn gap(spec: &Spec, threshold: f32) -> f32 {
    let measured =
        spec.emission.by_column().filter(|(part, _)| part.is_measured() && part.has_variances());
    let variances = measured.flat_map(|(part, place)| {
        (0..spec.states.len()).map(move |state| part.moments(state, place).variance)
    });
    let least = 0.5 * libm::logf(std::f32::consts::TAU * variances.fold(f32::MAX, f32::min)) + 0.5;
    let least = least * spec.evidence.map_or(1.0, |own| own.scale);
    let shared = if threshold < 0.0 {
        (threshold - 1.0) / spec.emission.columns().len() as f32
    } else {
        0.0
    };
    (least.min(shared) * 100.0).floor() / 100.0
}

pub fn choose(
    trainer: &Trainer,
    spec: &Spec,
    finish: Finish,
    findings: &mut Vec<Finding>,
) -> Result<Option<Alarm>> {
    let (data, given) = (trainer.lessons.data, spec.alarm.map(|alarm| alarm.rate));
    let rate = trainer.options.false_alarms.or(given).unwrap_or(DEFAULT_RATE).clamp(1e-6, 0.5);
    let mut spec = spec.clone();
    spec.alarm = None;
    let compiled = Compiled::one(&spec)?;
    let run = compiled.runner()?;
    // A piece of a sequence may be impossible unless the chain mixes.
    let thinned = trainer.lessons.thinned(
        &data.sequences,
        (AMPLE_ALARMS / rate).max(50_000.0) as usize,
        1024,
    );
    let mut seen =
        surprises(&*run, data, thinned.as_ref().filter(|_| run.mixes()).unwrap_or(&data.sequences));
    let faults = Vec::from_iter(std::iter::from_fn(|| take_fault(&mut seen)).take(MOST_FAULTS));
    let is_short = rate * (seen.len() as f32) < TELLING_ALARMS;
    let drawn = if is_short { drawn_surprises(&spec, &*run, rate)? } else { Vec::new() };
    let (mut surprise, middle) = (threshold(&seen, &drawn, rate), quantile(nats(&seen), 0.5));
    let Some(usual) = seen.iter().find(|own| own.nats == middle).map(|own| own.row) else {
        return Ok(None);
    };
    let is_held_out = run.mixes() && data.rows() < AMPLE_ROWS * spec.parameters();
    if is_held_out {
        let is_ordinary = |own: &Surprise| {
            !faults.iter().any(|run| (run[0].row..=run[run.len() - 1].row).contains(&own.row))
        };
        seen = held_out(trainer, &spec, finish)?.into_iter().filter(is_ordinary).collect();
        // A fold that hardly saw a state would put the alarm anywhere. So its worst run goes, and they at most double it.
        take_fault(&mut seen);
        surprise = threshold(&seen, &drawn, rate).min(2.0 * surprise - middle).max(surprise);
    }
    // Up to a hundredth, so that rows which tie with it are no alarms in fixed point either.
    let surprise = (surprise * 100.0 + 0.2).ceil() / 100.0;
    if !surprise.is_finite() {
        return Ok(None);
    }
    for run in &faults {
        let cause = format!(
            "a stretch of {} starting here looks like a fault, so it was not used to set the alarm threshold",
            count(run.len(), "row")
        );
        findings.push(data.finding(run[0].row, cause));
    }
    let share = nats(&seen).filter(|&own| own > surprise).count() as f64 / seen.len().max(1) as f64;
    findings.push(Finding::general(format_args!(
        "The alarm threshold is a surprise (-ln p of a reading) of {surprise} nats, for a false alarm rate of {}. Of {}, {} were above it.",
        percent(rate.into()),
        count(seen.len(), if is_held_out { "held-out row" } else { "row" }),
        percent(share)
    )));
    let ceiling = greatest_in_range(&spec, &*run, data, usual).max(surprise + WILD).ceil();
    // A codebook's symbols already bound the surprise.
    let is_bounded = matches!(spec.emission.parts(), [Part::Codebook(_)]);
    let ceiling =
        Some(ceiling.min(MAX_CEILING)).filter(|&own| !is_bounded && own > surprise.max(0.0));
    Ok(Some(Alarm {
        surprise,
        rate,
        ceiling,
        gap: Some(gap(&spec, surprise)).filter(|&own| own < 0.0),
    }))
}
