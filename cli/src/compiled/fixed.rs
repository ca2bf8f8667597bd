//! A model in fixed point, as a device without an FPU runs it.

use super::encoder::symbol;
use super::{Compiled, Encoder, Row};
use crate::model_file::{Emission as Kind, Spec};
use anyhow::{Result, anyhow, bail, ensure};
use bumpalo::Bump;
use uhmm::fixed::{MAX_FIXED_FEATURES, MISSING_FEATURE, ONE};
use uhmm::raw::{
    Chain, Column, Emission, Evidence, FixedClassifier, FixedCodebook, FixedColumns, FixedModel,
    LogRow, Score, Shorts, Symbols, sizes,
};
use uhmm::{Error, MAX_STATES};

/// A number in either arithmetic.
pub trait Number: Score {
    /// The nearest to an f32.
    fn of(number: f32) -> Self;
    fn value(self) -> f32;
    fn in_fixed_point(log_prob: Self::LogProb) -> i64;
    /// Rounded as a conversion in C would.
    fn in_nats(log_prob: Self::LogProb) -> f32;
}

impl Number for f32 {
    fn of(number: f32) -> Self {
        number
    }

    fn value(self) -> f32 {
        self
    }

    fn in_fixed_point(log_prob: f32) -> i64 {
        (log_prob * ONE as f32) as i64
    }

    fn in_nats(log_prob: f32) -> f32 {
        log_prob
    }
}

impl Number for i32 {
    fn of(number: f32) -> Self {
        (number * ONE as f32).round() as Self
    }

    fn value(self) -> f32 {
        self as f32 / ONE as f32
    }

    fn in_fixed_point(log_prob: i64) -> i64 {
        log_prob
    }

    fn in_nats(log_prob: i64) -> f32 {
        log_prob as f32 / ONE as f32
    }
}

/// What 1 stands for in each column of an integer reading.
pub fn units(emission: &Kind) -> Vec<f64> {
    // By way of its digits, so that a thousandth is not 0.001000000047.
    let widened = |own: &f32| own.to_string().parse().expect("a float's digits are a number");
    emission
        .by_column()
        .map(|(part, place)| part.resolutions().get(place).map_or(1.0, widened))
        .collect()
}

/// A row as firmware would give it.
pub fn integers(row: Row, units: &[f64]) -> Vec<i32> {
    let whole = |(place, unit): (usize, &f64)| match row.map_or(f32::NAN, |row| row[place]) {
        value if value.is_nan() => MISSING_FEATURE,
        value => ((f64::from(value) / unit).round() as i32).max(-i32::MAX),
    };
    units.iter().enumerate().map(whole).collect()
}

/// Any kind of emission in fixed point, with the units of its readings.
#[derive(Clone, Copy)]
pub enum Integers<'a> {
    Symbols(Symbols<'a, 0, i32>),
    Columns(FixedColumns<'a>, &'a [f64]),
    Codebook(FixedCodebook<'a>, &'a [f64]),
    Classifier(FixedClassifier<'a, 0, f32>),
    /// The same, for the filter of a chain that mixes.
    Factors(FixedClassifier<'a, 0, f32, true>),
}

#[derive(Clone, Copy)]
pub struct Fixed<'a> {
    pub model: FixedModel<'a>,
    /// The chain as its filter has it, if it mixes.
    pub shorts: Option<Chain<'a, 0, Shorts>>,
    pub encoder: Integers<'a>,
    /// The encoder's table. Symbols have none besides the model's.
    pub table: &'a [i32],
}

/// Writes the table for Gaussians and columns of symbols.
fn write_columns(spec: &Spec, units: &[f64], table: &mut Vec<i32>) -> Result<(), Error> {
    let states = spec.states.len();
    let tables = Vec::from_iter(spec.emission.by_column().map(|(part, place)| {
        let all = || (0..states).flat_map(|state| part.components(state, place));
        let shares = part.symbol_table().1.iter().flat_map(|row| {
            let sum: f32 = row.iter().sum();
            row.iter().map(move |probability| probability / sum)
        });
        [
            shares.collect(),
            all().map(|own| own.mean).collect(),
            Vec::from_iter(all().map(|own| own.variance)),
        ]
    }));
    let columns = tables.iter().zip(units).enumerate().map(
        |(column, ([shares, means, variances], &unit))| match shares[..] {
            [] => Column::Gaussian { means, variances, range: spec.emission.valid(column), unit },
            _ => Column::Symbols(shares),
        },
    );
    FixedColumns::write(states, &Vec::from_iter(columns), table)
}

impl<'a> Fixed<'a> {
    /// A chain and its symbols, whatever finds those.
    pub fn of_symbols(compiled: &Compiled, arena: &'a Bump) -> Result<Self> {
        let (states, chain) = (compiled.states(), compiled.model.chain);
        let words = arena.alloc_slice_fill_default(sizes::fixed_model_words(
            states,
            compiled.model.symbols.symbols(),
        ));
        let model = compiled.model.to_fixed(arena.alloc_slice_fill_default(states), words)?;
        let shorts = chain.shorts().map(|table| {
            Chain::from_parts(chain.parts().0, &[], arena.alloc_slice_copy(&Vec::from_iter(table)))
        });
        Ok(Self {
            model,
            shorts: shorts.transpose()?,
            encoder: Integers::Symbols(model.symbols),
            table: &[],
        })
    }

    pub fn new(spec: &Spec, compiled: &Compiled, arena: &'a Bump) -> Result<Self> {
        let (emission, this) = (&spec.emission, Self::of_symbols(compiled, arena)?);
        if let Some(part) = emission
            .parts()
            .iter()
            .find(|part| matches!(part, Kind::Poisson { .. } | Kind::Mixture { .. }))
        {
            bail!(
                "{} emissions need floating point. For --fixed-point, train with symbols, plain Gaussians, a codebook or a classifier",
                part.kind()
            );
        }
        let (units, mut table) = (&*arena.alloc_slice_copy(&units(emission)), Vec::new());
        ensure!(
            units.len() <= MAX_FIXED_FEATURES || emission.is_classifier(),
            "a reading in fixed point has at most {MAX_FIXED_FEATURES} columns, and this model has {}",
            units.len()
        );
        let written = match compiled.encoder {
            Encoder::Symbols(_) => return Ok(this),
            Encoder::Codebook(codebook) => FixedCodebook::write(&codebook.0, units, &mut table),
            Encoder::Classifier(classifier) => {
                FixedClassifier::write(&classifier, &mut table);
                Ok(())
            }
            Encoder::Gaussians(_) | Encoder::Parts(_) => write_columns(spec, units, &mut table),
        };
        written.map_err(|error| match error {
            Error::Parameter { row } => anyhow!(
                "in fixed point, column {:?} does not suit readings in whole units of {}. Train again to record its resolution, or set \"resolutions\" in the model file",
                emission.columns()[row],
                units[row]
            ),
            _ => anyhow!("these variances are too far from 1 for fixed point: rescale the columns, and train again"),
        })?;
        let table = &*arena.alloc_slice_copy(&table);
        let encoder = match compiled.encoder {
            Encoder::Codebook(_) => {
                Integers::Codebook(FixedCodebook::from_table(table, this.model.symbols), units)
            }
            Encoder::Classifier(_) => Integers::Classifier(FixedClassifier::from_table(table)),
            _ => Integers::Columns(
                FixedColumns::from_table(compiled.states(), units.len(), table),
                units,
            ),
        };
        Ok(Self { encoder, table, ..this })
    }

    /// Each model of a file.
    pub fn all(specs: &[Spec], models: &[Compiled], arena: &'a Bump) -> Result<Vec<Self>> {
        specs.iter().zip(models).map(|(spec, compiled)| Self::new(spec, compiled, arena)).collect()
    }

    /// The encoder that goes with `shorts`.
    pub fn factors(&self) -> Integers<'a> {
        match self.encoder {
            Integers::Classifier(_) => Integers::Factors(FixedClassifier::from_table(self.table)),
            other => other,
        }
    }
}

