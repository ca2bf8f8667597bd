//! A short input, and the answers that a device must give for it.

use crate::compiled::{Compiled, Encoder, Observations};
use crate::model_file::ModelFile;
use crate::sample::Sampler;
use anyhow::Result;
use uhmm::raw::{self, Emission, FixedModel, Scores};

/// The input has this many steps, or up to the second number if the first model needs them to end.
const STEPS: [usize; 2] = [12, 1024];

pub struct KnownAnswer {
    /// A row for each step: a reading, or a symbol's number.
    pub input: Vec<Vec<f32>>,
    /// Each model's log-likelihood: in fixed point, or else its bits.
    pub log_likelihoods: Vec<i64>,
    /// The first model's best path.
    pub path: Vec<u8>,
}

impl KnownAnswer {
    /// The input comes from the first model, so that it has a path there.
    pub fn new(file: &ModelFile, models: &[Compiled], fixed: &[FixedModel]) -> Result<Self> {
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
        let steps = input.len();
        let (mut log_likelihoods, mut path) = (Vec::new(), vec![0; steps]);
        for (index, compiled) in models.iter().enumerate() {
            let rows = input.iter().map(|row| Some(&row[..]));
            let observations = compiled.encode(rows).map_err(|(_, error)| error)?;
            let (states, model) = (compiled.states(), compiled.model);
            let (mut pointers, mut own) = (vec![0; steps * states], vec![0; steps]);
            let (answer, decoded) = match (fixed.get(index), observations, compiled.encoder) {
                (Some(fixed), Observations::Symbols(symbols), _) => {
                    let (model, inputs) = ((fixed.logs, fixed.symbols), symbols.iter().copied());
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
