//! A log as training reads it, and the parts that it is cut into.

use crate::compiled::{Compiled, Observations, Row, check_cells};
use crate::input::{Labels, Log, Sequence};
use crate::model_file::Spec;
use crate::output::some_of;
use anyhow::{Result, bail};
use bumpalo::Bump;
use rayon::prelude::*;
use std::{collections::BTreeSet, ops::Range};
use uhmm::raw::Inputs;

pub struct Data<'a> {
    pub log: &'a Log,
    /// Each row's symbol, if the model has any.
    pub symbols: Vec<u8>,
    /// Each row's state where it has a label, if a column has those.
    pub known: Vec<Option<u8>>,
}

/// The state of each row of a sequence, by the names of a model's states.
fn labelled_path(
    log: &Log,
    column: &str,
    spec: &Spec,
    rows: &Range<usize>,
) -> Result<Vec<Option<u8>>> {
    let names = Labels::new(&spec.states);
    let states: Vec<_> = log.labels.names.iter().map(|name| names.find(name).ok_or(name)).collect();
    let mut path: Vec<Option<u8>> = Vec::new();
    for row in rows.clone() {
        let state = log.row_labels[row]
            .map(|label| states[usize::from(label)])
            .transpose()
            .map_err(|name| {
                log.fault_in(
                    row,
                    column,
                    format_args!("{name:?} is not one of the states: {}", some_of(&spec.states)),
                )
            })?;
        let entering = path
            .last()
            .map_or(Some(&spec.start), |last| last.map(|last| &spec.transition[usize::from(last)]));
        if entering.zip(state).is_some_and(|(entering, state)| entering[state] == 0.0) {
            bail!(log.fault_in(
                row,
                column,
                "the model's chain does not allow this state here. Does a new --sequence start?"
            ));
        }
        path.push(state.map(|state| state as u8));
    }
    Ok(path)
}

impl<'a> Data<'a> {
    /// Checks a log against the `models` of its classes. `labels` is the column of states.
    pub fn new(log: &'a Log, models: &[Spec], labels: Option<&str>) -> Result<Self> {
        let (arena, mut this) = (Bump::new(), Self { log, symbols: Vec::new(), known: Vec::new() });
        let compiled = Compiled::new(&models[0], &arena)?;
        let encode = |sequence: &Sequence| match compiled.encode_sequence(log, sequence)? {
            Observations::Symbols(symbols) => Ok(symbols),
            Observations::Rows(_) => Ok(Vec::new()),
        };
        let encoded: Vec<Result<Vec<u8>>> = log.sequences.par_iter().map(encode).collect();
        for (sequence @ Sequence { rows, class, .. }, symbols) in log.sequences.iter().zip(encoded)
        {
            let spec = &models[class.unwrap_or(0)];
            check_cells(log, sequence, spec.states.len())?;
            // Rows between sequences have been left out.
            if let symbols @ [_, ..] = &symbols?[..] {
                this.symbols.resize(rows.start, uhmm::MISSING);
                this.symbols.extend(symbols);
            }
            if let Some(column) = labels {
                this.known.resize(rows.start, None);
                this.known.extend(labelled_path(log, column, spec, rows)?);
            }
        }
        Ok(this)
    }

    pub fn observations(
        &self,
        rows: &Range<usize>,
    ) -> Observations<impl Inputs<Row<'a>> + use<'a>> {
        match self.symbols.get(rows.clone()) {
            Some(symbols) => Observations::Symbols(symbols.to_vec()),
            None => Observations::Rows(self.log.observations(rows)),
        }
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
        let cut = |sequence: &Sequence| {
            let piece = |first: usize| Sequence {
                rows: first..sequence.rows.end.min(first.saturating_add(len)),
                ..sequence.clone()
            };
            Vec::from_iter(sequence.rows.clone().step_by(len).map(piece))
        };
        let pieces = Vec::from_iter(sequences.iter().flat_map(cut));
        let kept = (pieces.len() * most).div_ceil(all);
        let mut chosen = BTreeSet::from_iter((0..kept).map(|index| index * pieces.len() / kept));
        let mut extremes = vec![(f32::MIN, 0); 2 * self.log.columns.len()];
        for (index, piece) in pieces.iter().enumerate() {
            for reading in self.log.observations(&piece.rows).flatten() {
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

/// Shares each class's sequences among `count` folds, in order. A class that goes `by_rows` is cut into
/// blocks of as many rows, and any other stays in whole sequences.
pub fn folds(
    sequences: &[Sequence],
    count: usize,
    by_rows: impl Fn(usize) -> bool,
) -> Vec<Vec<Sequence>> {
    let class = |sequence: &Sequence| sequence.class.unwrap_or(0);
    let weight =
        |sequence: &Sequence| if by_rows(class(sequence)) { sequence.rows.len() } else { 1 };
    let mut totals = vec![0; 1 + sequences.iter().map(class).max().unwrap_or(0)];
    sequences.iter().for_each(|sequence| totals[class(sequence)] += weight(sequence));
    let (mut folds, mut done) = (vec![Vec::new(); count], vec![0; totals.len()]);
    for sequence in sequences {
        let (total, done, mut rest) =
            (totals[class(sequence)], &mut done[class(sequence)], sequence.rows.clone());
        while !rest.is_empty() {
            let fold = *done * count / total;
            let room = ((fold + 1) * total).div_ceil(count) - *done;
            let (len, taken) = if by_rows(class(sequence)) {
                (room.min(rest.len()), room.min(rest.len()))
            } else {
                (rest.len(), 1)
            };
            folds[fold].push(Sequence { rows: rest.start..rest.start + len, ..sequence.clone() });
            (rest.start, *done) = (rest.start + len, *done + taken);
        }
    }
    folds
}
