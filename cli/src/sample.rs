//! `uhmm sample`.

use crate::compiled::float_image;
use crate::input::same_name;
use crate::model_file::{Emission, ModelFile, Spec};
use crate::output::{Csv, Destination};
use anyhow::Result;
use bumpalo::Bump;
use std::{io::Write, path::PathBuf};
use uhmm::Random;
use uhmm::raw::{Chain, GaussianParameters, Image, Quantised, Symbols};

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
    image: Image<'a>,
    chain: Chain<'a>,
    symbols: Option<Symbols<'a>>,
    random: Random,
    state: Option<u8>,
}

/// One step of a drawn sequence.
pub struct Drawn {
    pub state: usize,
    /// A row, as the reader of a log gives it.
    pub values: Vec<f32>,
}

impl<'a> Sampler<'a> {
    pub fn new(spec: &'a Spec, seed: u64, arena: &'a Bump) -> Result<Self> {
        let image = float_image(std::slice::from_ref(spec), arena)?;
        let chain = image.chains().next().expect("an image has a model");
        let symbols = match spec.emission {
            Emission::Categorical { .. } => {
                image.models::<Symbols>()?.next().map(|own| own.emission())
            }
            Emission::Codebook { .. } => {
                image.models::<Quantised>()?.next().map(|own| own.emission().symbols())
            }
            _ => None,
        };
        Ok(Self { spec, image, chain, symbols, random: Random::new(seed), state: None })
    }

    pub fn draw(&mut self) -> Result<Drawn> {
        let state = self.chain.sample(self.state, &mut self.random)?;
        self.state = Some(state);
        let symbol = self.symbols.map_or(Ok(0), |own| own.sample(state, &mut self.random))?;
        let mut values = vec![0.0; self.spec.emission.columns().len()];
        match &self.spec.emission {
            Emission::Categorical { .. } => values.fill(symbol.into()),
            // As a part they would draw their one component, and a seed would give other rows than it has.
            Emission::Gaussian { means, variances, .. } => {
                let own = usize::from(state);
                let parameters =
                    GaussianParameters { means: &means[own], variances: &variances[own] };
                parameters.sample(0, &mut self.random, &mut values)?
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
            _ => self.image.sample(0, state, &mut self.random, &mut values)?,
        }
        Ok(Drawn { state: state.into(), values })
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
    let mut sampler = Sampler::new(spec, seed, &arena)?;
    let mut hidden = String::from("state");
    while columns.iter().any(|column| same_name(column, &hidden)) {
        hidden.insert_str(0, "hidden_");
    }
    let mut csv = Csv::new(out, [&hidden].into_iter().chain(columns), false)?;
    for _ in 0..steps {
        let Drawn { state, values } = sampler.draw()?;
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
