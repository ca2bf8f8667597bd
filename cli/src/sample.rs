//! `uhmm sample`.

use crate::compiled::Compiled;
use crate::input::same_name;
use crate::model_file::{Emission, ModelFile, Spec};
use crate::output::{Csv, Destination};
use anyhow::Result;
use bumpalo::Bump;
use std::{io::Write, path::PathBuf};
use uhmm::{Random, parts::Part};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    #[command(flatten)]
    destination: Destination,
    /// How many rows
    #[arg(long, value_name = "T")]
    steps: u64,
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// The model of a bank to draw from
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
}

/// Draws rows from a model.
pub struct Sampler<'a> {
    spec: &'a Spec,
    compiled: Compiled<'a>,
    random: Random,
    state: Option<u8>,
}

impl<'a> Sampler<'a> {
    pub fn new(spec: &'a Spec, compiled: Compiled<'a>, seed: u64) -> Self {
        Self { spec, compiled, random: Random::new(seed), state: None }
    }

    /// The next state, and a row of values as the reader of a log gives them.
    pub fn draw(&mut self) -> Result<(usize, Vec<f32>)> {
        let (state, symbol) = self.compiled.model.sample(self.state, &mut self.random)?;
        self.state = Some(state);
        let mut values = vec![f32::from(symbol); self.spec.emission.columns().len()];
        match &self.spec.emission {
            Emission::Gaussian { means, variances, .. } => {
                let parameters = [means, variances].map(|rows| &rows[usize::from(state)][..]);
                uhmm::raw::sample_gaussian(parameters, 0, &mut self.random, &mut values)?
            }
            Emission::Codebook { centres, .. } => values.clone_from(&centres[usize::from(symbol)]),
            // The model does not say how a classifier errs. This one leans to the truth, and flickers.
            Emission::Classifier { priors, outputs, .. } => {
                let lean = |(class, prior): (usize, &f32)| {
                    prior
                        * (0.01 + self.random.uniform())
                        * if class == usize::from(state) { 3.0 } else { 1.0 }
                };
                let all = Vec::from_iter(priors.iter().enumerate().map(lean));
                let sum: f32 = all.iter().sum();
                for (value, own) in values.iter_mut().rev().zip(all.iter().rev()) {
                    *value = outputs
                        .and_then(|kind| kind.probability(kind.output(own / sum)))
                        .unwrap_or(own / sum);
                }
            }
            _ => {
                let mut rest = &mut values[..];
                for part in self.compiled.parts {
                    let own = rest
                        .split_off_mut(..part.view().sizes().features.into())
                        .expect("the parts share the columns");
                    part.sample(state, &mut self.random, own)?;
                }
            }
        }
        Ok((state.into(), values))
    }
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let file = ModelFile::read(&arguments.model)?;
    let spec = file.one(arguments.class.as_deref())?;
    let fill = |out: &mut dyn Write| sample(spec, arguments.steps, arguments.seed, out);
    arguments.destination.write(&[&arguments.model], out, fill)
}

/// Writes a log with the true states in its first column.
pub fn sample(spec: &Spec, steps: u64, seed: u64, out: &mut dyn Write) -> Result<()> {
    let (arena, columns) = (Bump::new(), spec.emission.columns());
    let mut sampler = Sampler::new(spec, Compiled::new(spec, &arena)?, seed);
    let mut hidden = String::from("state");
    while columns.iter().any(|column| same_name(column, &hidden)) {
        hidden.insert_str(0, "hidden_");
    }
    let mut csv = Csv::new(out, [&hidden].into_iter().chain(columns), false)?;
    for _ in 0..steps {
        let (state, values) = sampler.draw()?;
        csv.text(&spec.states[state])?;
        for ((part, _), value) in spec.emission.by_column().zip(values) {
            match part {
                Emission::Categorical { symbols, .. } => csv.text(&symbols[value as usize])?,
                Emission::Poisson { .. } => csv.text(&value.to_string())?,
                Emission::Classifier { outputs: Some(kind), .. } => {
                    csv.text(&kind.output(value).to_string())?
                }
                _ => csv.number(value)?,
            }
        }
        csv.end_row()?;
    }
    Ok(csv.finish()?)
}
