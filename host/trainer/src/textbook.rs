//! The textbook's calls on a plain model, with none of the trainer's choices: for comparing with other libraries, and
//! for standing in for them. Rows are borrowed, and lie as in a [`DataSet`].

use crate::data::{DataSet, Sequence};
use crate::finding::Finding;
use crate::image::Compiled;
use crate::kinds::Cell;
use crate::model::Spec;
use crate::run::{Kept, Run, check_cells, locate};
use crate::text::count;
use anyhow::{Result, bail, ensure};
use std::ops::Range;
use uhmm::Error;

/// The greatest size of a reading, whose square an f32 can still sum.
const GREATEST: f32 = 1e17;
/// From here up, an f32 has no fraction.
const ALL_WHOLE: f32 = (1 << 23) as f32;

/// Sequences, end to end.
#[derive(Clone, Copy)]
pub struct Samples<'a> {
    pub values: &'a [f32],
    /// The rows of each.
    pub lengths: &'a [usize],
}

impl Samples<'_> {
    fn sequences(self) -> impl Iterator<Item = Sequence> {
        let mut rows = 0..0;
        self.lengths.iter().enumerate().map(move |(index, length)| {
            rows = rows.end..rows.end + length;
            Sequence { name: index.to_string(), class: None, rows: rows.clone() }
        })
    }

    /// Refuses rows that do not suit a model of one kind. A stream would take such a value as missing.
    pub fn check(self, spec: &Spec) -> Result<()> {
        let (columns, rows) = (spec.emission.columns(), self.lengths.iter().sum::<usize>());
        let Some(part) = spec.emission.only().filter(|_| spec.is_plain()) else {
            bail!("this takes a plain model with one kind of emission")
        };
        ensure!(
            self.values.len() == rows * columns.len() && rows > 0 && !self.lengths.contains(&0),
            "each sequence needs a row, and each row {}",
            count(columns.len(), "value")
        );
        let [least, greatest] = part.valid(0).map(|end| end.clamp(-GREATEST, GREATEST));
        let is_whole = !matches!(part.cell(0.0), Cell::Number(_));
        // No branch and no early exit, so that it is vectorised.
        let is_odd = |&value: &f32| {
            // Adding 2²³ rounds a smaller number to a whole one, and any greater number is whole.
            let has_fraction = (value < ALL_WHOLE) & (value + ALL_WHOLE - ALL_WHOLE != value);
            (value < least) | (value > greatest) | (is_whole & has_fraction)
        };
        if self.values.iter().fold(false, |any, value| any | is_odd(value)) {
            let at = self.values.iter().position(is_odd).unwrap_or_default();
            let (value, what) = (self.values[at], if is_whole { "whole number" } else { "number" });
            let [value, least, greatest] = [value, least, greatest]
                .map(|own| format!("{own:?}").trim_end_matches(".0").to_owned());
            let cause = format!("{value} is not a {what} from {least} to {greatest}");
            bail!(Finding::in_cell(at / columns.len(), &columns[at % columns.len()], cause));
        }
        Ok(())
    }

    /// A copy, with the names that a model has for its columns and symbols.
    pub fn to_data(self, spec: &Spec) -> DataSet {
        let symbols = spec.emission.by_column().map(|(part, _)| crate::Labels::new(part.symbols()));
        DataSet {
            columns: spec.emission.columns().to_vec(),
            values: self.values.to_vec(),
            symbols: symbols.collect(),
            sequences: self.sequences().collect(),
            ..DataSet::default()
        }
    }
}

/// A plain model that has been compiled, once for any number of calls.
pub struct Textbook {
    spec: Spec,
    compiled: Compiled,
}

impl Textbook {
    pub fn new(mut spec: Spec) -> Result<Self> {
        spec.check()?;
        Ok(Self { compiled: Compiled::one(&spec)?, spec })
    }

    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// Adds up what `call` returns for each sequence's place and values.
    fn sum(
        &self,
        samples: Samples,
        kept: Kept,
        mut call: impl FnMut(&dyn Run, Range<usize>, &[f32]) -> Result<f32, Error>,
    ) -> Result<f64> {
        samples.check(&self.spec)?;
        let (run, width) = (self.compiled.runner()?, self.spec.emission.columns().len());
        let each = samples.sequences().map(|sequence| {
            check_cells(&sequence, self.spec.states.len(), kept)?;
            let rows = sequence.rows.clone();
            let values = &samples.values[rows.start * width..rows.end * width];
            let refused =
                |error| locate(&self.spec, &*run, &samples.to_data(&self.spec), &sequence, error);
            Ok(f64::from(call(&*run, rows, values).map_err(refused)?))
        });
        each.sum()
    }

    /// ln P(X), which is −∞ if a sequence is impossible.
    pub fn log_likelihood(&self, samples: Samples) -> Result<f64> {
        self.sum(samples, Kept::Nothing, |run, _, values| Ok(run.log_likelihood(0, values)?.nats))
    }

    /// Writes the most probable `path`, with a state for each row, and returns ln P(X, path).
    pub fn viterbi<T: From<u8>>(&self, samples: Samples, path: &mut [T]) -> Result<f64> {
        self.sum(samples, Kept::Path, |run, rows, values| {
            let best = run.viterbi(values)?;
            let places = path.iter_mut().skip(rows.start);
            places.zip(best.found).for_each(|(place, state)| *place = state.into());
            Ok(best.nats)
        })
    }

    /// Writes each state's probability at each row, and returns ln P(X).
    pub fn posteriors<T: From<f32>>(&self, samples: Samples, posteriors: &mut [T]) -> Result<f64> {
        self.sum(samples, Kept::Posteriors, |run, rows, values| {
            let own = run.posteriors(values)?;
            let places = posteriors.iter_mut().skip(rows.start * self.spec.states.len());
            places.zip(own.found).for_each(|(place, share)| *place = share.into());
            Ok(own.nats)
        })
    }
}
