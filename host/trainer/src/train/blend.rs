//! Training on from a model that says what it rests on. Its estimates move only as far as the new log earns.
//!
//! One pass over the log gives new estimates, as in online EM (Neal and Hinton, 1998). Each state's then count in proportion
//! to their steps. More passes would let states without labels drift away from their meanings.

use super::lessons::Lessons;
use super::options::Options;
use crate::data::DataSet;
use crate::finding::Finding;
use crate::image::Compiled;
use crate::kinds::Component;
use crate::labels::Labels;
use crate::model::{ModelFile, Spec};
use crate::run::{Extractor, Record};
use crate::text::count;
use anyhow::Result;
use uhmm::raw::Learner;

/// A log is *short* if it has less than this share of the steps that a model rests on.
const SHORT: f32 = 0.5;
/// A labelled log is of another sensor if it has so many numbers for each parameter, and a blend costs it so many nats a step.
const AMPLE: usize = 10;
const UNLIKE: f64 = 0.5;
/// What a step with no label and no class counts as, since its state is only the model's guess (Nigam and others, 2000).
const UNLABELLED: f32 = 0.25;

impl Options {
    /// Whether training blends with a given model.
    pub(super) fn blends(&self, given: &Spec) -> bool {
        !given.rests_on.is_empty() && self.training.pseudocounts.emission > 0.0
    }
}

fn is_short(steps: f32, rests_on: f32) -> bool {
    steps < SHORT * rests_on
}

/// Whether each step has a label or a class.
fn are_labelled(lessons: &Lessons) -> bool {
    lessons.has_labels() || !lessons.data.classes.names.is_empty()
}

/// The steps in each state of one class's model: by their labels, or else by its best paths.
fn steps(lessons: &Lessons, spec: &Spec, class: usize) -> Result<Vec<f32>> {
    let mut steps = vec![0_u64; spec.states.len()];
    let mut count = |state: u8| steps[usize::from(state)] += 1;
    if lessons.has_labels() {
        for sequence in lessons.sequences_of(class) {
            lessons.known[sequence.rows.clone()].iter().flatten().copied().for_each(&mut count);
        }
    } else {
        let compiled = Compiled::one(&spec.bare())?;
        let run = compiled.runner()?;
        for sequence in lessons.sequences_of(class) {
            let path = run.viterbi(lessons.data.slice(&sequence.rows)).unwrap_or_default().found;
            path.into_iter().for_each(&mut count);
        }
    }
    let weight = if are_labelled(lessons) { 1.0 } else { UNLABELLED };
    Ok(steps.into_iter().map(|own| weight * own as f32).collect())
}

/// Takes each state's entries of a `new` table that share of the way from the `old`.
fn mix<'a>(new: impl IntoIterator<Item = &'a mut f32>, old: &[f32], shares: &[f32]) {
    for (place, (new, before)) in new.into_iter().zip(old).enumerate() {
        *new = before + shares[place * shares.len() / old.len()] * (*new - before);
    }
}

/// Blends what has been learnt from so many `steps` of each state with the model that it started from. With labels or
/// classes, the old means count only as their [priors](Spec::priors), and less if they are far from the new.
fn blend(new: &mut Spec, old: &Spec, steps: &[f32], are_labelled: bool) {
    let share = |steps: f32, before: f32| if steps > 0.0 { steps / (steps + before) } else { 0.0 };
    let shares =
        Vec::from_iter(steps.iter().zip(&old.rests_on).map(|(&own, &before)| share(own, before)));
    let (priors, labels) = (new.priors(), new.label_numbers());
    // For a mean that has moved by z standard deviations.
    let of_mean = |state: usize, z_squared: f32| match are_labelled {
        true => shares[state].max(share(steps[state], priors[labels[state]] / (1.0 + z_squared))),
        false => shares[state],
    };
    let whole = [share(steps.iter().sum(), old.rests_on.iter().sum())];
    mix(&mut new.start, &old.start, &whole);
    mix(&mut new.end, &old.end, &whole);
    mix(new.transition.iter_mut().flatten(), &old.transition.concat(), &shares);
    for ((part, _), (before, _)) in new.emission.parts_mut().zip(old.emission.clone().parts_mut()) {
        let mut means = Vec::from_iter(part.means_mut().into_iter().map(|own| *own));
        let (each, width) = (means.len() / steps.len(), part.columns().len());
        for (place, new) in means.iter_mut().enumerate() {
            let Component { mean, variance, .. } =
                before.components(place / each, place % width)[place % each / width];
            *new = mean + of_mean(place / each, (*new - mean).powi(2) / variance) * (*new - mean);
        }
        for (table, before) in part.tables_mut().into_iter().zip(before.tables()) {
            mix(table, &before, &shares);
        }
        part.means_mut().into_iter().zip(means).for_each(|(own, mean)| *own = mean);
    }
}

