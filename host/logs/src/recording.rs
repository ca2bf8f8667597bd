//! A log, wherever it lies.

use crate::frame::Frame;
use crate::rows::{Columns, Observed, Rows};
use crate::table::{Source, Table};
use crate::timeline::Timeline;
use anyhow::{Result, bail, ensure};
use std::path::PathBuf;
use uhmm_trainer::kinds::Emission;

pub enum Recording {
    /// `-` is standard input.
    File(PathBuf),
    Frame(Frame),
}

/// A log that has been opened.
pub struct Input {
    pub rows: Rows,
    pub timeline: Timeline,
}

impl Input {
    pub(crate) fn new(
        table: Table,
        columns: Columns,
        observed: Vec<Observed>,
        timeline: Timeline,
    ) -> Result<Self> {
        let mut rows = Rows::new(table, columns, observed)?;
        rows.spell_only(timeline.columns());
        Ok(Self { rows, timeline })
    }
}

impl Recording {
    /// The class that its file's name gives: `punch` for `punch.csv` and for `punch.3fa9.csv`.
    pub fn class(&self) -> Result<String> {
        let Self::File(path) = self else { bail!("only a file can take its class from its name") };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let class = name.split('.').next().unwrap_or_default().trim();
        ensure!(
            !matches!(class, "" | "-"),
            "{}: there is no class in this file name, before its first dot",
            path.display()
        );
        Ok(class.into())
    }

    /// See [`Source::open`].
    pub(crate) fn table(
        &self,
        source: &Source,
        wanted: &[String],
        row_by_row: bool,
    ) -> Result<Table> {
        match self {
            Self::File(path) => source.open(path, wanted, row_by_row),
            Self::Frame(frame) => source.open_frame(frame.clone(), wanted),
        }
    }

    /// Opens it for a model that `reads` so. With `row_by_row`, a pipe or a device is live.
    pub fn open(
        &self,
        source: &Source,
        columns: Columns,
        reads: &Emission,
        row_by_row: bool,
    ) -> Result<Input> {
        let mut table = self.table(source, &columns.names(), row_by_row)?;
        let timeline = Timeline::find(&mut table, columns)?;
        Input::new(table, columns, Observed::of(reads), timeline)
    }
}
