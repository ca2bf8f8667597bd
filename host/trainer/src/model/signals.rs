//! The integer signals of a front end: what each stands for, and the record that the core runs.

use super::features::{Operation, Statistic, Transform, word};
use super::front_end::FrontEnd;
use crate::kinds::Range;
use anyhow::{Result, ensure};
use std::ops;
use uhmm::fixed::ONE;
use uhmm::raw::front_end::{
    self as core, Column, Definition, Feature, Interval, MAX_SIGNAL, Stage,
};

/// The most features that a front end gives.
const MAX_FEATURES: usize = 64;
/// The floor of a logarithm or a correlation.
const PURE_FLOOR: f64 = 0.02;

/// One integer signal.
#[derive(Clone)]
pub struct Signal {
    pub name: String,
    /// What 1 stands for.
    pub unit: f64,
    /// The least size that is told from 0.
    pub floor: f64,
    /// A bit for each column that it comes from.
    columns: u32,
}

/// All of a front end's signals, and the stages that make them.
#[derive(Default)]
pub struct Signals {
    all: Vec<Signal>,
    /// The first of those that the next stage reads.
    first: usize,
    stages: Vec<Stage>,
    floors: Vec<u32>,
}

impl Signal {
    /// A number with no unit, in Q16.
    fn pure(name: String, columns: u32) -> Self {
        Self { name, unit: 1.0 / f64::from(ONE), floor: PURE_FLOOR, columns }
    }
}

impl Signals {
    /// The latest few. After the last stage they are the features.
    pub fn latest(&self) -> &[Signal] {
        &self.all[self.first..]
    }

    fn places(&self) -> ops::Range<u32> {
        self.first as u32..self.all.len() as u32
    }

    fn add(
        &mut self,
        operation: core::Operation,
        stage: Stage,
        outputs: Vec<Signal>,
        keeps: bool,
    ) -> Result<()> {
        let floor =
            |own: &Signal| (own.floor / own.unit).round().clamp(1.0, MAX_SIGNAL.into()) as u32;
        let floors = Vec::from_iter(self.latest().iter().map(floor));
        self.floors.extend(floors.into_iter().filter(|_| operation.has_floors()));
        self.stages.push(stage);
        self.first = if keeps { self.first } else { self.all.len() };
        for mut own in outputs {
            // A list such as +difference,+difference makes one signal twice.
            while self.all.iter().any(|other| other.name == own.name) {
                own.name += "'";
            }
            self.all.push(own);
        }
        let count = self.latest().len();
        ensure!(
            (1..=MAX_FEATURES).contains(&count),
            "a front end gives 1 to {MAX_FEATURES} features, and this gives {count}"
        );
        Ok(())
    }

    fn apply(&mut self, Operation { transform, adds }: Operation) -> Result<()> {
        let (inputs, name) = (self.latest(), |own: &Signal| format!("{transform}({})", own.name));
        let renamed =
            || inputs.iter().map(|own| Signal { name: name(own), ..own.clone() }).collect();
        let (operation, length, outputs) = match transform {
            Transform::Smooth(length) => (core::Operation::Smooth, length, renamed()),
            Transform::Residual(length) => (core::Operation::Residual, length, renamed()),
            Transform::Log => {
                let each = inputs.iter().map(|own| Signal::pure(name(own), own.columns));
                (core::Operation::Log, 1, each.collect())
            }
            Transform::Magnitude => {
                let unit = inputs[0].unit;
                ensure!(
                    inputs.iter().all(|own| own.unit == unit),
                    "a magnitude cannot mix logarithms with other signals"
                );
                let floor = inputs.iter().map(|own| own.floor).fold(0.0, f64::max);
                let columns = inputs.iter().fold(0, |all, own| all | own.columns);
                (
                    core::Operation::Magnitude,
                    1,
                    vec![Signal {
                        name: format!(
                            "|{}|",
                            inputs
                                .iter()
                                .take(4)
                                .map(|own| &*own.name)
                                .collect::<Vec<_>>()
                                .join(" ")
                        ),
                        unit,
                        floor,
                        columns,
                    }],
                )
            }
        };
        self.add(operation, Stage::new(operation, self.places(), length, &[]), outputs, adds)
    }

    fn summarise(&mut self, statistics: &[Statistic], block: u32) -> Result<()> {
        let (inputs, mut outputs) = (self.latest(), Vec::new());
        for &statistic in statistics {
            let nexts = inputs.iter().cycle().skip(1);
            for (own, next) in inputs.iter().zip(nexts).take(statistic.count(inputs.len())) {
                let name = |of: &str| format!("{}({of})", word(statistic));
                outputs.push(match statistic {
                    Statistic::Mean => Signal { name: name(&own.name), ..own.clone() },
                    Statistic::Correlation => Signal::pure(
                        name(&format!("{} {}", own.name, next.name)),
                        own.columns | next.columns,
                    ),
                    _ => Signal::pure(name(&own.name), own.columns),
                });
            }
        }
        let stage = Stage::new(core::Operation::Block, self.places(), block, statistics);
        self.add(core::Operation::Block, stage, outputs, false)
    }
}

/// One column, in the units of the log.
pub(crate) struct Scale {
    pub range: Range,
    pub origin: f64,
    /// What 1 stands for in its signal, and in a reading in fixed point.
    pub unit: f64,
    pub resolution: f64,
}

impl Scale {
    pub fn signal(&self, value: f64) -> i32 {
        ((value - self.origin) / self.unit).round() as i32
    }
}

