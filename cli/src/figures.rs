//! A report's figures as JSON, for a program to check.

use crate::output::{Destination, check_other_output, replace_file, resolved};
use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};
use uhmm_trainer::accuracy::Tally;

/// The argument that says where they go.
#[derive(clap::Args)]
pub struct Figures {
    /// Also save the results of --truth as JSON
    #[arg(long, value_name = "FILE.json", requires = "truths")]
    report: Option<PathBuf>,
}

impl Figures {
    pub fn are_wanted(&self) -> bool {
        self.report.is_some()
    }

    /// Refuses a file that would take the place of an input, or of another output.
    pub fn check(&self, inputs: &[&Path], csv: &Destination, plot: Option<&Path>) -> Result<()> {
        let Some(path) = &self.report else { return Ok(()) };
        check_other_output(path, inputs, "a report")?;
        let own = resolved(path)?;
        let is_taken = csv
            .file()
            .into_iter()
            .chain(plot)
            .any(|other| resolved(other).is_ok_and(|other| other == own));
        ensure!(!is_taken, "--report and another output both name {}", path.display());
        Ok(())
    }

    pub fn write(&self, figures: &Value) -> Result<()> {
        self.report.as_ref().map_or(Ok(()), |path| replace_file(path, &format!("{figures:#}\n")))
    }
}

pub fn of_tally(tally @ Tally { hits, found, truths }: Tally) -> Value {
    json!({ "hits": hits, "misses": truths - hits, "false_alarms": found - hits, "f1": tally.f1() })
}

/// Those of each class that came or was found.
pub fn by_class(names: &[String], tallies: &[Tally]) -> Value {
    let seen = names.iter().zip(tallies).filter(|(_, tally)| tally.found + tally.truths > 0);
    Map::from_iter(seen.map(|(name, &tally)| (name.clone(), of_tally(tally)))).into()
}
