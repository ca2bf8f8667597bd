//! A short input, and the answers that a device must give for it.

use super::streams::Streams;
use crate::compiled::{Compiled, Encoder, Fixed, Observations, integers, units};
use crate::model_file::ModelFile;
use crate::sample::Sampler;
use anyhow::Result;
use bumpalo::Bump;
use uhmm::raw::{self, Emission, Score, Scores};

/// The input has this many steps, or up to the second number if the first model needs them to end.
const STEPS: [usize; 2] = [12, 1024];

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

impl KnownAnswer {
    /// The input comes from the first model, so that it has a path there.
    pub fn new(
        file: &ModelFile,
        (models, fixed): (&[Compiled], &[Fixed]),
        streams: &Streams,
    ) -> Result<Self> {
        let mut sampler = Sampler::new(&file.models[0], models[0], 0);
        let can_end = |input: &[Vec<f32>]| {
            let observations = models[0].encode(input.iter().map(|row| Some(&row[..])));
            models[0].model.chain.end().is_empty()
                || observations.is_ok_and(|some| models[0].viterbi(&some).is_ok())
        };
        let mut input = Vec::new();
        while input.len() < STEPS[0] || (input.len() < STEPS[1] && !can_end(&input)) {
            input.push(sampler.draw()?.1);
        }
        Ok(match fixed.is_empty() || streams.takes_symbols() {
            true => Self::Calls(Calls::new(input, models, fixed)?),
            false => Self::Streams(Pushes::new(input, file, fixed, streams)?),
        })
    }
}

impl Pushes {
    fn new(
        mut rows: Vec<Vec<f32>>,
        file: &ModelFile,
        fixed: &[Fixed],
        streams: &Streams,
    ) -> Result<Self> {
        let (units, arena) = (units(file.emission()), Bump::new());
        let mut input = Vec::new();
        for row in &mut rows {
            let outputs =
                streams.outputs.map(|kind| Vec::from_iter(row.iter().map(|&own| kind.output(own))));
            input.push(integers(Some(outputs.as_ref().unwrap_or(row)), &units));
            if let Some((kind, outputs)) = streams.outputs.zip(outputs) {
                *row = outputs.into_iter().filter_map(|own| kind.probability(own)).collect();
            }
        }
        let (rows, mut filter) = (rows.iter().map(|row| Some(&row[..])), fixed[0].filter(&arena));
        let score = |own: &Fixed| {
            raw::fixed_log_likelihood(
                (own.model.logs, own.encoder),
                rows.clone(),
                &mut vec![0; 5 * own.model.logs.states()],
            )
        };
        let answers = match file.is_bank() {
            true => vec![
                i32::nats(
                    fixed
                        .iter()
                        .map(score)
                        .try_fold(i64::MIN, |best, own| own.map(|own| best.max(own)))?,
                )
                .to_bits()
                .into(),
            ],
            false => rows
                .clone()
                .map(|row| filter.push(row, false).map(|()| filter.fixed_surprise()))
                .collect::<Result<_, _>>()?,
        };
        Ok(Self { input, answers })
    }
}

impl Calls {
    fn new(mut input: Vec<Vec<f32>>, models: &[Compiled], fixed: &[Fixed]) -> Result<Self> {
        // The general calls take both outputs of two.
        if let (Encoder::Classifier(_), 2, 1) =
            (models[0].encoder, models[0].states(), input[0].len())
        {
            input.iter_mut().for_each(|row| row.insert(0, 1.0 - row[0]));
        }
        let steps = input.len();
        let (mut log_likelihoods, mut path) = (Vec::new(), vec![0; steps]);
        for (index, compiled) in models.iter().enumerate() {
            let rows = input.iter().map(|row| Some(&row[..]));
            let observations = compiled.encode(rows).map_err(|(_, error)| error)?;
            let (states, model) = (compiled.states(), compiled.model);
            let (mut pointers, mut own) = (vec![0; steps * states], vec![0; steps]);
            let (answer, decoded) = match (fixed.get(index), observations, compiled.encoder) {
                (Some(fixed), Observations::Symbols(symbols), _) => {
                    let (model, inputs) =
                        ((fixed.model.logs, fixed.model.symbols), symbols.iter().copied());
                    let work = &mut vec![0; 4 * states][..];
                    let answer = raw::fixed_log_likelihood(model, inputs.clone(), work)?;
                    (answer, raw::viterbi(model, inputs, (work, &mut pointers), &mut own).map(drop))
                }
                // The self-test goes by way of the outputs' logarithms, as the general calls do.
                (_, _, Encoder::Classifier(classifier)) => {
                    let mut scores = vec![vec![0.0; states]; steps];
                    for (outputs, row) in input.iter().zip(&mut scores) {
                        classifier.logs(classifier.admit(Some(outputs))?, row);
                    }
                    let (emission, inputs) =
                        (Scores::<0>::new(states), scores.iter().map(|row| &row[..]));
                    let work = &mut vec![0.0; 4 * states][..];
                    let answer =
                        raw::log_likelihood((model.chain, emission), inputs.clone(), work)?;
                    let decoded = raw::viterbi(
                        (model.logs, emission),
                        inputs,
                        (work, &mut pointers),
                        &mut own,
                    );
                    (answer.to_bits().into(), decoded.map(drop))
                }
                (_, observations, _) => {
                    let answer = compiled.log_likelihood(&observations)?;
                    (
                        answer.to_bits().into(),
                        compiled.viterbi(&observations).map(|best| own = best),
                    )
                }
            };
            log_likelihoods.push(answer);
            if index == 0 {
                path = decoded.map(|()| own)?;
            }
        }
        Ok(Self { input, log_likelihoods, path })
    }
}