/// Copies an emission's logarithms for an integer reading into `work`.
fn copy_logs<'w, 'x, E: Emission<i32>>(
    emission: &E,
    input: E::Input<'x>,
    work: &'w mut [i32],
) -> Option<LogRow<'w, i32>> {
    let own = &mut [0; MAX_STATES];
    let LogRow { row, bounded } = emission.logs(emission.admit(input).ok()?, own)?;
    let copy = work.get_mut(..row.len())?;
    copy.copy_from_slice(row);
    Some(LogRow { row: copy, bounded })
}

impl Emission<i32> for Integers<'_> {
    type Input<'x> = Row<'x>;
    /// The row, and how many of its features are out of a codebook's range.
    type Admitted<'x> = (Row<'x>, u16);
    const ROWS: usize = 1;

    fn states(&self) -> usize {
        match self {
            Self::Symbols(own) => own.states(),
            Self::Columns(own, _) => own.states(),
            Self::Codebook(own, _) => own.states(),
            Self::Classifier(own) => own.states(),
            Self::Factors(own) => own.states(),
        }
    }

    fn admit<'x>(&self, row: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        let whole = row.filter(|outputs| !outputs.iter().any(|output| output.is_nan()));
        match self {
            Self::Symbols(own) => own.admit(symbol(row)).map(|_| (row, 0)),
            Self::Columns(..) => Ok((row, 0)),
            Self::Codebook(own, units) => {
                own.admit(&integers(row, units)).map(|own| (row, FixedCodebook::<0>::wild(own)))
            }
            Self::Classifier(own) => own.admit(whole).map(|_| (whole, 0)),
            Self::Factors(own) => own.admit(whole).map(|_| (whole, 0)),
        }
    }

    fn wild((_, wild): Self::Admitted<'_>) -> u16 {
        wild
    }

    fn logs<'a, 'x: 'a>(
        &'a self,
        (row, _): Self::Admitted<'x>,
        work: &'a mut [i32],
    ) -> Option<LogRow<'a, i32>> {
        match self {
            Self::Symbols(own) => copy_logs(own, symbol(row), work),
            Self::Columns(own, units) => copy_logs(own, &integers(row, units), work),
            Self::Codebook(own, units) => copy_logs(own, &integers(row, units), work),
            Self::Classifier(own) => copy_logs(own, row, work),
            Self::Factors(own) => copy_logs(own, row, work),
        }
    }

    fn evidence<'a, 'x: 'a>(
        &'a self,
        admitted: Self::Admitted<'x>,
        work: &'a mut [i32],
    ) -> Option<Evidence<'a, i32>> {
        match self {
            Self::Factors(own) => own.evidence(own.admit(admitted.0).ok()?, work),
            _ => self.logs(admitted, work).map(Evidence::Logs),
        }
    }
}
