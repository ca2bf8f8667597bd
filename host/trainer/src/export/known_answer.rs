//! A short input, and the answers that a device must give for it.

use super::Export;
use crate::image::{Arithmetic, Compiled, q16};
use crate::kinds::Part;
use crate::model::{FrontEnd, Spec};
use crate::run::{Run, to_whole};
use crate::sample::sample;
use crate::watch::Watcher;
use anyhow::Result;
use std::ops::ControlFlow;
use uhmm::Random;
use uhmm::raw::{
    self, ClassifierView, Emission, Image, Job, Quantiser, Scores, Work, checksum, sizes,
};

/// The input has this many steps, unless the first model needs more to reach its end.
const FEWEST_STEPS: usize = 12;
const FEWEST_BLOCKS: usize = 2;
const MOST_STEPS: usize = 1024;

pub struct KnownAnswer {
    /// A row for each push: literals in either language, but for C's suffix.
    pub input: Vec<Vec<String>>,
    /// For each of the [jobs](Export::jobs), the checksum of its answers: see [`answers`].
    pub checksums: Vec<u32>,
    /// Integer readings and outputs have no general calls, nor has a model that is not plain.
    pub calls: Option<Calls>,
}

pub struct Calls {
    /// A row for each step: a reading, or a symbol's number.
    pub input: Vec<Vec<f32>>,
    /// Each model's log-likelihood: in fixed point, or else its bits.
    pub log_likelihoods: Vec<i64>,
    /// The first model's best path.
    pub path: Vec<u8>,
}

impl KnownAnswer {
    /// The input comes from the first model, so that it has a path there.
    pub fn new(export: &Export) -> Result<Self> {
        let specs = &export.file.models;
        let (drawn, run) = (draw(&specs[0])?, export.compiled.runner()?);
        let mut rows = drawn.clone();
        if let Some(Part::Codebook(codebook)) =
            export.file.emission().only().filter(|_| export.takes_symbols())
        {
            rows = codebook.with_view(|view| {
                drawn.iter().map(|row| Ok(vec![view.nearest(row)?.symbol.into()])).collect()
            })?;
        }
        let calls = match export.file.emission().only() {
            _ if !export.file.is_plain() || !export.image.floats && !export.takes_symbols() => None,
            Some(Part::Classifier(_)) => Some(Calls::of_outputs(drawn, specs)?),
            _ => Some(Calls::new(drawn, &rows.concat(), specs.len(), &*run)?),
        };
        let input = literals(&mut rows, export);
        let each =
            export.jobs().iter().map(|&job| Ok(checksum(0, &answers(job, &rows, export, &*run)?)));
        Ok(Self { input, checksums: each.collect::<Result<_>>()?, calls })
    }
}

/// Features cannot be turned back into readings, so these are spread over the middle of each range.
fn scatter(front_end: &FrontEnd, rows: usize) -> Vec<Vec<f32>> {
    let (ranges, mut random) = (front_end.reads.valid(), Random::new(0));
    let mut value = |&[least, greatest]: &[f32; 2]| {
        least + (greatest - least) * (0.45 + 0.1 * random.uniform())
    };
    (0..rows).map(|_| ranges.iter().map(&mut value).collect()).collect()
}