/// Whether a log of so many `steps` is from another sensor: it has labels, is ample, and fits the `blended` model far
/// worse than the one that was `learnt` from it alone.
fn contradicts(
    lessons: &Lessons,
    class: usize,
    learnt: &Spec,
    blended: &Spec,
    steps: f32,
) -> Result<bool> {
    if !are_labelled(lessons) || !learnt.is_settled_by(steps as usize / AMPLE) {
        return Ok(false);
    }
    let log_likelihood = |spec: &Spec| -> Result<f64> {
        Ok(lessons.log_likelihoods(spec, class)?.into_iter().flatten().sum())
    };
    Ok(log_likelihood(learnt)? - log_likelihood(blended)? > UNLIKE * f64::from(steps))
}

/// What the models that have learnt rest on.
pub struct Blended {
    /// For each of them.
    pub rests_on: Vec<Vec<f32>>,
    /// Whether all were blended, with a short log. Their thresholds then rest on more than it.
    pub is_short: bool,
}

/// Blends the model of each `trained` class with that of `start`, where that is called for.
pub fn blend_all(
    lessons: &Lessons,
    options: &Options,
    start: &ModelFile,
    file: &mut ModelFile,
    trained: &[usize],
    findings: &mut Vec<Finding>,
) -> Result<Blended> {
    let (mut new_steps, mut old_steps) = (0.0, 0.0);
    let (mut rests_on, mut all_blended) = (Vec::new(), true);
    for &class in trained {
        let (spec, given) = (&mut file.models[class], &start.models[class]);
        let mut by_state = steps(lessons, spec, class)?;
        let total: f32 = by_state.iter().sum();
        if options.blends(given) {
            let mut blended = spec.clone();
            blend(&mut blended, given, &by_state, are_labelled(lessons));
            if contradicts(lessons, class, spec, &blended, total)? {
                let which = start.classes.get(class).map(|name| format!(" for {name:?}"));
                findings.push(Finding::general(format_args!(
                    "This log differs so much from the model of --from that the old estimates were replaced{}, not blended.",
                    which.unwrap_or_default()
                )));
                all_blended = false;
            } else {
                *spec = blended;
                new_steps += total;
                old_steps += given.rests_on.iter().sum::<f32>();
                by_state.iter_mut().zip(&given.rests_on).for_each(|(own, before)| *own += before);
            }
        } else {
            all_blended = false;
        }
        rests_on.push(by_state);
    }
    Ok(Blended { rests_on, is_short: all_blended && is_short(new_steps, old_steps) })
}

/// Moves only a model's means, as a device's learner does, if a labelled log is short. Any other log is left to training,
/// and so is one that has unknown labels, or that is mostly beyond the model's ranges.
pub fn personalise(
    given: &ModelFile,
    data: &DataSet,
    options: &Options,
    findings: &mut Vec<Finding>,
) -> Option<ModelFile> {
    let (spec, training) = (&given.models[0], &options.training);
    let labelled = data.row_labels.iter().flatten().count() / spec.stride();
    let asks_for_more = options.validate.is_some() || options.false_alarms.is_some();
    let may_move = !given.is_bank() && options.blends(spec) && !training.frozen.emission;
    if asks_for_more || !may_move || !is_short(labelled as f32, spec.rests_on.iter().sum()) {
        return None;
    }
    let names = Labels::new(&spec.label_names());
    let numbers: Vec<_> =
        data.labels.names.iter().map(|own| names.find(own)).collect::<Option<_>>()?;
    let record = spec.learner()?;
    let learner = Learner::read(&mut Some(&record[..]))?;
    let front_end =
        spec.front_end.as_ref().map(|own| own.record::<f32>(&spec.plausible)).transpose().ok()?;
    let mut extractor =
        Extractor::new(front_end.as_ref().map(|words| Record { words, units: &[] }));
    let mut words = vec![0; learner.words()];
    for sequence in &data.sequences {
        for row in sequence.rows.clone() {
            let label = data.label(row);
            if row == sequence.rows.start || spec.stride() > 1 && label != data.label(row - 1) {
                extractor.reset();
            }
            if let Some((features, label)) = extractor.push(data.slice(&(row..row + 1))).zip(label)
            {
                learner.push(&mut words, features, numbers[label])?;
            }
        }
    }
    let (learnt, mut file) = (learner.learnt(&words)?, given.clone());
    let steps = learnt.steps.iter().sum::<u32>() as usize;
    let is_mostly_wild = 2 * steps <= labelled;
    if is_mostly_wild {
        return None;
    }
    let means = file.models[0].emission.parts_mut().next()?.0.means_mut();
    let (each, width) = (means.len() / spec.states.len(), learner.ranges.len());
    for (place, mean) in means.into_iter().enumerate() {
        *mean += learner.shift(learnt, place / each)?[place % width];
    }
    findings.push(Finding::general(format_args!(
        "Updated only the means, from {}. The rest is unchanged, because the model was trained on far more data.",
        count(steps, "labelled step")
    )));
    Some(file)
}
