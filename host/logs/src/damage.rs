//! The account of what in a log was not read as it stands.

use anyhow::{Error, Result, ensure};
use std::{fmt::Display, sync::Arc};
use uhmm_trainer::text::count;

/// Takes each remark on a log as soon as there is one, since a pipe may never end. By default nobody listens.
#[derive(Clone, Default)]
pub struct Listener(Option<Arc<Hear>>);

type Hear = dyn Fn(&str) + Send + Sync;

impl Listener {
    pub fn new(hear: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(hear)))
    }

    pub(crate) fn tell(&self, remark: impl Display) {
        self.0.iter().for_each(|hear| hear(&remark.to_string()));
    }
}

/// What is wrong with a line, by what comes of it.
pub enum Fault {
    /// It is no row, and is skipped.
    Stray(String),
    /// It is a row that cannot be trusted, and becomes a gap.
    Damaged(String),
    /// Only the user can settle it.
    Refused(String),
}

#[derive(Default)]
pub struct Account {
    pub listener: Listener,
    pub strict: bool,
    /// Whether rows come as they are made, and each is awaited.
    pub live: bool,
    /// The rows so far.
    pub rows: usize,
    /// Those that lack some of their values, and those that lack all.
    pub partial_rows: usize,
    pub empty_rows: usize,
    /// The repeats of the header.
    pub repeats: usize,
    /// The sequences that blank lines ended.
    pub parts: usize,
    /// The lines that went on with the row above them.
    pub joined: usize,
    pub stray_lines: Faults,
    pub damaged_rows: Faults,
}

/// The faults of one kind.
#[derive(Default)]
pub struct Faults {
    pub count: usize,
    pub first_few: Vec<Error>,
}

impl Account {
    pub fn add(&mut self, kind: &Fault, fault: Error) -> Result<()> {
        ensure!(!self.strict && !matches!(kind, Fault::Refused(_)), fault);
        let Faults { count, first_few } = match kind {
            Fault::Damaged(_) => &mut self.damaged_rows,
            _ => &mut self.stray_lines,
        };
        *count += 1;
        // A pipe may never end, so its faults are told as they come, and ever more seldom.
        if self.live && count.is_power_of_two() {
            self.listener.tell(format_args!("{fault} ({count} so far)"));
        }
        first_few.extend((*count <= 3).then_some(fault));
        // Do not read all of a long file that is plainly misread.
        if !self.live && self.damaged_rows.count >= 1000 { self.refuse_over(2) } else { Ok(()) }
    }

    /// Counts a row if it lacks any of its values.
    pub fn count_gaps(&mut self, row: &[f32]) {
        if row.iter().any(|value| value.is_nan()) {
            match uhmm_trainer::is_gap(row) {
                true => self.empty_rows += 1,
                false => self.partial_rows += 1,
            }
        }
    }

    /// Refuses if more than one row in so many is damaged.
    fn refuse_over(&self, share: usize) -> Result<()> {
        let Faults { count: damaged, first_few } = &self.damaged_rows;
        ensure!(
            damaged * share <= self.rows,
            "{}\nWith {damaged} of {} damaged, the format is probably misread",
            first_few[0],
            count(self.rows, "row")
        );
        Ok(())
    }

    /// Refuses a log with too much damage, and otherwise reports on it.
    pub fn close(&self, file: &str) -> Result<()> {
        self.refuse_over(if self.live { 2 } else { 5 })?;
        let tell = |total: usize, thing: &str, sentence: &dyn Fn(String) -> String| {
            if total > 0 {
                self.listener.tell(format_args!("{file}: {}", sentence(count(total, thing))));
            }
        };
        let list = |faults: &Faults| {
            faults.first_few.iter().for_each(|fault| self.listener.tell(format_args!("  {fault}")))
        };
        let (strays, damaged) = (&self.stray_lines, &self.damaged_rows);
        tell(self.repeats, "repeat", &|repeats| format!("skipped {repeats} of the header"));
        tell(strays.count, "stray line", &|lines| format!("skipped {lines}, starting with"));
        list(strays);
        tell(damaged.count, "damaged row", &|rows| format!("left gaps for {rows}, starting with"));
        list(damaged);
        let recordings = if self.parts > 0 { self.parts + 1 } else { 0 };
        tell(recordings, "recording", &|all| format!("blank lines divide it into {all}"));
        tell(self.empty_rows, "gap", &|gaps| {
            format!("{gaps} in {}, where every reading is missing", count(self.rows, "row"))
        });
        tell(self.partial_rows, "row", &|rows| {
            format!("some readings are missing in {rows}. The other columns still count there")
        });
        ensure!(self.rows > 0, "{file}: there are no rows under the header");
        Ok(())
    }
}
