//! A short input, and the answers that a device must give for it.

use super::Export;
use crate::image::{Arithmetic, Compiled};
use crate::kinds::Part;
use crate::model::{FrontEnd, Spec};
use crate::run::{Run, to_whole};
use crate::sample::sample;
use anyhow::Result;
use std::ops::ControlFlow;
use uhmm::Random;
use uhmm::raw::{self, ClassifierView, Emission, Image, Quantiser, Scores, Work, sizes};

/// The input has this many steps, unless the first model needs more to reach its end.
const FEWEST_STEPS: usize = 12;
const FEWEST_BLOCKS: usize = 2;
const MOST_STEPS: usize = 1024;

pub enum KnownAnswer {
    Calls(Calls),
    /// Integer readings and outputs have no general calls, nor has a model that is not plain.
    Streams(Pushes),
}

pub struct Pushes {
    /// Literals in either language, but for C's suffix.
    pub input: Vec<Vec<String>>,
    /// The filter's surprise at each step. For a bank, the bits of its pick's log-likelihood.
    pub answers: Vec<i64>,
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
        let (input, run) = (draw(&specs[0])?, export.compiled.runner()?);
        if !export.file.is_plain() || !export.image.floats && !export.takes_symbols() {
            return Pushes::new(input, export, &*run).map(Self::Streams);
        }
        let observed = match export.file.emission().only() {
            Some(Part::Classifier(_)) => return Calls::of_outputs(input, specs).map(Self::Calls),
            // In fixed point too, the general calls find a codebook's symbols in f32.
            Some(Part::Codebook(codebook)) if !export.image.floats => {
                codebook.with_view(|view| {
                    input.iter().map(|row| Ok(view.nearest(row)?.symbol.into())).collect()
                })?
            }
            _ => input.concat(),
        };
        let each =
            (0..specs.len()).map(|model| run.log_likelihood(model, &observed).map(|own| own.exact));
        let (log_likelihoods, path) = (each.collect::<Result<_, _>>()?, run.viterbi(&observed)?);
        Ok(Self::Calls(Calls { input, log_likelihoods, path }))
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

impl Pushes {
    fn new(mut drawn: Vec<Vec<f32>>, export: &Export, run: &dyn Run) -> Result<Self> {
        let (units, mut input) = (export.file.reads().units(), vec![Vec::new(); drawn.len()]);
        for (row, whole) in drawn.iter_mut().zip(&mut input) {
            if let Some(kind) = export.observation.outputs {
                let outputs = Vec::from_iter(row.iter().map(|&own| kind.output(own)));
                to_whole(&outputs, &units, whole);
                *row = outputs.into_iter().filter_map(|own| kind.probability(own)).collect();
            } else {
                to_whole(row, &units, whole);
            }
        }
        let input = match export.image.floats && !export.takes_symbols() {
            true => {
                drawn.iter().map(|row| row.iter().map(|own| format!("{own:?}")).collect()).collect()
            }
            false => input.iter().map(|row| row.iter().map(i32::to_string).collect()).collect(),
        };
        let answers = if export.file.is_bank() {
            let each = run.bank(&drawn.concat(), None)?.log_likelihoods;
            vec![each.into_iter().fold(f32::NEG_INFINITY, f32::max).to_bits().into()]
        } else {
            let mut filter = run.filter();
            let surprise =
                |row: &Vec<f32>| filter.push(row, false).map(|()| filter.exact_surprise());
            drawn.iter().map(surprise).collect::<Result<_, _>>()?
        };
        Ok(Self { input, answers })
    }
}

impl Calls {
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
