//! A model in the core's form, and the faults that the core finds in its numbers.

use super::{Alarm, MAX_CEILING, Spec};
use crate::kinds::{Distribution, Part, check_len, check_names, check_rows};
use crate::text::some_of;
use anyhow::{Context, Result, anyhow, ensure};
use uhmm::parts::{PartMut, Sizes};
use uhmm::raw::{Input, ModelMut, Probabilities, TablesMut, sizes};
use uhmm::{Error, Table};

/// The most intervals of plausible readings in a column.
const MAX_INTERVALS: usize = 32;

/// The memory of a [`Built`].
#[derive(Default)]
pub struct Storage {
    model: Vec<u32>,
    parts: Vec<Vec<f32>>,
}

/// A model that the core's training can change.
pub struct Built<'a> {
    /// The chain, and any table of symbols.
    pub model: ModelMut<'a>,
    /// Its parts, if it reads readings.
    pub parts: Vec<PartMut<'a>>,
}

fn build_part<'a>(
    part: &Part,
    states: usize,
    words: &'a mut Vec<f32>,
) -> Result<PartMut<'a>, Error> {
    let core = part.core_part().ok_or(Error::Size)?;
    let sizes = Sizes {
        states: states as u16,
        features: part.columns().len() as u16,
        size: core.size as u16,
    };
    words.resize(PartMut::words(core.kind, sizes).ok_or(Error::Size)?, 0.0);
    let parameters = [core.prefix, part.tables().concat()].concat();
    let mut built = PartMut::build(core.kind, sizes, &parameters, words)?;
    if !part.ranges().is_empty() {
        built.set_ranges(part.ranges())?;
    }
    Ok(built)
}

impl Spec {
    /// The parts that the core scores as such.
    fn core_parts(&self) -> &[Part] {
        if self.emission.input() == Input::Readings { self.emission.parts() } else { &[] }
    }

