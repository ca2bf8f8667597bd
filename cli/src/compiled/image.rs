//! From a model file to its image.

use super::build::{Built, Learnt, build, codebook};
use super::{Number, units};
use crate::model_file::{Emission, ModelFile, Spec};
use anyhow::{Result, anyhow, bail, ensure};
use bumpalo::Bump;
use uhmm::Error;
use uhmm::fixed::MAX_FIXED_FEATURES;
use uhmm::raw::{
    Column, Contents, Entry, FixedCodebook, FixedColumns, Input, ModelView, PartRecords, Records,
    Settings, Thresholds, sizes, write_classifier,
};

/// The numbers that an image holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Floats,
    Fixed,
    /// Fixed point without the model's codebook, so that the streams take its symbols.
    FixedSymbols,
}

impl Arithmetic {
    pub fn of(fixed_point: bool) -> Self {
        if fixed_point { Self::Fixed } else { Self::Floats }
    }

    pub fn is_fixed(self) -> bool {
        self != Self::Floats
    }
}

/// What an image holds besides its models, in nats.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    settings: Settings<f32>,
    lengths: &'a [[u32; 2]],
}

impl Rules<'_> {
    /// For the command's own streams, which are each given theirs.
    pub fn none() -> Self {
        Self { settings: Settings { lag: 1, ..Settings::default() }, lengths: &[] }
    }

    fn write<S: Number>(&self, input: Input, models: &[Entry<S>], codebook: &[u32]) -> Vec<u32> {
        let Settings { lag, thresholds: Thresholds { lead, score, classes }, price, wait } =
            self.settings;
        let thresholds = Thresholds { lead: S::of(lead), score: S::of(score), classes };
        let settings = Settings { lag, thresholds, price: S::of(price), wait };
        let mut words = Vec::new();
        Contents { input, models, codebook, settings, lengths: self.lengths }.write(&mut words);
        words
    }
}

/// A bank's thresholds as the library takes them, if it has any.
pub fn thresholds(file: &ModelFile) -> Option<Thresholds<f32>> {
    let classes = (file.models.len() - usize::from(file.spotter.is_some())) as u32;
    file.rejection.map(|least| Thresholds { lead: least.lead, score: least.score, classes })
}

/// The image of a file, for a decoder with this `lag`.
pub fn image(file: &ModelFile, arithmetic: Arithmetic, lag: usize) -> Result<Vec<u32>> {
    let spotter = file.spotter.as_ref();
    let settings = Settings {
        lag: lag as u32,
        thresholds: thresholds(file).unwrap_or_default(),
        price: spotter.map_or(0.0, |own| own.price),
        wait: spotter.map_or(0, |own| own.wait),
    };
    let lengths = spotter.map_or(&[][..], |own| &own.lengths);
    write(&file.models, arithmetic, Rules { settings, lengths })
}

/// The image of models that read a log alike.
pub fn write(specs: &[Spec], arithmetic: Arithmetic, rules: Rules) -> Result<Vec<u32>> {
    let (arena, emission) = (Bump::new(), &specs[0].emission);
    let input = match emission {
        Emission::Codebook { .. } if arithmetic != Arithmetic::FixedSymbols => Input::Codebook,
        Emission::Codebook { .. } | Emission::Categorical { .. } => Input::Symbols,
        Emission::Classifier { .. } => Input::Classifier,
        _ => Input::Readings,
    };
    let mut record = Vec::new();
    if !arithmetic.is_fixed() {
        codebook(emission, &arena)?.inspect(|own| own.write(&mut record));
        let entry = |spec| float_entry(&with_like_covariances(spec, specs), &arena);
        let entries = specs.iter().map(entry).collect::<Result<Vec<_>, _>>()?;
        return Ok(rules.write(input, &entries, &record));
    }
    if matches!(input, Input::Codebook | Input::Readings) {
        check_fixed(emission)?;
    }
    if let Some(own) = codebook(emission, &arena)?.filter(|_| input == Input::Codebook) {
        record = fixed_record(emission, |units, table| FixedCodebook::write(&own, units, table))?;
    }
    let entries = specs.iter().map(|spec| fixed_entry(spec, input, &arena));
    Ok(rules.write(input, &entries.collect::<Result<Vec<_>>>()?, &record))
}

/// An image's models have the same kinds of part. So where another model's mixture has full covariance,
/// this one's variances become the diagonals of tables.
fn with_like_covariances(spec: &Spec, all: &[Spec]) -> Spec {
    let is_full = |part: &Emission| matches!(part, Emission::Mixture { variances, .. } if variances.is_empty());
    let table = |diagonal: &Vec<f32>| {
        let mut rows = vec![vec![0.0; diagonal.len()]; diagonal.len()];
        diagonal.iter().enumerate().for_each(|(k, &variance)| rows[k][k] = variance);
        rows
    };
    let mut spec = spec.clone();
    for (index, (part, _)) in spec.emission.parts_mut().enumerate() {
        if let Emission::Mixture { variances, covariances, .. } = part
            && all.iter().any(|other| is_full(&other.emission.parts()[index]))
        {
            covariances.extend(variances.drain(..).map(|state| state.iter().map(table).collect()));
        }
    }
    spec
}

