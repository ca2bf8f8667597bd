//! Measurements, with several Gaussians for each state, or with correlated columns.

use super::kind::{
    Component, CorePart, Distribution, Kind, Range, Rows, Table, even, flat, numbered, rounded,
    shift,
};
use super::numbers::read;
use super::shapes::{check_rows, check_widths};
use crate::k_means::{Moments, k_means};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;
use uhmm::Random;
use uhmm::parts::{MAX_COMPONENTS, MAX_CORRELATED};

/// Whether a Gaussian's columns may be correlated.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Covariance {
    #[default]
    Diagonal,
    Full,
}

/// Each table has an entry for each component of each state. It has either variances or covariances.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Mixture {
    pub columns: Vec<String>,
    #[serde(deserialize_with = "read")]
    pub weights: Rows,
    #[serde(deserialize_with = "read")]
    pub means: Vec<Rows>,
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub variances: Vec<Rows>,
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub covariances: Vec<Vec<Rows>>,
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub ranges: Vec<Range>,
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub resolutions: Vec<f32>,
}

impl Mixture {
    /// With each of `size` components as the whole data set is.
    pub(crate) fn blank(
        columns: &[String],
        moments: &[Moments],
        states: usize,
        size: usize,
        covariance: Covariance,
    ) -> Self {
        let mut this = Self {
            columns: columns.to_vec(),
            weights: even(states, size),
            means: vec![vec![moments.iter().map(|own| own.mean).collect(); size]; states],
            variances: vec![vec![moments.iter().map(|own| own.variance).collect(); size]; states],
            covariances: Vec::new(),
            ranges: Vec::new(),
            resolutions: Vec::new(),
        };
        if covariance == Covariance::Full {
            this.make_full();
        }
        this
    }

    /// The greatest log-density of any of a state's components, with its weight.
    pub(crate) fn peak(&self, state: usize) -> f64 {
        let width = self.columns.len();
        let log_determinant = |component: usize| -> f64 {
            let Some(square) = self.covariances.get(state).map(|own| &own[component]) else {
                return self.variances[state][component]
                    .iter()
                    .map(|&own| libm::log(own.into()))
                    .sum();
            };
            // Gaussian elimination leaves the pivots on the diagonal.
            let mut rows = Vec::from_iter(
                square.iter().map(|row| Vec::from_iter(row.iter().map(|&own| f64::from(own)))),
            );
            for pivot in 0..width {
                let (above, below) = rows.split_at_mut(pivot + 1);
                for row in below {
                    let share = row[pivot] / above[pivot][pivot];
                    row.iter_mut()
                        .zip(&above[pivot])
                        .for_each(|(own, other)| *own -= share * other);
                }
            }
            (0..width).map(|pivot| libm::log(rows[pivot][pivot])).sum()
        };
        let each = self.weights[state].iter().enumerate().map(|(component, &weight)| {
            libm::log(weight.into())
                - 0.5 * (width as f64 * libm::log(TAU) + log_determinant(component))
        });
        each.fold(f64::MIN, f64::max)
    }

    /// Widens any component that is too narrow for readings in whole `units`.
    pub(crate) fn allow_for_rounding(&mut self, units: &[f64]) {
        let (states, size) = (self.weights.len(), self.size());
        for (place, &unit) in units.iter().enumerate() {
            let all = (0..states * size).map(|own| self.variance(own / size, own % size, place));
            for (own, variance) in rounded(all.collect(), unit).into_iter().enumerate() {
                match self.is_full() {
                    true => self.covariances[own / size][own % size][place][place] = variance,
                    false => self.variances[own / size][own % size][place] = variance,
                }
            }
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        !self.covariances.is_empty()
    }

    /// Turns any variances into the diagonals of covariances.
    pub(crate) fn make_full(&mut self) {
        let square = |diagonal: &Vec<f32>| {
            let mut rows = vec![vec![0.0; diagonal.len()]; diagonal.len()];
            diagonal.iter().enumerate().for_each(|(k, &variance)| rows[k][k] = variance);
            rows
        };
        self.covariances
            .extend(self.variances.drain(..).map(|state| state.iter().map(square).collect()));
    }

    /// The components of each state.
    fn size(&self) -> usize {
        self.weights.first().map_or(0, Vec::len)
    }

    fn variance(&self, state: usize, component: usize, place: usize) -> f32 {
        match self.is_full() {
            true => self.covariances[state][component][place][place],
            false => self.variances[state][component][place],
        }
    }

    /// Shows `change` each of a state's variances, with the place of its column.
    fn change_variances(&mut self, state: usize, change: impl Fn(usize, &mut f32)) {
        for row in self.variances.get_mut(state).into_iter().flatten() {
            row.iter_mut().enumerate().for_each(|(place, variance)| change(place, variance));
        }
        for square in self.covariances.get_mut(state).into_iter().flatten() {
            square.iter_mut().enumerate().for_each(|(place, row)| change(place, &mut row[place]));
        }
    }
}

impl Kind for Mixture {
    fn name(&self) -> &'static str {
        if self.is_full() { "full-covariance" } else { "mixture" }
    }

    fn columns(&self) -> &[String] {
        &self.columns
    }

    fn columns_mut(&mut self) -> &mut Vec<String> {
        &mut self.columns
    }

