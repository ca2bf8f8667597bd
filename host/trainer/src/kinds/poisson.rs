//! Counts of events, with a rate for each state and column. With shapes they come in bursts.

use super::kind::{Cell, Component, CorePart, Kind, Range, Rows, Table, flat};
use super::numbers::read;
use super::shapes::check_rows;
use crate::k_means::Moments;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use uhmm::{Random, parts::NegativeBinomial};

/// The greatest rate, and the greatest count to learn from.
const GREATEST: f32 = 1e9;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Poisson {
    pub columns: Vec<String>,
    #[serde(deserialize_with = "read")]
    pub rates: Rows,
    /// For each column, the shape r of a negative binomial, whose variance is rate + rate² / r.
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<f32>,
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub ranges: Vec<Range>,
}

impl Poisson {
    /// With each state as the whole data set is.
    pub(crate) fn blank(
        columns: &[String],
        moments: &[Moments],
        shapes: &[f32],
        states: usize,
    ) -> Self {
        let rates = vec![moments.iter().map(|own| own.mean.max(1e-6)).collect(); states];
        Self { columns: columns.to_vec(), rates, shapes: shapes.to_vec(), ranges: Vec::new() }
    }

    /// Whether a value is one that it can learn from.
    pub(crate) fn is_count(value: f32) -> bool {
        value.fract() == 0.0 && (0.0..=GREATEST).contains(&value)
    }
}

impl Kind for Poisson {
    fn name(&self) -> &'static str {
        "poisson"
    }

    fn columns(&self) -> &[String] {
        &self.columns
    }

    fn columns_mut(&mut self) -> &mut Vec<String> {
        &mut self.columns
    }

    fn check(&mut self, states: &[String]) -> Result<()> {
        let [least, greatest] = NegativeBinomial::SHAPES;
        ensure!(
            [0, self.columns.len()].contains(&self.shapes.len())
                && self.shapes.iter().all(|shape| (least..=greatest).contains(shape)),
            "\"shapes\" has a number from {least} to {greatest:e} for each column"
        );
        check_rows("\"rates\"", &self.rates, states, self.columns.len(), "columns")
    }

    fn requirement(&self, state: &str) -> String {
        format!("state {state:?} needs rates from 1e-30 to 1e9")
    }

    fn describe(&self, states: &[String]) -> Vec<Table> {
        let shapes = (!self.shapes.is_empty()).then(|| {
            Table::new(
                "Bursts",
                &self.columns,
                &["shape".into()],
                std::slice::from_ref(&self.shapes),
            )
        });
        [Table::new("Mean counts", &self.columns, states, &self.rates)]
            .into_iter()
            .chain(shapes)
            .collect()
    }

    fn ranges(&self) -> &[Range] {
        &self.ranges
    }

    fn set_scales(&mut self, ranges: &[Range], _: &[f32]) {
        self.ranges = ranges.iter().map(|&[_, greatest]| [0.0, greatest.max(1.0).ceil()]).collect();
    }

    fn valid(&self, place: usize) -> Range {
        let all = [0.0, 2.0 * GREATEST];
        self.ranges.get(place).unwrap_or(&all).map(|end| end.clamp(all[0], all[1]))
    }

    fn cell(&self, value: f32) -> Cell<'_> {
        Cell::Whole(value)
    }

    fn tables_mut(&mut self) -> Vec<Vec<&mut f32>> {
        vec![flat(&mut self.rates)]
    }

    fn forget(&mut self) {
        self.rates.clear();
    }

    fn parameters(&self) -> usize {
        self.columns.len()
    }

    fn components(&self, state: usize, place: usize) -> Vec<Component> {
        let rate = self.rates[state][place];
        let bursts = self.shapes.get(place).map_or(0.0, |shape| rate * rate / shape);
        vec![Component { weight: 1.0, mean: rate, variance: rate + bursts }]
    }

    fn core_part(&self) -> Option<CorePart> {
        let kind: &dyn uhmm::parts::Kind =
            if self.shapes.is_empty() { &uhmm::parts::Poisson } else { &NegativeBinomial };
        Some(CorePart { kind, size: 1, prefix: self.shapes.clone() })
    }

    fn has_fixed_point(&self) -> bool {
        false
    }

    fn steadied(&self, count: f32) -> f32 {
        count.sqrt()
    }

    fn perturb(&mut self, state: usize, random: &mut Random) {
        for rate in &mut self.rates[state] {
            *rate = (*rate * (0.5 + random.uniform())).clamp(1e-30, GREATEST);
        }
    }
}
