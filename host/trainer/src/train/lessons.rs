//! A data set as training reads it.

use super::flicker::Flicker;
use crate::data::{DataSet, Sequence};
use crate::finding::Finding;
use crate::image::Compiled;
use crate::kinds::Part;
use crate::labels::Labels;
use crate::model::Spec;
use crate::run::{Kept, check_cells, explain, locate};
use crate::text::some_of;
use anyhow::{Result, bail};
use rayon::prelude::*;
use std::{collections::BTreeSet, ops::Range};
use uhmm::raw::Quantiser;
use uhmm::{Error, MISSING};

pub struct Lessons<'a> {
    pub data: &'a DataSet,
    /// Each row's symbol, if the model has any. They are found once, however many passes read them.
    pub symbols: Vec<u8>,
    /// Each row's state where it has a label, if a column has those.
    pub known: Vec<Option<u8>>,
    /// It is looked for only where training is to find the states of one model.
    pub flicker: Flicker,
}

/// The state of each row of a sequence, by the names of a model's states.
fn labelled_path(
    data: &DataSet,
    column: &str,
    spec: &Spec,
    rows: &Range<usize>,
) -> Result<Vec<Option<u8>>> {
    let names = Labels::new(&spec.states);
    let states: Vec<_> =
        data.labels.names.iter().map(|name| names.find(name).ok_or(name)).collect();
    let mut path: Vec<Option<u8>> = Vec::new();
    for row in rows.clone() {
        let state = data.label(row).map(|label| states[label]).transpose().map_err(|name| {
            let all = some_of(&spec.states);
            Finding::in_cell(row, column, format_args!("{name:?} is not one of the states: {all}"))
        })?;
        let entering = match path.last() {
            None => Some(&spec.start),
            Some(last) => last.map(|last| &spec.transition[usize::from(last)]),
        };
        if entering.zip(state).is_some_and(|(entering, state)| entering[state] == 0.0) {
            let cause = "the model's transitions do not allow this state here. If a new recording starts here, mark it with --sequence";
            bail!(Finding::in_cell(row, column, cause));
        }
        path.push(state.map(|state| state as u8));
    }
    Ok(path)
}

/// Checks that a model takes every row, and returns their symbols if it has any.
fn symbols(data: &DataSet, spec: &Spec) -> Result<Vec<u8>> {
    match spec.emission.only() {
        Some(Part::Categorical(_)) => Ok(data
            .values
            .iter()
            .map(|&value| if value.is_nan() { MISSING } else { value as u8 })
            .collect()),
        Some(Part::Codebook(codebook)) => {
            let rows = data.values.par_chunks(data.columns.len());
            let each: Vec<_> = codebook.with_view(|view| {
                Ok(rows.map(|row| view.nearest(row).ok().map(|own| own.symbol)).collect())
            })?;
            let refused = |row| data.finding(row, explain(spec, Error::Reading));
            Ok(each
                .into_iter()
                .enumerate()
                .map(|(row, symbol)| symbol.ok_or_else(|| refused(row)))
                .collect::<Result<_, _>>()?)
        }
        Some(Part::Classifier(_)) => {
            let compiled = Compiled::one(spec)?;
            let run = compiled.runner()?;
            for sequence in &data.sequences {
                run.log_likelihood(0, data.slice(&sequence.rows))
                    .map_err(|error| locate(spec, &*run, data, sequence, error))?;
            }
            Ok(Vec::new())
        }
        _ => Ok(Vec::new()),
    }
}

impl<'a> Lessons<'a> {
    /// Checks a data set against the `models` of its classes.
    pub fn new(data: &'a DataSet, models: &[Spec]) -> Result<Self> {
        let mut known = Vec::new();
        for sequence @ Sequence { rows, .. } in &data.sequences {
            let spec = &models[sequence.model()];
            check_cells(sequence, spec.states.len(), Kept::Posteriors)?;
            if let Some(column) = &data.label_column {
                // Rows between sequences have been left out.
                known.resize(rows.start, None);
                known.extend(labelled_path(data, column, spec, rows)?);
            }
        }
        let is_open = known.is_empty() && models.len() == 1 && !models[0].emission.is_classifier();
        let flicker = if is_open { Flicker::find(data) } else { Flicker::default() };
        Ok(Self { data, symbols: symbols(data, &models[0])?, known, flicker })
    }

    /// For one model, with no labels and no regard for flicker.
    pub fn plain(data: &'a DataSet, spec: &Spec) -> Result<Self> {
        for sequence in &data.sequences {
            check_cells(sequence, spec.states.len(), Kept::Posteriors)?;
        }
        Ok(Self {
            data,
            symbols: symbols(data, spec)?,
            known: Vec::new(),
            flicker: Flicker::default(),
        })
    }

    /// For judging models whose labels have the data set's numbers.
    pub fn of_labels(data: &'a DataSet) -> Self {
        let known = data.row_labels.iter().map(|label| label.map(|label| label as u8)).collect();
        Self { data, symbols: Vec::new(), known, flicker: Flicker::default() }
    }

    pub fn has_labels(&self) -> bool {
        !self.known.is_empty()
    }

    /// The sequences that the model of this class learns from.
    pub fn sequences_of(&self, class: usize) -> impl Iterator<Item = &'a Sequence> + use<'a> {
        self.data.sequences.iter().filter(move |sequence| sequence.model() == class)
    }

    /// The log-likelihood that `spec` gives each of them, or why it gives none.
    pub fn log_likelihoods(&self, spec: &Spec, class: usize) -> Result<Vec<Result<f64, Error>>> {
        let compiled = Compiled::one(spec)?;
        let run = compiled.runner()?;
        let of_sequence = |sequence: &Sequence| {
            run.log_likelihood(0, self.data.slice(&sequence.rows)).map(|own| own.nats.into())
        };
        Ok(self.sequences_of(class).map(of_sequence).collect())
    }

    /// About `most` rows of some sequences, in pieces of at most `len` that are spread evenly. It adds
    /// those with each column's least and greatest value, where a rare state would be.
    pub fn thinned(
        &self,
        sequences: &[Sequence],
        most: usize,
        len: usize,
    ) -> Option<Vec<Sequence>> {
        let all: usize = sequences.iter().map(|sequence| sequence.rows.len()).sum();
        if all <= 2 * most {
            return None;
        }
        let pieces = Vec::from_iter(sequences.iter().flat_map(|sequence| sequence.pieces(len)));
        let kept = (pieces.len() * most).div_ceil(all);
        let mut chosen = BTreeSet::from_iter((0..kept).map(|index| index * pieces.len() / kept));
        let mut extremes = vec![(f32::MIN, 0); 2 * self.data.columns.len()];
        for (index, piece) in pieces.iter().enumerate() {
            for reading in self.data.observations(&piece.rows).flatten() {
                let each =
                    extremes.iter_mut().zip(reading.iter().flat_map(|&value| [value, -value]));
                each.filter(|(best, value)| *value > best.0)
                    .for_each(|(best, value)| *best = (value, index));
            }
        }
        chosen.extend(extremes.iter().map(|&(_, index)| index).take(kept));
        Some(chosen.into_iter().map(|index| pieces[index].clone()).collect())
    }
}