    fn check(&mut self, states: &[String]) -> Result<()> {
        let Self { weights, means, variances, covariances, .. } = &*self;
        let (size, columns) = (self.size(), self.columns.len());
        ensure!(
            (1..=MAX_COMPONENTS).contains(&size),
            "a mixture has 1 to {MAX_COMPONENTS} \"weights\" for each state"
        );
        ensure!(
            variances.is_empty() != covariances.is_empty(),
            "a mixture has either \"variances\" or \"covariances\""
        );
        check_rows("\"weights\"", weights, states, size, "components")?;
        check_rows("\"means\"", means, states, size, "components")?;
        check_widths("each component in \"means\"", means.iter().flatten(), columns)?;
        if !self.is_full() {
            check_rows("\"variances\"", variances, states, size, "components")?;
            return check_widths(
                "each component in \"variances\"",
                variances.iter().flatten(),
                columns,
            );
        }
        ensure!(
            columns <= MAX_CORRELATED,
            "full covariance is for at most {MAX_CORRELATED} columns, and there are {columns}"
        );
        check_rows("\"covariances\"", covariances, states, size, "components")?;
        check_widths("each component in \"covariances\"", covariances.iter().flatten(), columns)?;
        check_widths("each row in \"covariances\"", covariances.iter().flatten().flatten(), columns)
    }

    fn requirement(&self, state: &str) -> String {
        let spreads = if self.is_full() {
            "covariances that are symmetric and positive definite, with "
        } else {
            ""
        };
        format!("state {state:?} needs finite means, and {spreads}variances from 1e-36 to 1e36")
    }

    fn distribution(&self, state: usize, name: &str) -> Option<Distribution<'_>> {
        let entries = self.weights.get(state)?;
        Some(Distribution { name: format!("the \"weights\" row of state {name:?}"), entries })
    }

    fn distributions_mut(&mut self) -> &mut [Vec<f32>] {
        &mut self.weights
    }

    fn describe(&self, states: &[String]) -> Vec<Table> {
        let (columns, size, mut tables) = (&self.columns, self.size(), Vec::new());
        let (mut names, mut deviations) = (Vec::new(), Rows::new());
        for (state, name) in states.iter().enumerate() {
            for component in 0..size {
                names.push(if size == 1 { name.clone() } else { format!("{name} {component}") });
                let each =
                    (0..columns.len()).map(|place| self.variance(state, component, place).sqrt());
                deviations.push(each.collect());
            }
        }
        if size > 1 {
            tables.push(Table::new(
                "Weights of the components",
                &numbered(size),
                states,
                &self.weights,
            ));
        }
        tables.push(Table::new("Means", columns, &names, &self.means.concat()));
        tables.push(Table::new("Standard deviations", columns, &names, &deviations));
        for ((square, name), own) in self.covariances.iter().flatten().zip(&names).zip(&deviations)
        {
            let scaled = |(row, a): (&Vec<f32>, &f32)| {
                row.iter().zip(own).map(|(entry, b)| entry / a / b).collect()
            };
            let correlations = Vec::from_iter(square.iter().zip(own).map(scaled));
            tables.push(Table::new(
                format!("Correlations in {name}"),
                columns,
                columns,
                &correlations,
            ));
        }
        tables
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
        let spreads = self.variances.iter_mut().chain(self.covariances.iter_mut().flatten());
        vec![
            flat(&mut self.weights),
            flat(self.means.iter_mut().flatten()),
            flat(spreads.flatten()),
        ]
    }

    fn means_mut(&mut self) -> Vec<&mut f32> {
        flat(self.means.iter_mut().flatten())
    }

    fn forget(&mut self) {
        (self.weights, self.means, self.variances, self.covariances) = Default::default();
    }

    fn parameters(&self) -> usize {
        let width = self.columns.len();
        let spread = if self.is_full() { width * (width + 1) / 2 } else { width };
        self.size() * (1 + width + spread) - 1
    }

    fn components(&self, state: usize, place: usize) -> Vec<Component> {
        let component = |k: usize| Component {
            weight: self.weights[state][k],
            mean: self.means[state][k][place],
            variance: self.variance(state, k, place),
        };
        (0..self.size()).map(component).collect()
    }

    fn core_part(&self) -> Option<CorePart> {
        let kind: &dyn uhmm::parts::Kind = match self.is_full() {
            true => &uhmm::parts::FullMixture::KIND,
            false => &uhmm::parts::Mixture::KIND,
        };
        Some(CorePart { kind, size: self.size(), prefix: Vec::new() })
    }

    /// [`FixedMixtures`](uhmm::raw::FixedMixtures) take no other part beside it.
    fn has_fixed_point(&self) -> bool {
        false
    }

    fn has_variances(&self) -> bool {
        true
    }

    fn widen(&mut self, added: &[f32]) {
        for state in 0..self.weights.len() {
            self.change_variances(state, |place, variance| *variance += added[place]);
        }
    }

    fn perturb(&mut self, state: usize, random: &mut Random) {
        for component in 0..self.size() {
            for place in 0..self.columns.len() {
                let variance = self.variance(state, component, place);
                shift(&mut self.means[state][component][place], variance, random);
            }
        }
    }

    fn has_components(&self) -> bool {
        self.size() > 1
    }

    /// They start at the k-means centres, narrow enough that each counts little but its own readings.
    fn place_components(&mut self, state: usize, readings: &[&[f32]], random: &mut Random) {
        let found = k_means(readings, self.size(), true, random);
        self.change_variances(state, |place, variance| *variance = 0.1 / found.weights[place]);
        self.means[state] = found.centres;
    }
}
