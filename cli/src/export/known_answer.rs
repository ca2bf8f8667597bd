//! A short input, and the answers that a device must give for it.

use super::Export;
use crate::compiled::{Compiled, Observations, Row, float_image, integers, units};
use crate::model_file::Spec;
use crate::sample::Sampler;
use anyhow::Result;
use bumpalo::Bump;
use uhmm::Error;
use uhmm::raw::{self, ClassifierView, Emission, Inputs, Scores, Work, sizes};

/// The input has this many steps, unless the first model needs more to reach its end.
const FEWEST_STEPS: usize = 12;
const MOST_STEPS: usize = 1024;

pub enum KnownAnswer {
    Calls(Calls),
    /// Integer readings and outputs have no general calls.
    Streams(Pushes),
}

pub struct Pushes {
    pub input: Vec<Vec<i32>>,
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

fn rows(input: &[Vec<f32>]) -> impl Inputs<Row<'_>> {
    input.iter().map(|row| Some(&row[..]))
}

fn encode<'r>(
    models: &Compiled,
    input: &'r [Vec<f32>],
) -> Result<Observations<impl Inputs<Row<'r>> + use<'r>>, Error> {
    models.encode(rows(input)).map_err(|refused| refused.error)
}

impl KnownAnswer {
    /// The input comes from the first model, so that it has a path there.
    pub fn new(export: &Export) -> Result<Self> {
        let (specs, arena) = (&export.file.models, Bump::new());
        let first = Compiled::new(&specs[0], &arena)?;
        let can_end = |input: &[Vec<f32>]| {
            specs[0].end.is_empty()
                || encode(&first, input).is_ok_and(|own| first.viterbi(&own).is_ok())
        };
        let (mut sampler, mut input) = (Sampler::new(&specs[0], 0, &arena)?, Vec::new());
        while input.len() < FEWEST_STEPS || (input.len() < MOST_STEPS && !can_end(&input)) {
            input.push(sampler.draw()?.values);
        }
        let models = Compiled::all(specs, export.arithmetic, &arena)?;
        if !export.image.floats && !export.takes_symbols() {
            return Pushes::new(input, export, models).map(Self::Streams);
        } else if export.file.emission().is_classifier() {
            return Calls::of_outputs(input, specs).map(Self::Calls);
        }
        // In fixed point too, the general calls find a codebook's symbols in f32.
        let observed = match encode(&first, &input)? {
            Observations::Symbols(symbols) if !export.image.floats => {
                symbols.into_iter().map(|symbol| vec![symbol.into()]).collect()
            }
            _ => input.clone(),
        };
        let observations = encode(&models, &observed)?;
        let each = models.each().map(|model| model.exact_log_likelihood(&observations));
        let (log_likelihoods, path) =
            (each.collect::<Result<_, _>>()?, models.viterbi(&observations)?);
        Ok(Self::Calls(Calls { input, log_likelihoods, path }))
    }
}

impl Pushes {
    fn new(mut drawn: Vec<Vec<f32>>, export: &Export, models: Compiled) -> Result<Self> {
        let (units, mut input) = (units(export.file.emission()), Vec::new());
        for row in &mut drawn {
            if let Some(kind) = export.observation.outputs {
                let outputs = Vec::from_iter(row.iter().map(|&own| kind.output(own)));
                input.push(integers(Some(&outputs), &units));
                *row = outputs.into_iter().filter_map(|own| kind.probability(own)).collect();
            } else {
                input.push(integers(Some(row), &units));
            }
        }
        let answers = if export.file.is_bank() {
            let each = models.bank(rows(&drawn))?.log_likelihoods;
            vec![each.into_iter().fold(f32::NEG_INFINITY, f32::max).to_bits().into()]
        } else {
            let mut filter = models.filter();
            let surprise = |row| filter.push(row, false).map(|()| filter.exact_surprise());
            rows(&drawn).map(surprise).collect::<Result<_, _>>()?
        };
        Ok(Self { input, answers })
    }
}

impl Calls {
    /// The general calls take a classifier's outputs by way of their logarithms, so their sums round
    /// otherwise than the command's.
    fn of_outputs(mut input: Vec<Vec<f32>>, specs: &[Spec]) -> Result<Self> {
        let (arena, steps, states) = (Bump::new(), input.len(), specs[0].states.len());
        let (mut log_likelihoods, mut path) = (Vec::new(), vec![0; steps]);
        let work = &mut vec![0_u32; sizes::likelihood_words(states)];
        for model in float_image(specs, &arena)?.models::<ClassifierView>()? {
            let (classifier, model) = (model.emission(), model.with(Scores { states })?);
            let mut scores = vec![vec![0.0; states]; steps];
            for (outputs, row) in rows(&input).zip(&mut scores) {
                classifier.scores::<0>(classifier.admit(outputs)?, row);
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
