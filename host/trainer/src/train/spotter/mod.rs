//! What makes a bank with a background a spotter: its lengths, its switch, its wait and its price.
//!
//! They are chosen on held-out data, with the width of its Gaussians. Models that learnt from the first half of each
//! class's examples are tried on the second half, and the other way round.

mod price;
mod trial;
mod update;

pub use update::update;

use super::held_out::{Fold, Merit, Split, WIDENINGS, hold_out, judge, widening};
use super::plan::lengths;
use super::trainer::{Trainer, in_order};
use crate::data::{DataSet, Sequence};
use crate::finding::Finding;
use crate::image::Arithmetic;
use crate::model::{MAX_FIXED_PRICE, ModelFile, Spec, Spotting};
use crate::text::count;
use anyhow::{Context, Result};
use price::{Priced, is_as_good};
use rayon::prelude::*;
use trial::{Stream, Trial};

/// An event may be from this share of its class's shortest example to this many times the longest.
const STRETCH: [f64; 2] = [0.6, 1.6];
/// A candidate may wait for so many eighths of the median example. The rest is chosen with the second.
const WAITS: [usize; 4] = [1, 2, 4, 8];
/// The filler's switches that are tried, in nats. A low one leaves little margin, and a high one is soon fooled.
const SWITCHES: [f32; 6] = [50.0, 20.0, 125.0, 320.0, 800.0, 8.0];
/// To wait for a whole example is worth so much F1.
const WAITING: f64 = 0.03;
/// A choice may accept this share of the impostors more than the strictest does.
const LENIENCE: f64 = 0.1;
/// The switch that shows whether a class has an order.
const ORDER: f32 = 20.0;
/// This share of each of the background's transitions is kept, and the rest goes to staying. Its step
/// follows only the leader, which would lose a chain that it has learnt to flit through noise.
const MOBILITY: f32 = 0.1;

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

/// For each class, whether its poses come in an order: whether it keeps most of its hits when they must score more
/// than one pose can. `find` tries the spotter with one switch for all.
fn have_order(file: &ModelFile, find: impl Fn(f32) -> Result<Trial>) -> Result<Vec<bool>> {
    let (free, tested) = (find(0.0)?, find(ORDER)?);
    let has_order = |class: usize| {
        file.models[class].is_left_right()
            && 5 * tested.hits(class, ORDER) >= 4 * free.hits(class, 0.0).max(1)
    };
    Ok((0..file.models.len() - 1).map(has_order).collect())
}

/// What is chosen besides the price.
#[derive(Clone, Copy)]
struct Choice {
    /// One of [`WIDENINGS`].
    widening: f32,
    switch: f32,
    /// One of [`WAITS`].
    wait: usize,
    arithmetic: Arithmetic,
}

/// A choice, and how it did.
struct Tried {
    choice: Choice,
    priced: Priced,
}

/// What tries choices on held-out data.
struct Bench<'a> {
    data: &'a DataSet,
    folds: Vec<Fold>,
    lengths: Vec<[u32; 2]>,
    /// For each class, whether the filler may rest in its states. If it could in a mere pose, that would never score.
    have_order: Vec<bool>,
    /// The rows of the median example, and the number of all.
    median: usize,
    truths: usize,
}

impl Bench<'_> {
    fn rules(&self, Choice { switch, wait, .. }: Choice, price: f32) -> Spotting {
        let wait = (self.median * wait).div_ceil(8) as u32;
        let switches = self.have_order.iter().map(|&own| if own { switch } else { 0.0 }).collect();
        Spotting { price, wait, lengths: self.lengths.clone(), switches, shares: Vec::new() }
    }

    fn trial(
        &self,
        choice: Choice,
        price: f32,
        stream: fn(&[Sequence], usize) -> Stream,
    ) -> Result<Trial> {
        let (rules, widening) = (self.rules(choice, price), widening(self.data, choice.widening));
        let adapt = |fold: &mut Fold| fold.models = adapted(&fold.models, &widening);
        let each = judge(&self.folds, choice.arithmetic, adapt, |run, sequences| {
            stream(sequences, self.lengths.len()).spot(run, &rules, self.data)
        })?;
        Ok(Trial::join(each))
    }

    /// The choices that do about as well as any on the real stream, in their order. There is at least one.
    fn good(&self, choices: &[Choice]) -> Result<Vec<Tried>> {
        let each = in_order(choices.par_iter().map(|&choice| {
            let find = |stream| self.trial(choice, price::LEAST, stream);
            // Half of a mere pose is that pose.
            let impostors =
                if choice.switch > 0.0 { find(Stream::impostors)? } else { Trial::default() };
            Ok(Tried { choice, priced: price::best(&find(Stream::real)?, &impostors) })
        }))?;
        let worth =
            |own: &Tried| own.priced.f1 - WAITING * (own.choice.wait - WAITS[0]) as f64 / 8.0;
        let best = each.iter().map(worth).fold(f64::MIN, f64::max);
        Ok(each.into_iter().filter(|own| is_as_good(worth(own), best, self.truths)).collect())
    }
}