/// One number of a reading: `f32`, or `i32` in whole units.
pub(crate) trait Reading: core::Number {
    fn of(value: f32, scale: &Scale) -> Self;
    fn column(scale: &Scale) -> Column<Self>;
    /// As a [`Feature`] has it.
    fn unit(unit: f64) -> Self;
}

impl Reading for f32 {
    fn of(value: f32, _: &Scale) -> Self {
        value
    }

    fn column(scale @ &Scale { range: [least, greatest], unit, .. }: &Scale) -> Column<Self> {
        // A reading of −0 is in a range that starts at 0.
        let least = if least == 0.0 { -0.0 } else { least };
        let offset = scale.signal(least.into());
        Column {
            least,
            width: (greatest - least).abs(),
            gain: (1.0 / unit) as Self,
            shift: 0,
            offset,
        }
    }

    fn unit(unit: f64) -> Self {
        unit as Self
    }
}

impl Reading for i32 {
    fn of(value: f32, scale: &Scale) -> Self {
        ((f64::from(value) / scale.resolution).round() as Self).max(-Self::MAX)
    }

    fn column(scale: &Scale) -> Column<Self> {
        let [least, greatest] = scale.range.map(|end| Self::of(end, scale));
        let (width, offset) =
            (greatest.abs_diff(least), scale.signal(f64::from(least) * scale.resolution));
        let shift = width.max(1).leading_zeros();
        let gain = libm::scalbn(scale.resolution / scale.unit, 32 - shift as Self).round() as u32;
        Column { least, width: width as Self, gain: gain as Self, shift, offset }
    }

    fn unit(_: f64) -> Self {
        1
    }
}

impl FrontEnd {
    /// Each column's signal, in about the finest unit in which none can pass [`MAX_SIGNAL`]. Its floor is a whole number
    /// of those, so that no feature depends on the ranges. The columns of a magnitude share both.
    fn columns(&self) -> Result<Vec<Signal>> {
        let (mut growth, mut signals, mut is_shared) = (1.0, self.origins.len() as f64, false);
        for &Operation { transform, adds } in &self.features.before {
            let (gain, outputs) = match transform {
                Transform::Magnitude => (signals.sqrt(), 1.0),
                Transform::Residual(_) => (2.0, signals),
                Transform::Log | Transform::Smooth(_) => (1.0, signals),
            };
            (growth, signals) = (growth * gain, if adds { signals + outputs } else { outputs });
            is_shared |= transform == Transform::Magnitude;
        }
        let each = self.reads.valid().into_iter().zip(&self.origins).zip(&self.floors);
        let units = Vec::from_iter(each.map(|((range, &origin), &floor)| {
            let furthest = range.map(|end| (f64::from(end) - f64::from(origin)).abs());
            furthest.into_iter().fold(floor.into(), f64::max) * growth / f64::from(MAX_SIGNAL)
        }));
        let (coarsest, highest) = (
            units.iter().copied().fold(0.0, f64::max),
            self.floors.iter().copied().fold(0.0, f32::max),
        );
        let signal = |(column, name): (usize, &String)| {
            let (unit, floor) =
                if is_shared { (coarsest, highest) } else { (units[column], self.floors[column]) };
            let (floor, columns) = (f64::from(floor), 1 << column);
            ensure!(
                floor >= unit,
                "the range of column {name:?} is too wide for the front end to resolve steps of {floor}. Train a new model without --from, on logs that cover the whole range"
            );
            Ok(Signal { name: name.clone(), unit: floor / (floor / unit).floor(), floor, columns })
        };
        self.reads.columns().iter().enumerate().map(signal).collect()
    }

    /// Works out its signals, or why it cannot have them.
    pub fn signals(&self) -> Result<Signals> {
        let mut signals = Signals { all: self.columns()?, ..Signals::default() };
        self.features.before.iter().try_for_each(|&own| signals.apply(own))?;
        if self.features.has_blocks() {
            signals.summarise(&self.features.statistics, self.block)?;
        }
        self.features.after.iter().try_for_each(|&own| signals.apply(own))?;
        Ok(signals)
    }

    /// Its record, with each column's `plausible` readings if it has any.
    pub(crate) fn record<S: Reading>(&self, plausible: &[Vec<Range>]) -> Result<Vec<u32>> {
        let (signals, mut record) = (self.signals()?, Vec::new());
        let each = self.reads.valid().into_iter().zip(self.reads.units()).zip(&self.origins);
        let scales =
            Vec::from_iter(each.zip(&signals.all).map(|(((range, resolution), &origin), own)| {
                Scale { range, origin: origin.into(), unit: own.unit, resolution }
            }));
        let intervals = (0..).zip(&scales).zip(plausible).flat_map(|((column, scale), all)| {
            all.iter().map(move |range| Interval {
                column,
                range: range.map(|end| S::of(end, scale)),
                signal: scale.signal(range[0].clamp(scale.range[0], scale.range[1]).into()),
            })
        });
        let feature = |own: &Signal| Feature { unit: S::unit(own.unit), columns: own.columns };
        let parts = Definition {
            columns: &Vec::from_iter(scales.iter().map(S::column)),
            intervals: &Vec::from_iter(intervals),
            stages: &signals.stages,
            floors: &signals.floors,
            features: &Vec::from_iter(signals.latest().iter().map(feature)),
        };
        parts.write(&mut record);
        Ok(record)
    }
}
