//! The surprise above which a row is an anomaly.

use super::held_out::{Split, hold_out, judge};
use super::starts::soften;
use super::trainer::Trainer;
use crate::data::{DataSet, Sequence, is_gap};
use crate::image::{Arithmetic, Compiled};
use crate::model::{Alarm, Spec};
use crate::run::Run;
use crate::sample::sample;
use anyhow::Result;
use std::ops::ControlFlow;

const DEFAULT_RATE: f32 = 0.001;
/// With so many rows for each parameter, a model's own rows surprise it as much as new ones do.
const AMPLE_ROWS: usize = 100;
/// With fewer, it is judged on rows that are held out.
const SPLIT: Split = Split::Dealt { folds: 5, rows: 25 };
/// A log speaks for itself if so many of its rows would be alarms. It is thinned to about the second number.
const ALARMS: [f32; 2] = [10.0, 50.0];
/// A shorter one is helped out by rows that the model draws: for so many alarms, up to so many products.
const DRAWN: f32 = 30.0;
const PRODUCTS: usize = 200_000_000;

/// The value that only `rate` of them exceed.
fn quantile(values: &mut [f32], rate: f32) -> f32 {
    let above = (rate * values.len() as f32) as usize;
    *values.select_nth_unstable_by(above, |a, b| b.total_cmp(a)).1
}

/// The surprise of each row of some pieces of a data set's sequences.
fn surprises(run: &dyn Run, data: &DataSet, pieces: &[Sequence]) -> Vec<f32> {
    let (mut filter, mut seen) = (run.filter(), Vec::new());
    for Sequence { rows, .. } in pieces {
        // Any other piece starts in a state that is unknown.
        let is_first =
            data.sequences.binary_search_by_key(&rows.start, |own| own.rows.start).is_ok();
        for (step, row) in data.slice(rows).chunks(data.columns.len()).enumerate() {
            if filter.push(row, step == 0).is_ok() && !is_gap(row) && (step > 0 || is_first) {
                seen.push(filter.surprise());
            }
        }
    }
    seen
}

/// The surprises of rows that a trained model draws itself.
fn drawn_surprises(spec: &Spec, run: &dyn Run, rate: f32) -> Result<Vec<f32>> {
    let (states, mut filter, mut seen) = (spec.states.len(), run.filter(), Vec::new());
    let mut left = ((DRAWN / rate) as usize)
        .min(PRODUCTS / (states * (states + spec.emission.columns().len())));
    sample(spec, 0, |drawn| {
        seen.extend(filter.push(drawn.values, false).ok().map(|()| filter.surprise()));
        left -= 1;
        Ok(if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(seen)
}

/// The surprise that only `rate` of the held-out rows exceed.
fn held_out(trainer: &Trainer, spec: &Spec, rate: f32) -> Result<f32> {
    let (data, mut start) = (trainer.lessons.data, spec.clone());
    soften(&mut start);
    let folds = hold_out(&Trainer { is_new: &[false], ..*trainer }, &[start], SPLIT)?;
    let mut seen =
        judge(&folds, Arithmetic::Floats, |_| {}, |run, pieces| Ok(surprises(run, data, pieces)))?
            .concat();
    Ok(if seen.is_empty() { f32::MIN } else { quantile(&mut seen, rate) })
}

pub fn choose(trainer: &Trainer, spec: &Spec) -> Result<Option<Alarm>> {
    let (options, data, compiled) = (trainer.options, trainer.lessons.data, Compiled::one(spec)?);
    let rate = options
        .false_alarms
        .or(spec.alarm.map(|alarm| alarm.rate))
        .unwrap_or(DEFAULT_RATE)
        .clamp(1e-6, 0.5);
    let run = compiled.runner()?;
    // A piece of a sequence may be impossible unless the chain mixes.
    let thinned =
        trainer.lessons.thinned(&data.sequences, (ALARMS[1] / rate).max(50_000.0) as usize, 1024);
    let mut seen =
        surprises(&*run, data, thinned.as_ref().filter(|_| run.mixes()).unwrap_or(&data.sequences));
    let alarms = rate * seen.len() as f32;
    let mut surprise = if alarms >= 2.0 { quantile(&mut seen, rate) } else { f32::MIN };
    if alarms >= 2.0 && run.mixes() && data.rows() < AMPLE_ROWS * spec.parameters() {
        // A fold that hardly saw a state would put the alarm anywhere, so they at most double it.
        let most = 2.0 * surprise - quantile(&mut seen, 0.5);
        surprise = held_out(trainer, spec, rate)?.min(most).max(surprise);
    }
    if alarms < ALARMS[0] {
        let mut drawn = drawn_surprises(spec, &*run, rate)?;
        surprise =
            if drawn.is_empty() { f32::NAN } else { surprise.max(quantile(&mut drawn, rate)) };
    }
    // Up to a hundredth, so that rows which tie with it are no alarms in fixed point either.
    let surprise = (surprise * 100.0 + 0.2).ceil() / 100.0;
    Ok(surprise.is_finite().then_some(Alarm { surprise, rate }))
}