fn float_entry<'a>(spec: &Spec, arena: &'a Bump) -> Result<Entry<'a>, Error> {
    let Built { model, learnt } = &*arena.alloc(build(spec, arena)?);
    let emission = match learnt {
        Learnt::Gaussians(own) => {
            let part = PartRecords { record: own.record(), parameters: own.mixture_parameters() };
            Records::Parts(arena.alloc([part]))
        }
        Learnt::Parts(parts) => Records::Parts(
            arena.alloc_slice_fill_iter(
                parts
                    .iter()
                    .map(|own| PartRecords { record: own.record(), parameters: own.parameters() }),
            ),
        ),
        Learnt::Nothing => symbols_or_classifier(&spec.emission, model.view(), arena)?,
    };
    Ok(Entry { chain: model.view().chain(), emission })
}

fn fixed_entry<'a>(spec: &Spec, input: Input, arena: &'a Bump) -> Result<Entry<'a, i32>> {
    let words = sizes::fixed_model_words(spec.states.len(), spec.emission.symbol_table().0);
    let model = build(spec, arena)?.model.view().to_fixed(arena.alloc_slice_fill_default(words))?;
    let emission = if input == Input::Readings {
        let record =
            fixed_record(&spec.emission, |units, table| write_columns(spec, units, table))?;
        Records::Other(arena.alloc_slice_copy(&record))
    } else {
        symbols_or_classifier(&spec.emission, model, arena)?
    };
    Ok(Entry { chain: model.chain(), emission })
}

fn symbols_or_classifier<'a, S: Number>(
    emission: &Emission,
    model: ModelView<'a, S>,
    arena: &'a Bump,
) -> Result<Records<'a, S>, Error> {
    let Emission::Classifier { columns, priors, floor, .. } = emission else {
        return Ok(Records::Symbols(model.emission()));
    };
    let record = arena.alloc_slice_fill_default(2 + priors.len());
    write_classifier::<S>(priors, *floor, columns.len(), record)?;
    Ok(Records::Other(record))
}

/// Refuses readings that have no fixed-point form.
fn check_fixed(emission: &Emission) -> Result<()> {
    let needs_floats =
        |part: &&Emission| matches!(part, Emission::Poisson { .. } | Emission::Mixture { .. });
    if let Some(part) = emission.parts().iter().find(needs_floats) {
        bail!(
            "{} emissions need floating point. For --fixed-point, train with symbols, plain Gaussians, a codebook or a classifier",
            part.kind()
        );
    }
    ensure!(
        emission.columns().len() <= MAX_FIXED_FEATURES,
        "a reading in fixed point has at most {MAX_FIXED_FEATURES} columns, and this model has {}",
        emission.columns().len()
    );
    Ok(())
}

/// The record that `write` gives for readings in whole units, or its fault in the terms of a model file.
fn fixed_record(
    emission: &Emission,
    write: impl FnOnce(&[f64], &mut Vec<i32>) -> Result<(), Error>,
) -> Result<Vec<u32>> {
    let (units, mut table) = (units(emission), Vec::new());
    write(&units, &mut table).map_err(|error| match error {
        Error::Parameter { row } => anyhow!(
            "in fixed point, column {:?} does not suit readings in whole units of {}. Train again to record its resolution, or set \"resolutions\" in the model file",
            emission.columns()[row],
            units[row]
        ),
        _ => anyhow!("these variances are too far from 1 for fixed point: rescale the columns, and train again"),
    })?;
    Ok(table.into_iter().map(|word| word as u32).collect())
}

/// One column's parameters, with one state after another.
struct ColumnTables {
    /// Empty unless it has symbols.
    shares: Vec<f32>,
    means: Vec<f32>,
    variances: Vec<f32>,
}

/// Writes the record for Gaussians and columns of symbols.
fn write_columns(spec: &Spec, units: &[f64], table: &mut Vec<i32>) -> Result<(), Error> {
    let states = spec.states.len();
    let tables = Vec::from_iter(spec.emission.by_column().map(|(part, place)| {
        let all = || (0..states).flat_map(|state| part.components(state, place));
        let shares = part.symbol_table().1.iter().flat_map(|row| {
            let sum: f32 = row.iter().sum();
            row.iter().map(move |probability| probability / sum)
        });
        ColumnTables {
            shares: shares.collect(),
            means: all().map(|own| own.mean).collect(),
            variances: all().map(|own| own.variance).collect(),
        }
    }));
    let columns =
        tables.iter().enumerate().map(|(column, ColumnTables { shares, means, variances })| {
            if shares.is_empty() {
                Column::Gaussian {
                    means,
                    variances,
                    range: spec.emission.valid(column),
                    unit: units[column],
                }
            } else {
                Column::Symbols(shares)
            }
        });
    FixedColumns::write(states, &Vec::from_iter(columns), table)
}
