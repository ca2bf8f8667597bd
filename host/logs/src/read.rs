//! Reading the logs to train on.

use crate::clock::Clock;
use crate::columns;
use crate::log::Log;
use crate::mixed::Sensors;
use crate::names::{expand, rejoin};
use crate::recording::{Input, Recording};
use crate::rows::{Columns, Observed};
use crate::survey::Survey;
use crate::table::{Source, Table};
use crate::timeline::Timeline;
use anyhow::{Context, Result, ensure};
use uhmm_trainer::Labels;
use uhmm_trainer::text::{count, same_name, some_of};
use uhmm_trainer::train::{Kind, Options};

/// The columns of a log that could be a sensor's, among those that no `others` are.
fn sensors(table: &mut Table, others: Columns) -> Result<Vec<String>> {
    let rows = table.survey()?;
    let mut survey = Survey::new(table, others, rows)?;
    let clock = Clock::find(table, &survey);
    if clock.as_ref().is_some_and(|clock| clock.runs_backwards) {
        survey.rows.reverse();
    }
    let mut sensors = Sensors::find(table, &survey, clock.as_ref())?;
    survey
        .rows
        .iter()
        .filter(|row| table.is_whole(row))
        .try_for_each(|row| sensors.check(table, row))?;
    columns::by_default(table, &survey)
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
    pub fn read(&self, logs: &[Recording]) -> Result<Log> {
        let Self { source, options, .. } = self;
        let from = options.from.as_ref();
        let labels = from.map_or(Vec::new(), |from| from.models[0].label_names());
        let others = Columns {
            observed: &[],
            label: self.label,
            sequence: source.sequence.as_deref(),
            class: self.class,
            spellings: from.map_or([&[], &[]], |from| [&labels, &from.classes]),
            left_right: options.left_right
                || from.is_some_and(|from| from.models[0].is_left_right()),
            is_spotted: options.is_for_spotter(),
        };
        let open = |recording: &Recording, observed: &[String]| {
            recording.table(source, &Columns { observed, ..others }.names(), false)
        };
        let own = from.map_or(&[][..], |from| from.reads().columns());
        let wanted = if self.observed.is_empty() { own } else { &self.observed };
        // A pattern is no help in finding the header.
        let has_patterns = self.observed.iter().any(|name| name.contains('*'));
        let mut tables = vec![open(&logs[0], if has_patterns { &[] } else { wanted })?];
        let mut observed = rejoin(wanted, &tables[0].columns);
        if has_patterns {
            observed = expand(&observed, &tables[0].columns, &others.names())
                .with_context(|| tables[0].name.clone())?;
        }
        ensure!(
            from.is_none() || observed.len() == own.len(),
            "the model observes {}: {}",
            count(own.len(), "column"),
            some_of(own)
        );
        if observed.is_empty() {
            observed = sensors(&mut tables[0], others)?;
        }
        ensure!(
            observed.len() <= uhmm::MAX_FEATURES,
            "at most {} columns can be observed",
            uhmm::MAX_FEATURES
        );
        // One short recording may not show what its column holds.
        let is_open = from.is_none() && options.kind().is_none() && observed.len() == 1;
        for recording in logs[1..].iter().take(if is_open { 15 } else { 0 }) {
            tables.push(open(recording, &observed)?);
        }
        let cells = match from {
            Some(from) => Observed::of(from.reads()),
            None => self.contents(&mut tables, &observed)?,
        };
        let (mut log, mut tables) = (Log::default(), tables.into_iter());
        for recording in logs {
            let mut table = tables.next().map_or_else(|| open(recording, &observed), Ok)?;
            let columns = Columns { observed: &observed, ..others };
            let timeline = self.timeline(&mut table, columns)?;
            let class = self.class_from_name.then(|| recording.class()).transpose()?;
            let Input { rows, timeline } = Input::new(table, columns, cells.clone(), timeline)?;
            log.append(rows, class.as_deref(), timeline)?;
        }
        Ok(log)
    }

    /// Surveys a log for its time, and refuses one that no model could learn from.
    fn timeline(&self, table: &mut Table, named: Columns) -> Result<Timeline> {
        let Options { from, kinds, .. } = self.options;
        let rows = table.survey()?;
        let mut survey = Survey::new(table, named, rows)?;
        let timeline = Timeline::for_training(table, &mut survey, named)?;
        // A gesture may be one long rise, and a model or the user may have settled what a column is.
        let is_settled = |at: usize| {
            let mut chosen =
                kinds.iter().filter(|own| own.kind == Kind::Gaussian).flat_map(|own| &own.column);
            from.is_some()
                || named.left_right
                || chosen.any(|name| same_name(name, &table.columns[at]))
        };
        let open = Vec::from_iter(survey.observed.iter().copied().filter(|&at| !is_settled(at)));
        columns::refuse_totals(table, &survey, &open).map(|()| timeline)
    }

    /// Whether each of a new model's columns holds symbols or numbers, by its kind or else by its first rows.
    fn contents(&self, tables: &mut [Table], observed: &[String]) -> Result<Vec<Observed>> {
        let open =
            Vec::from_iter(observed.iter().filter(|name| self.options.kind_of(name).is_none()));
        let is_alone = observed.len() == 1
            && !self.options.shapes_gaussians()
            && !self.options.normal
            && self.options.features.is_none()
            && self.options.block.is_none();
        let mut by_content =
            columns::hold_symbols(tables, &open, self.label, is_alone)?.into_iter();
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
