//! Reading the logs to train on.

use crate::clock::Watch;
use crate::columns;
use crate::log::Log;
use crate::names::rejoin;
use crate::rows::{Columns, Observed, Rows};
use crate::table::{Source, Table};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use uhmm_trainer::Labels;
use uhmm_trainer::text::{count, some_of};
use uhmm_trainer::train::{Kind, Options};

/// The class that a log's name gives: `punch` for `punch.csv` and for `punch.3fa9.csv`.
pub fn class_of(path: &Path) -> Result<String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let class = name.split('.').next().unwrap_or_default().trim();
    ensure!(!matches!(class, "" | "-"), "{}: this name gives no class", path.display());
    Ok(class.into())
}

/// What to read of the logs that a model is trained on.
pub struct Training<'a> {
    pub source: &'a Source,
    pub options: &'a Options,
    /// The columns to learn from. With none they are the model's, or else all the sensors.
    pub observed: Vec<String>,
    /// The column of true states.
    pub label: Option<&'a str>,
    /// The column of classes.
    pub class: Option<&'a str>,
    /// Whether each log's name gives its class.
    pub class_from_name: bool,
}

impl Training<'_> {
    /// Reads at least one log. Each starts a sequence.
    pub fn read(&self, paths: &[PathBuf]) -> Result<Log> {
        let Self { source, options, .. } = self;
        let from = options.from.as_ref();
        let others = Columns {
            observed: &[],
            label: self.label,
            sequence: source.sequence.as_deref(),
            class: self.class,
            spellings: from.map_or([&[], &[]], |from| [&from.models[0].states, &from.classes]),
            left_right: options.left_right
                || from.is_some_and(|from| from.models[0].is_left_right()),
        };
        let open = |path: &PathBuf, observed: &[String]| {
            source.open(path, &Columns { observed, ..others }.names(), false)
        };
        let own = from.map_or(&[][..], |from| from.emission().columns());
        let wanted = if self.observed.is_empty() { own } else { &self.observed };
        let mut tables = vec![open(&paths[0], wanted)?];
        let mut observed = rejoin(wanted, &tables[0].columns);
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
        let is_open = from.is_none() && options.kind().is_none() && observed.len() == 1;
        for path in paths[1..].iter().take(if is_open { 15 } else { 0 }) {
            tables.push(open(path, &observed)?);
        }
        let cells = match from {
            Some(from) => Observed::of(from.emission()),
            None => self.contents(&mut tables, &observed)?,
        };
        let (mut log, mut tables) = (Log::default(), tables.into_iter());
        for path in paths {
            let mut table = tables.next().map_or_else(|| open(path, &observed), Ok)?;
            let columns = Columns { observed: &observed, ..others };
            let mut watch = Watch::new(&mut table, columns)?;
            let class = self.class_from_name.then(|| class_of(path)).transpose()?;
            let (name, rows) = (table.name.clone(), Rows::new(table, columns, cells.clone())?);
            log.append(rows, class.as_deref(), &mut |table, starts| watch.jumps(table, starts))?;
            watch.remark(&name).into_iter().for_each(|remark| source.listener.tell(remark));
        }
        Ok(log)
    }

    /// Whether each of a new model's columns holds symbols or numbers, by its kind or else by its first rows.
    fn contents(&self, tables: &mut [Table], observed: &[String]) -> Result<Vec<Observed>> {
        let open =
            Vec::from_iter(observed.iter().filter(|name| self.options.kind_of(name).is_none()));
        let is_alone = observed.len() == 1 && !self.options.shapes_gaussians();
        let mut by_content = columns::hold_symbols(tables, &open, is_alone)?.into_iter();
        let content = |name: &String| {
            let chosen = self.options.kind_of(name).map(|kind| kind == Kind::Categorical);
            match chosen.or_else(|| by_content.next()) {
                Some(true) => Observed::NewSymbols(Labels::default()),
                _ => Observed::Numbers,
            }
        };
        Ok(observed.iter().map(content).collect())
    }
}
