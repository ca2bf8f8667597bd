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
    /// The rows so far, those that lack some values and all, the repeats of the header, and the
    /// sequences that blank lines ended.
    pub rows: usize,
    pub lacking: [usize; 2],
    pub repeats: usize,
    pub parts: usize,
    /// The lines that went on with the row above them.
    pub joined: usize,
    /// For stray lines and for damaged rows: how many there were, and the first few.
    pub faults: [(usize, Vec<Error>); 2],
}

impl Account {
    pub fn add(&mut self, kind: &Fault, fault: Error) -> Result<()> {
        ensure!(!self.strict && !matches!(kind, Fault::Refused(_)), fault);
        let (count, first) = &mut self.faults[usize::from(matches!(kind, Fault::Damaged(_)))];
        *count += 1;
        // A pipe may never end, so its faults are told as they come, and ever more seldom.
        if self.live && count.is_power_of_two() {
            self.listener.tell(format_args!("{fault} ({count} so far)"));
        }
        first.extend((*count <= 3).then_some(fault));
        // Do not read all of a long file that is plainly misread.
        if !self.live && self.faults[1].0 >= 1000 { self.refuse_over(2) } else { Ok(()) }
    }

    /// Refuses if more than one row in so many is damaged.
    fn refuse_over(&self, share: usize) -> Result<()> {
        let ((damaged, first), rows) = (&self.faults[1], count(self.rows, "row"));
        const MISREAD: &str = "damaged, the format is probably misread";
        ensure!(damaged * share <= self.rows, "{}\nWith {damaged} of {rows} {MISREAD}", first[0]);
        Ok(())
    }

    /// Refuses a log with too much damage, and otherwise reports on it.
    pub fn close(&self, file: &str) -> Result<()> {
        self.refuse_over(if self.live { 2 } else { 5 })?;
        let rows = format!(" in {}, where no cell has a value", count(self.rows, "row"));
        let [(strays, skipped), (damaged, gaps)] = &self.faults;
        for (done, total, thing, more, first) in [
            ("skipped ", self.repeats, "repeat", " of the header", &[][..]),
            ("skipped ", *strays, "stray line", ", starting with", skipped),
            ("left gaps for ", *damaged, "damaged row", ", starting with", gaps),
            ("blank lines part ", self.parts + self.parts.min(1), "recording", "", &[]),
            ("", self.lacking[1], "gap", &rows, &[]),
            ("used the other cells of ", self.lacking[0], "row", " with a missing one", &[]),
        ] {
            (total > 0).then(|| {
                self.listener.tell(format_args!("{file}: {done}{}{more}", count(total, thing)))
            });
            first.iter().for_each(|fault| self.listener.tell(format_args!("  {fault}")));
        }
        ensure!(self.rows > 0, "{file}: there are no rows under the header");
        Ok(())
    }
}
