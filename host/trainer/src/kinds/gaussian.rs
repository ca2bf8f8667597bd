//! Measurements, with an independent Gaussian for each state and column.

use super::kind::{Component, CorePart, Kind, Range, Rows, Table, flat, shift};
use super::numbers::read;
use super::shapes::check_rows;
use crate::k_means::Moments;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use uhmm::{Random, raw::GaussianParameters};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Gaussian {
    pub columns: Vec<String>,
    #[serde(deserialize_with = "read")]
    pub means: Rows,
    #[serde(deserialize_with = "read")]
    pub variances: Rows,
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub ranges: Vec<Range>,
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub resolutions: Vec<f32>,
}

impl Gaussian {
    /// With each state as the whole data set is.
    pub(crate) fn blank(columns: &[String], moments: &[Moments], states: usize) -> Self {
        Self {
            columns: columns.to_vec(),
            means: vec![moments.iter().map(|own| own.mean).collect(); states],
            variances: vec![moments.iter().map(|own| own.variance).collect(); states],
            ranges: Vec::new(),
            resolutions: Vec::new(),
        }
    }
}

impl Kind for Gaussian {
    fn name(&self) -> &'static str {
        "gaussian"
    }

    fn columns(&self) -> &[String] {
        &self.columns
    }

    fn columns_mut(&mut self) -> &mut Vec<String> {
        &mut self.columns
    }

    fn check(&mut self, states: &[String]) -> Result<()> {
        check_rows("\"means\"", &self.means, states, self.columns.len(), "columns")?;
        check_rows("\"variances\"", &self.variances, states, self.columns.len(), "columns")
    }

    fn requirement(&self, state: &str) -> String {
        format!("state {state:?} needs finite means, and variances from 1e-36 to 1e36")
    }

    fn describe(&self, states: &[String]) -> Vec<Table> {
        let roots = |row: &Vec<f32>| row.iter().map(|variance| variance.sqrt()).collect();
        let deviations = Vec::from_iter(self.variances.iter().map(roots));
        vec![
            Table::new("Means", &self.columns, states, &self.means),
            Table::new("Standard deviations", &self.columns, states, &deviations),
        ]
    }

    fn ranges(&self) -> &[Range] {
        &self.ranges
    }

    fn resolutions(&self) -> &[f32] {
        &self.resolutions
    }

    fn has_units(&self) -> bool {
        true
    }

    fn set_scales(&mut self, ranges: &[Range], resolutions: &[f32]) {
        (self.ranges, self.resolutions) = (ranges.to_vec(), resolutions.to_vec());
    }

    fn tables_mut(&mut self) -> Vec<Vec<&mut f32>> {
        vec![flat(&mut self.means), flat(&mut self.variances)]
    }

    fn means_mut(&mut self) -> Vec<&mut f32> {
        flat(&mut self.means)
    }

    fn forget(&mut self) {
        self.means.clear();
        self.variances.clear();
    }

    fn parameters(&self) -> usize {
        2 * self.columns.len()
    }

    fn components(&self, state: usize, place: usize) -> Vec<Component> {
        vec![Component {
            weight: 1.0,
            mean: self.means[state][place],
            variance: self.variances[state][place],
        }]
    }

    /// To the core it is a mixture of one, whose weights are 1.
    fn core_part(&self) -> Option<CorePart> {
        Some(CorePart {
            kind: &uhmm::parts::Mixture::KIND,
            size: 1,
            prefix: vec![1.0; self.means.len()],
        })
    }

    /// That mixture would draw its one component too, and a seed would give other rows than it always has.
    fn draw(&self, state: usize, _: u8, random: &mut Random, row: &mut [f32]) -> bool {
        let own =
            GaussianParameters { means: &self.means[state], variances: &self.variances[state] };
        own.sample(0, random, row).is_ok()
    }

    fn has_variances(&self) -> bool {
        true
    }

    fn widen(&mut self, added: &[f32]) {
        for row in &mut self.variances {
            row.iter_mut().zip(added).for_each(|(own, more)| *own += more);
        }
    }

    fn perturb(&mut self, state: usize, random: &mut Random) {
        for (mean, &variance) in self.means[state].iter_mut().zip(&self.variances[state]) {
            shift(mean, variance, random);
        }
    }
}
