//! The thresholds by which a bank rejects what is none of its classes.

use super::trainer::in_order;
use crate::data::{DataSet, Sequence};
use crate::image::{Arithmetic, Compiled};
use crate::model::{ModelFile, Rejection, Spec};
use crate::run::Banked;
use crate::sample::sample;
use anyhow::Result;
use rayon::prelude::*;
use std::ops::ControlFlow;
use uhmm::Random;

/// At most so many sequences are tried, and so many rows of each.
const SEQUENCES: usize = 400;
const ROWS: usize = 10_000;
/// A real sequence may score at least this many nats a row less than any in training did.
const LEAST_SLACK: f32 = 2.0;
/// Likewise for its lead.
const LEAST_LEAD_SLACK: f32 = 0.25;

/// So many sequences are drawn from each class that a log lacks.
const DRAWN: u64 = 20;

/// Sequences, each with its values row after row.
type Sequences = Vec<Vec<f32>>;

/// What each sequence reaches for each row, by its best class. It is nothing if no class can explain it.
fn measure(file: &ModelFile, sequences: &Sequences) -> Result<Vec<Option<Rejection>>> {
    let compiled = Compiled::all(&file.models, Arithmetic::Floats)?;
    let run = compiled.runner()?;
    in_order(sequences.par_iter().map(|values| {
        let Banked { log_likelihoods, filler, .. } = run.bank(values, Some(Default::default()))?;
        let best =
            log_likelihoods[..file.class_count()].iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let (lead, rows) = (best - filler.unwrap_or(0.0), (values.len() / compiled.width) as f32);
        Ok(lead.is_finite().then(|| Rejection { lead: lead / rows, score: best / rows }))
    }))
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

/// A log's real sequences, and each kind of impostor.
#[derive(Default)]
struct Examples {
    real: Sequences,
    background: Sequences,
    frozen: Sequences,
    reversed: Sequences,
    shuffled: Sequences,
}

impl Examples {
    fn new(data: &DataSet, classes: usize, random: &mut Random) -> Self {
        let (mut this, count) = (Self::default(), data.sequences.len());
        let mut draw = |len: usize| ((random.uniform() * len as f32) as usize).min(len - 1);
        for index in (0..count.min(SEQUENCES)).map(|index| index * count / count.min(SEQUENCES)) {
            let Sequence { class, rows, .. } = &data.sequences[index];
            let mut rows = Vec::from_iter(data.slice(rows).chunks(data.columns.len()).take(ROWS));
            if *class == Some(classes) {
                this.background.push(rows.concat());
                continue;
            }
            this.real.push(rows.concat());
            this.frozen.push(rows[draw(rows.len())].repeat(rows.len()));
            rows.reverse();
            this.reversed.push(rows.concat());
            (1..rows.len()).for_each(|row| rows.swap(row, draw(row + 1)));
            this.shuffled.push(rows.concat());
        }
        this
    }
}

/// Puts the lead half way between the real sequences and the nearest kind of impostor that they can
/// be told from. A tap is its own reverse.
pub fn choose(file: &ModelFile, data: &DataSet, random: &mut Random) -> Result<Option<Rejection>> {
    let Examples { real, background, frozen, reversed, shuffled } =
        Examples::new(data, file.class_count(), random);
    let real = measure(file, &real)?.into_iter().flatten();
    let (mut leads, mut scores): (Vec<_>, Vec<_>) = real.map(|own| (own.lead, own.score)).unzip();
    let (Some(low), Some(far), Some(score)) = (
        quantile(&mut leads, 0.05),
        below(&mut leads, LEAST_LEAD_SLACK),
        below(&mut scores, LEAST_SLACK),
    ) else {
        return Ok(None);
    };
    let mut lead = far;
    for kind in [background, frozen, reversed, shuffled] {
        let each =
            measure(file, &kind)?.into_iter().map(|own| own.map_or(f32::MIN, |own| own.lead));
        let high =
            quantile(&mut Vec::from_iter(each), 0.95).filter(|&high| high < low - LEAST_LEAD_SLACK);
        lead = high.map_or(lead, |high| high.midpoint(low).max(lead));
    }
    Ok(Some(Rejection { lead, score }))
}

/// Sequences such as a model learnt from, unless it is not left to right: then they have `rows`.
fn drawn(spec: &Spec, rows: usize) -> Result<Sequences> {
    let (last, is_ordered) = (spec.states.len() - 1, spec.is_left_right());
    let one = |seed| {
        let (mut values, mut steps, mut len) =
            (Vec::new(), 0, if is_ordered { ROWS } else { rows });
        sample(spec, seed, |row| {
            values.extend(row.values);
            steps += 1;
            // The last state lasts as long as each of the others did.
            if is_ordered && row.state == last {
                len = len.min(steps + steps / last);
            }
            Ok(if steps < len { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok(values)
    };
    (0..DRAWN).map(one).collect()
}

/// The thresholds of a bank that has had only some of its classes `trained`. They suit those, and come down by what
/// the others have lost to the filler's new states. Sequences that their models draw stand in for the others'.
pub fn update(
    file: &ModelFile,
    earlier: &ModelFile,
    data: &DataSet,
    trained: &[usize],
    random: &mut Random,
) -> Result<Option<Rejection>> {
    let Some(mut least) = earlier.rejection else { return Ok(None) };
    let (rows, mut loss) = ((data.rows() / data.sequences.len()).min(ROWS), 0_f32);
    for class in (0..file.class_count()).filter(|class| !trained.contains(class)) {
        let sequences = drawn(&earlier.models[class], rows)?;
        let pairs = measure(earlier, &sequences)?.into_iter().zip(measure(file, &sequences)?);
        let mut losses =
            Vec::from_iter(pairs.filter_map(|(before, after)| Some(before?.lead - after?.lead)));
        loss = loss.max(quantile(&mut losses, 0.75).unwrap_or(0.0));
    }
    least.lead -= loss;
    let own = choose(file, data, random)?.unwrap_or(least);
    Ok(Some(Rejection { lead: least.lead.min(own.lead), score: least.score.min(own.score) }))
}