/// The widths and the switches to try. The wider come first, as the likelier to suit another wearer.
fn choices(file: &ModelFile, has_order: bool) -> Vec<Choice> {
    // The last would leave a gesture little but its length to differ from the background by.
    let widenings = if file.emission().has_variances() { WIDENINGS.len() - 1 } else { 1 };
    let states = file.models[0].states.len() as f32;
    let switches = match has_order {
        true => Vec::from_iter(SWITCHES.into_iter().filter(|own| own * states <= MAX_FIXED_PRICE)),
        false => vec![0.0],
    };
    let each = WIDENINGS[..widenings].iter().rev().flat_map(|&widening| {
        switches.iter().map(move |&switch| Choice {
            widening,
            switch,
            wait: WAITS[1],
            arithmetic: Arithmetic::Floats,
        })
    });
    each.collect()
}

/// Chooses the rules for a trained `file`, whose last class is the background, and widens its
/// Gaussians. `blank` is what it started from.
pub fn choose(
    trainer: &Trainer,
    blank: &ModelFile,
    file: &mut ModelFile,
    findings: &mut Vec<Finding>,
) -> Result<Merit> {
    let data = trainer.lessons.data;
    let each = lengths(&data.sequences, file.classes.len() - 1);
    let mut all = each.concat();
    all.sort_unstable();
    let median = *all.get(all.len() / 2).context("the log has only background")?;
    let mut folds = hold_out(trainer, &blank.models, Split::Apart { folds: 2 })?;
    for Fold { models, has_learnt, .. } in &mut folds {
        for ((own, whole), &has_learnt) in models.iter_mut().zip(&file.models).zip(&*has_learnt) {
            let units = Vec::from_iter(whole.emission.units().into_iter().map(|unit| unit as f32));
            own.emission.set_scales(&whole.emission.valid(), &units);
            // A class with one example has nothing to hold out.
            if !has_learnt {
                own.clone_from(whole);
            }
        }
    }
    let lengths = each.iter().filter_map(|own| limits(own)).collect();
    let mut bench = Bench {
        data,
        folds,
        lengths,
        have_order: vec![true; each.len()],
        median,
        truths: all.len(),
    };
    let find = |switch| {
        bench.trial(
            Choice {
                widening: WIDENINGS[1],
                switch,
                wait: WAITS[1],
                arithmetic: Arithmetic::Floats,
            },
            price::LEAST,
            Stream::real,
        )
    };
    bench.have_order = have_order(file, find)?;
    let mut choices = choices(file, bench.have_order.contains(&true));
    if trainer.options.training.frozen.emission {
        choices.retain(|own| own.widening == 0.0);
    }
    // The widest of the good ones that are seldom fooled, then its strictest switch, and then the quickest wait.
    let mut good = bench.good(&choices)?;
    let least = good.iter().map(|own| own.priced.fooled).fold(f64::MAX, f64::min);
    good.retain(|own| own.priced.fooled <= least + LENIENCE);
    let widest = good.iter().filter(|own| own.choice.widening == good[0].choice.widening);
    let choice = widest
        .min_by(|a, b| a.priced.fooled.total_cmp(&b.priced.fooled))
        .unwrap_or(&good[0])
        .choice;
    let Tried { choice, priced: Priced { price, .. } } =
        bench.good(&WAITS.map(|wait| Choice { wait, ..choice }))?.remove(0);
    // Fixed point, if the models have such a form, scores a reading that is very far from the background less.
    let fixed = bench
        .good(&[Choice { arithmetic: Arithmetic::Fixed, ..choice }])
        .ok()
        .map(|mut own| own.remove(0).priced);
    let price =
        fixed.filter(|own| own.f1 > 0.5 && own.price < price / 1.3).map_or(price, |own| own.price);
    let (trial, spotting) = (bench.trial(choice, price, Stream::real)?, bench.rules(choice, price));

    let wider = match choice.widening {
        0.0 => String::new(),
        share => format!(
            " Every state's variances were widened by {share} × the column's overall variance."
        ),
    };
    let mut said = vec![format!(
        "An event is reported once it scores over {price} nats (its --price) and has stayed the best match for {}.{wider} In 2-fold cross-validation that gave F1 {:.3}, over {}.",
        count((spotting.wait * trainer.options.block.unwrap_or(1)) as usize, "row"),
        trial.tally(price).f1(),
        count(trial.truths, "event")
    )];
    for (class, (name, examples)) in file.classes.iter().zip(each.iter().map(Vec::len)).enumerate()
    {
        let hits = trial.hits(class, 0.0);
        if examples == 1 {
            said.push(format!("{name}: has one example, so none could be held out. Record more, each with a file or a run of labels of its own"));
        } else if 2 * hits < examples {
            said.push(format!("{name}: only {hits} of {examples} held-out examples were found. Record more, or check their labels"));
        }
    }
    let added = widening(data, choice.widening);
    file.models = adapted(&file.models, &added);
    file.spotter = Some(spotting);
    if !trainer.options.training.frozen.emission {
        file.widening = added;
    }
    findings.extend(said.into_iter().map(Finding::general));
    Ok(Merit { score: trial.tally(price).f1(), examples: trial.truths })
}