fn draw(spec: &Spec) -> Result<Vec<Vec<f32>>> {
    if let Some(front_end) = &spec.front_end {
        let steps =
            spec.fewest_rows().filter(|_| !spec.end.is_empty()).unwrap_or(0).max(FEWEST_BLOCKS);
        return Ok(scatter(front_end, FEWEST_STEPS.max(steps * spec.stride())));
    }
    let (compiled, mut input) = (Compiled::one(spec)?, Vec::new());
    let run = compiled.runner()?;
    sample(spec, 0, |drawn| {
        input.push(drawn.values.to_vec());
        let can_end = || spec.end.is_empty() || run.viterbi(&input.concat()).is_ok();
        let is_enough = input.len() >= MOST_STEPS || (input.len() >= FEWEST_STEPS && can_end());
        Ok(if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(input)
}

/// Rows as a push takes them. A classifier's outputs become those that the literals stand for.
fn literals(rows: &mut [Vec<f32>], export: &Export) -> Vec<Vec<String>> {
    let (units, mut whole) = (export.file.reads().units(), Vec::new());
    let literals = |row: &mut Vec<f32>| {
        if let Some(kind) = export.observation.outputs {
            let outputs = Vec::from_iter(row.iter().map(|&own| kind.output(own)));
            *row = outputs.iter().filter_map(|&own| kind.probability(own)).collect();
            outputs.iter().map(f32::to_string).collect()
        } else if export.takes_symbols() {
            vec![row[0].to_string()]
        } else if export.image.floats {
            row.iter().map(|own| format!("{own:?}")).collect()
        } else {
            to_whole(row, &units, &mut whole);
            whole.iter().map(i32::to_string).collect()
        }
    };
    rows.iter_mut().map(literals).collect()
}

/// The words that a stream's self-test sums: a filter's belief after each push, each state that a decoder's
/// pushes settle, each score of a monitor or an event, or the log-likelihood of a bank's pick.
fn answers(job: Job, rows: &[Vec<f32>], export: &Export, run: &dyn Run) -> Result<Vec<u32>> {
    let (file, mut words) = (export.file, Vec::new());
    match (job, &file.spotter) {
        (Job::Filter, _) => {
            let (mut filter, mut belief) = (run.filter(), vec![0.0; export.label_count()]);
            let word =
                |&own: &f32| if export.image.floats { own.to_bits() } else { q16(own) as u32 };
            for row in rows {
                filter.push(row, false)?;
                filter.belief(&mut belief)?;
                words.extend(belief.iter().map(word));
            }
        }
        (Job::Decoder, _) => {
            let (mut decoder, mut decided) = (run.decoder(export.lag), Vec::new());
            rows.iter().try_for_each(|row| decoder.push(row, &mut decided))?;
            let of_steps = decided.iter().step_by(file.models[0].stride());
            words.extend(of_steps.map(|own| u32::from(own.state)));
        }
        (Job::Monitor, _) => {
            let mut watcher = Watcher::new(&file.models[0], &export.compiled, run)?;
            for row in rows {
                words.push(watcher.push(row, false)?.score.to_bits());
            }
        }
        (Job::Spotter, Some(rules)) => {
            let (mut spotter, mut events) = (run.spotter(rules), Vec::new());
            for row in rows {
                events.extend(spotter.push(row)?);
            }
            words.extend(events.into_iter().chain(spotter.finish()).map(|own| own.score.to_bits()));
        }
        _ => {
            let each = run.bank(&rows.concat(), None)?.log_likelihoods;
            words.push(each.into_iter().fold(f32::NEG_INFINITY, f32::max).to_bits());
        }
    }
    Ok(words)
}

impl Calls {
    /// `observed` is that input as the image takes it.
    fn new(input: Vec<Vec<f32>>, observed: &[f32], models: usize, run: &dyn Run) -> Result<Self> {
        let each =
            (0..models).map(|model| run.log_likelihood(model, observed).map(|own| own.exact));
        Ok(Self {
            input,
            log_likelihoods: each.collect::<Result<_, _>>()?,
            path: run.viterbi(observed)?.found,
        })
    }

    /// The general calls take a classifier's outputs by way of their logarithms, so their sums round
    /// otherwise than the command's.
    fn of_outputs(mut input: Vec<Vec<f32>>, specs: &[Spec]) -> Result<Self> {
        let (steps, states) = (input.len(), specs[0].states.len());
        let compiled = Compiled::all(specs, Arithmetic::Floats)?;
        let (mut log_likelihoods, mut path) = (Vec::new(), vec![0; steps]);
        let work = &mut vec![0_u32; sizes::likelihood_words(states)];
        for model in Image::<f32>::check(&compiled.words)?.models::<ClassifierView>()? {
            let (classifier, model) = (model.emission(), model.with(Scores { states })?);
            let mut scores = vec![vec![0.0; states]; steps];
            for (outputs, row) in input.iter().zip(&mut scores) {
                classifier.scores::<0>(classifier.admit(Some(outputs))?, row);
            }
            let scores = scores.iter().map(Vec::as_slice);
            if log_likelihoods.is_empty() {
                let pointers = &mut vec![0; steps * states];
                raw::viterbi(&model, scores.clone(), Work::<0>::new(work), pointers, &mut path)?;
            }
            log_likelihoods
                .push(raw::log_likelihood(&model, scores, Work::<0>::new(work))?.to_bits().into());
        }
        // They take both outputs of two.
        if input[0].len() < states {
            input.iter_mut().for_each(|row| row.insert(0, 1.0 - row[0]));
        }
        Ok(Self { input, log_likelihoods, path })
    }
}