    /// A chain, and any table of symbols.
    fn build_chain<'a>(
        &self,
        start: &[f32],
        transition: &[f32],
        words: &'a mut Vec<u32>,
    ) -> Result<ModelMut<'a>, Error> {
        let (symbols, emission) =
            (self.emission.symbol_count(), &self.emission.symbol_table().concat());
        let tables = Probabilities { symbols, start, transition, emission };
        words.resize(sizes::model_words(start.len(), symbols), 0);
        let mut model = ModelMut::build(&tables, words)?;
        if !self.end.is_empty() {
            model.chain.set_end(&self.end)?;
        }
        Ok(model)
    }

    /// As training has it, with one state for all of its copies.
    pub(crate) fn build<'a>(&self, storage: &'a mut Storage) -> Result<Built<'a>, Error> {
        self.build_with(&self.start, &self.transition.concat(), storage)
    }

    /// As it runs. Its parts still have one state for all of its copies.
    pub(crate) fn build_unfolded<'a>(&self, storage: &'a mut Storage) -> Result<Built<'a>, Error> {
        if self.copies.is_empty() {
            return self.build(storage);
        }
        let chain = self.unfolded();
        self.build_with(&chain.start, &chain.transition, storage)
    }

    fn build_with<'a>(
        &self,
        start: &[f32],
        transition: &[f32],
        storage: &'a mut Storage,
    ) -> Result<Built<'a>, Error> {
        storage.parts.resize(self.core_parts().len(), Vec::new());
        let each = self.core_parts().iter().zip(&mut storage.parts);
        let parts = each.map(|(part, words)| build_part(part, self.states.len(), words));
        Ok(Built {
            parts: parts.collect::<Result<_, _>>()?,
            model: self.build_chain(start, transition, &mut storage.model)?,
        })
    }

    /// Takes on what training has changed in a model that was built from it.
    pub(crate) fn update(&mut self, Built { model, parts }: &Built) -> Result<(), Error> {
        let (states, model) = (self.states.len(), model.view());
        let mut transition = vec![0.0; states * states];
        let mut tables = vec![0.0; states * model.emission().symbols()];
        model.probabilities(TablesMut {
            start: &mut self.start,
            transition: &mut transition,
            emission: &mut tables,
        })?;
        self.transition = transition.chunks(states).map(<[f32]>::to_vec).collect();
        self.end = model.chain().end().to_vec();
        for (part, built) in self.core_parts().iter().zip(parts) {
            tables.extend(&built.parameters()[part.core_part().ok_or(Error::Size)?.prefix.len()..]);
        }
        self.emission.set_tables(tables);
        Ok(())
    }

    /// The core's error for the chain or for one part, in the terms of a model file.
    fn explain(&self, error: Error, part: &Part) -> anyhow::Error {
        let row = match error {
            Error::Probability { row, .. }
            | Error::RowSum { row, .. }
            | Error::Parameter { row } => row,
            _ => 0,
        };
        let state = self.states.get(row).map_or("", String::as_str);
        let distribution = |table| match table {
            Table::Start => Some(Distribution { name: "\"start\"".into(), entries: &self.start }),
            Table::End => Some(Distribution { name: "\"end\"".into(), entries: &self.end }),
            Table::Transition => Some(Distribution {
                name: format!("the transition row of state {state:?}"),
                entries: &self.transition[row],
            }),
            _ => part.distribution(row, state),
        };
        let cause = match error {
            Error::Probability { table, .. } => distribution(table)
                .map(|own| format!("{} has an entry that is not a probability", own.name)),
            Error::RowSum { table, .. } => {
                distribution(table).map(|Distribution { name, entries }| {
                    let sum =
                        (entries.iter().copied().map(f64::from).sum::<f64>() * 1e5).round() / 1e5;
                    format!(
                        "{name} does not sum to 1: its sum is {}, and the tolerance is 0.01",
                        sum as f32
                    )
                })
            }
            _ => None,
        };
        anyhow!(cause.unwrap_or_else(|| part.requirement(state)))
    }

    fn check_plausible(&self) -> Result<()> {
        if !self.plausible.is_empty() {
            check_len(
                "\"plausible\"",
                self.plausible.len(),
                self.reads().columns().len(),
                "columns",
            )?;
        }
        for (own, (part, place)) in self.plausible.iter().zip(self.reads().by_column()) {
            let is_in_order = own.as_flattened().is_sorted()
                && own.as_flattened().iter().all(|end| end.is_finite());
            let column = &part.columns()[place];
            ensure!(
                is_in_order && own.len() <= MAX_INTERVALS,
                "\"plausible\" has at most {MAX_INTERVALS} intervals for column {column:?}, in order and within ±3.4e38"
            );
            ensure!(
                own.is_empty() || part.is_measured(),
                "column {column:?} of a {} emission has no \"plausible\" readings",
                part.name()
            );
        }
        Ok(())
    }

    /// Checks the names and the shapes, and then lets the core check the numbers. A fault names its state or
    /// its table.
    pub fn check(&mut self) -> Result<()> {
        let states = self.states.len();
        check_names("states", &self.states, uhmm::MAX_STATES)?;
        check_len("\"start\"", self.start.len(), states, "states")?;
        if !self.end.is_empty() {
            check_len("\"end\"", self.end.len(), states, "states")?;
        }
        check_rows("\"transition\"", &self.transition, &self.states, states, "states")?;
        self.emission.check_shapes(&self.states)?;
        ensure!(
            self.alarm.is_none_or(|alarm| alarm.surprise.is_finite() && (0.0..=1.0).contains(&alarm.rate)),
            "\"alarm\" has a finite \"surprise\", and a \"rate\" from 0 to 1"
        );
        let is_sound = |Alarm { surprise, ceiling, gap, .. }| {
            ceiling.is_none_or(|own| own > surprise.max(0.0) && own <= MAX_CEILING)
                && gap.is_none_or(|own| (-1000.0..0.0).contains(&own))
        };
        ensure!(
            self.alarm.is_none_or(is_sound),
            "an alarm's \"ceiling\" is above its \"surprise\" and 0, and at most {MAX_CEILING}. Its \"gap\" is from -1000 to below 0"
        );
        if let Some(monitor) = &self.monitor {
            let is_gaussian = matches!(self.emission.only(), Some(Part::Gaussian(_)));
            ensure!(
                self.is_plain() && is_gaussian,
                "a \"monitor\" is for a plain model with a gaussian emission"
            );
            monitor.check(&self.states, &self.emission).context("\"monitor\"")?;
        }
        self.check_structure()?;
        self.check_plausible()?;
        let parts = self.emission.parts();
        self.build_chain(&self.start, &self.transition.concat(), &mut Vec::new())
            .map_err(|error| self.explain(error, &parts[0]))?;
        for part in parts {
            let checked = match part {
                Part::Codebook(codebook) => codebook.with_view(|_| Ok(())),
                Part::Classifier(classifier) => classifier.record::<f32>().map(drop),
                _ if self.core_parts().is_empty() => Ok(()),
                _ => build_part(part, states, &mut Vec::new()).map(drop),
            };
            checked.map_err(|error| match parts.len() {
                1 => self.explain(error, part),
                _ => self
                    .explain(error, part)
                    .context(format!("the part for {}", some_of(part.columns()))),
            })?;
        }
        ensure!(
            self.end.is_empty() || self.fewest_rows().is_some(),
            "no path leads from \"start\" to \"end\""
        );
        Ok(())
    }
}
