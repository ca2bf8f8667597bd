//! The thresholds by which a bank rejects what is none of its classes.

use super::trainer::in_order;
use crate::data::{DataSet, Sequence};
use crate::image::{Arithmetic, Compiled};
use crate::model::{ModelFile, Rejection};
use crate::run::{Banked, Run};
use anyhow::Result;
use rayon::prelude::*;
use uhmm::Random;

/// At most so many sequences are tried, and so many rows of each.
const SEQUENCES: usize = 400;
const ROWS: usize = 10_000;
/// A real sequence may score at least this many nats a row less than any in training did.
const LEAST_SLACK: f32 = 2.0;
/// Likewise for its lead.
const LEAST_LEAD_SLACK: f32 = 0.25;

/// The best class's lead over the filler and its log-likelihood, for each row. There are none if no
/// class can explain the rows.
fn measure(run: &dyn Run, classes: usize, rows: &[&[f32]]) -> Result<Option<[f32; 2]>> {
    let Banked { log_likelihoods, filler, .. } =
        run.bank(&rows.concat(), Some(Default::default()))?;
    let best = log_likelihoods[..classes].iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let lead = best - filler.unwrap_or(0.0);
    Ok(lead.is_finite().then(|| [lead, best].map(|total| total / rows.len() as f32)))
}

fn quantile(values: &mut [f32], share: f32) -> Option<f32> {
    values.sort_unstable_by(f32::total_cmp);
    values.get((share * values.len() as f32) as usize).copied()
}

/// Far enough below all the values for those that training has not seen.
fn below(values: &mut [f32], least_slack: f32) -> Option<f32> {
    let (least, median) = (quantile(values, 0.0)?, quantile(values, 0.5)?);
    Some(least - (median - least).max(least_slack))
}

/// Puts the lead half way between the real sequences and the nearest kind of impostor that they can
/// be told from: frozen, shuffled or reversed ones, or the background. A tap is its own reverse.
pub fn choose(file: &ModelFile, data: &DataSet, random: &mut Random) -> Result<Option<Rejection>> {
    let (compiled, classes) =
        (Compiled::all(&file.models, Arithmetic::Floats)?, file.class_count());
    let run = compiled.runner()?;
    // The kinds of impostor, and then the real sequences.
    let mut tried: [Vec<Vec<&[f32]>>; 5] = Default::default();
    let mut draw = |len: usize| ((random.uniform() * len as f32) as usize).min(len - 1);
    let count = data.sequences.len();
    for index in (0..count.min(SEQUENCES)).map(|index| index * count / count.min(SEQUENCES)) {
        let Sequence { class, rows, .. } = &data.sequences[index];
        let mut rows = Vec::from_iter(data.slice(rows).chunks(data.columns.len()).take(ROWS));
        if *class == Some(classes) {
            tried[0].push(rows);
            continue;
        }
        tried[4].push(rows.clone());
        tried[1].push(vec![rows[draw(rows.len())]; rows.len()]);
        rows.reverse();
        tried[2].push(rows.clone());
        (1..rows.len()).for_each(|row| rows.swap(row, draw(row + 1)));
        tried[3].push(rows);
    }
    let (mut real, mut impostors) = ([Vec::new(), Vec::new()], Vec::new());
    for (kind, sequences) in tried.iter().enumerate() {
        let each =
            in_order(sequences.par_iter().map(|rows| measure(&*run, classes, rows)))?.into_iter();
        match kind {
            4 => real = [0, 1].map(|which| each.clone().flatten().map(|own| own[which]).collect()),
            _ => impostors
                .push(Vec::from_iter(each.map(|own| own.map_or(f32::MIN, |[lead, _]| lead)))),
        }
    }
    let [leads, scores] = &mut real;
    let (Some(low), Some(far), Some(score)) =
        (quantile(leads, 0.05), below(leads, LEAST_LEAD_SLACK), below(scores, LEAST_SLACK))
    else {
        return Ok(None);
    };
    let highs = impostors.iter_mut().filter_map(|kind| quantile(kind, 0.95));
    let nearest = highs.filter(|&high| high < low - LEAST_LEAD_SLACK).reduce(f32::max);
    Ok(Some(Rejection { lead: nearest.map_or(far, |high| high.midpoint(low).max(far)), score }))
}
