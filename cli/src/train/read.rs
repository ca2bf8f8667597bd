//! Reading the logs to train on.

use super::kinds::Kind;
use super::{Arguments, class_of, clock, codes, columns, is_left_right, twins};
use crate::input::{Columns, Labels, Log, Observed, Rows, rejoin, split_list};
use crate::model_file::ModelFile;
use crate::output::{count, some_of};
use anyhow::{Result, ensure};
use std::path::PathBuf;

impl Arguments {
    /// Reads the logs, and returns the [kinds](Self::kinds) of a new model's columns too.
    pub(super) fn read(&self, from: Option<&ModelFile>) -> Result<(Log, Vec<Option<Kind>>)> {
        let others = Columns {
            observed: &[],
            label: self.state.as_deref(),
            sequence: self.source.sequence.as_deref(),
            class: self.class.as_deref(),
            spellings: from.map_or([&[], &[]], |from| [&from.models[0].states, &from.classes]),
            left_right: self.left_right || from.is_some_and(|from| is_left_right(&from.models[0])),
        };
        let open = |path: &PathBuf, observed: &[String]| {
            self.source.open(path, &Columns { observed, ..others }.names(), false)
        };
        let listed: Vec<String> = self.observe.iter().flat_map(|list| split_list(list)).collect();
        let own = from.map_or(&[][..], |from| from.emission().columns());
        let mut observed = if listed.is_empty() { own.to_vec() } else { listed };
        let mut tables = vec![open(&self.logs[0], &observed)?];
        observed = rejoin(&observed, &tables[0].columns);
        ensure!(
            from.is_none() || observed.len() == own.len(),
            "the model observes {}: {}",
            count(own.len(), "column"),
            some_of(own)
        );
        if observed.is_empty() {
            observed = columns::by_default(&mut tables[0], others)?;
        }
        ensure!(
            observed.len() <= uhmm::MAX_FEATURES,
            "at most {} columns can be observed",
            uhmm::MAX_FEATURES
        );
        // One short recording may not show what its column holds.
        let is_open = from.is_none() && self.kind().is_none() && observed.len() == 1;
        for path in self.logs[1..].iter().take(if is_open { 15 } else { 0 }) {
            tables.push(open(path, &observed)?);
        }
        let kinds = if from.is_none() { self.kinds(&mut tables, &observed)? } else { Vec::new() };
        let new = |kind: &Option<Kind>| match kind {
            Some(Kind::Categorical) => Observed::NewSymbols(Labels::default()),
            _ => Observed::Numbers,
        };
        let cells = from
            .map_or_else(|| kinds.iter().map(new).collect(), |from| Observed::of(from.emission()));
        let (mut log, mut tables) = (Log::default(), tables.into_iter());
        for path in &self.logs {
            let mut table = tables.next().map_or_else(|| open(path, &observed), Ok)?;
            let columns = Columns { observed: &observed, ..others };
            let mut watch = clock::Watch::new(&mut table, columns)?;
            let class = self.class_from_name.then(|| class_of(path)).transpose()?;
            let (name, rows) = (table.name.clone(), Rows::new(table, columns, cells.clone())?);
            log.append(rows, class.as_deref(), &mut |table, starts| watch.jumps(table, starts))?;
            watch.report(&name);
        }
        twins::settle(&mut log, from, self.letter_case)?;
        Ok((log, kinds))
    }

    /// Empties the cells of error codes, and refuses what cannot be learnt from. Returns each column's codes.
    pub(super) fn clean(&self, log: &mut Log, from: Option<&ModelFile>) -> Result<Vec<Vec<f32>>> {
        let are_readings = !from
            .map_or(self.kind() == Some(Kind::Classifier), |from| from.emission().is_classifier());
        let (width, named) = (log.columns.len(), &self.source.missing);
        let mut codes = match are_readings && !named.contains(&None) {
            true => codes::leave_out(log),
            false => vec![Vec::new(); width],
        };
        codes.iter_mut().for_each(|codes| codes.extend(named.iter().flatten()));
        let is_empty = |&column: &usize| log.column(column).all(f32::is_nan);
        let empty: Vec<String> =
            (0..width).filter(is_empty).map(|column| log.columns[column].clone()).collect();
        ensure!(
            empty.is_empty() || (from.is_some() && empty.len() < width),
            "{}: no row has a value in {}. Leave an empty column out of --observe",
            log.file,
            some_of(&empty)
        );
        if let Some(index) = log.values.iter().position(|value| value.abs() > 1e17) {
            let cause = "training takes numbers up to 1e17 in size";
            return Err(log.fault_in(index / width, &log.columns[index % width], cause));
        }
        Ok(codes)
    }
}
