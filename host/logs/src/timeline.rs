//! What a log's clock says must be done to its rows, to make each a step forward in time.

use crate::changes::{has_only_changes, silences};
use crate::clock::Clock;
use crate::mixed::Sensors;
use crate::rows::Columns;
use crate::survey::Survey;
use crate::table::Table;
use anyhow::Result;

/// By default, the rows are taken as they come.
#[derive(Default)]
pub struct Timeline {
    /// There is one only if some step must be known.
    pub(crate) clock: Option<Clock>,
    pub(crate) is_newest_first: bool,
    /// Whether each reading holds until the next.
    pub(crate) holds: bool,
    /// Whether a jump in time starts a sequence.
    pub(crate) cuts: bool,
    pub(crate) left_right: bool,
    /// The rows of several sensors lie along no one timeline.
    pub(crate) sensors: Sensors,
}

impl Timeline {
    /// Also puts the survey's rows in the order of time. Recordings of a gesture never hold.
    fn of(table: &Table, survey: &mut Survey, named: Columns) -> Self {
        let left_right = named.left_right || named.is_spotted;
        let Some(clock) = Clock::find(table, survey) else { return Self::default() };
        if clock.runs_backwards {
            survey.rows.reverse();
        }
        let name = &table.columns[clock.columns[0]];
        let holds = clock.is_time
            && !left_right
            && has_only_changes(table, survey, name, &clock.steps(survey));
        Self {
            is_newest_first: clock.runs_backwards,
            holds,
            left_right,
            clock: Some(clock),
            ..Self::default()
        }
    }

    /// For a log that a model is run on. A live pipe is taken as it comes.
    pub fn find(table: &mut Table, named: Columns) -> Result<Self> {
        let sample = std::mem::take(&mut table.sample);
        let mut survey = Survey::new(table, named, sample)?;
        // Most logs are even, and need no more rows to show it.
        let is_uneven =
            |clock: Clock| clock.runs_backwards || silences(&clock.steps(&survey)).contains(&true);
        let is_uneven = !table.account.live && Clock::find(table, &survey).is_some_and(is_uneven);
        table.sample = std::mem::take(&mut survey.rows);
        if !is_uneven {
            return Ok(Self::default());
        }
        survey.rows = table.look_ahead(5000, 4 << 20)?;
        let own = Self::of(table, &mut survey, named);
        Ok(Self { clock: own.clock.filter(|_| own.holds), ..own })
    }

    /// For a log to train on, in which jumps cut.
    pub(crate) fn for_training(table: &Table, survey: &mut Survey, named: Columns) -> Result<Self> {
        let own = Self::of(table, survey, named);
        // A recording that the user has marked out cannot start again from its first state.
        let cuts = !(named.left_right && named.sequence.is_some());
        Ok(Self { cuts, sensors: Sensors::find(table, survey, own.clock.as_ref())?, ..own })
    }

    /// The columns that it reads in every row.
    pub(crate) fn columns(&self) -> impl Iterator<Item = usize> {
        self.clock.iter().flat_map(|own| own.columns.clone()).chain(self.sensors.columns())
    }

    /// Whether the file's rows are its steps, in order.
    pub fn is_plain(&self) -> bool {
        !self.is_newest_first && !self.holds
    }
}
