//! Measurements, as the symbol of the nearest of some centres.

use super::kind::{Component, Kind, Range, Rows, Table, even, flat, numbered, shake};
use super::numbers::read;
use super::shapes::{check_len, check_rows};
use crate::k_means::Clusters;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use uhmm::raw::{CodebookView, Input};
use uhmm::{Error, Random};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Codebook {
    pub columns: Vec<String>,
    #[serde(deserialize_with = "read")]
    pub centres: Rows,
    /// On each column's squared difference.
    #[serde(default, deserialize_with = "read")]
    pub weights: Vec<f32>,
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub ranges: Vec<Range>,
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub resolutions: Vec<f32>,
    #[serde(deserialize_with = "read")]
    pub probabilities: Rows,
}

impl Codebook {
    /// With every centre as likely as any other.
    pub(crate) fn blank(
        columns: &[String],
        Clusters { centres, weights }: &Clusters,
        states: usize,
    ) -> Self {
        Self {
            columns: columns.to_vec(),
            centres: centres.clone(),
            weights: weights.clone(),
            ranges: Vec::new(),
            resolutions: Vec::new(),
            probabilities: even(states, centres.len()),
        }
    }

    /// Shows `read` the core's form of it.
    pub(crate) fn with_view<T>(
        &self,
        read: impl FnOnce(CodebookView) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let centres = self.centres.concat();
        let view = CodebookView::new(self.centres.len(), &centres, &self.weights)?;
        read(if self.ranges.is_empty() { view } else { view.with_ranges(&self.ranges)? })
    }

    /// Its centres and its weights, which all the models of a bank share.
    pub fn describe_centres(&self) -> Table {
        let names = [numbered(self.centres.len()), vec!["weight".into()]].concat();
        let rows = [&self.centres[..], std::slice::from_ref(&self.weights)].concat();
        Table::new("Centres", &self.columns, &names, &rows)
    }
}

impl Kind for Codebook {
    fn name(&self) -> &'static str {
        "codebook"
    }

    fn columns(&self) -> &[String] {
        &self.columns
    }

    fn columns_mut(&mut self) -> &mut Vec<String> {
        &mut self.columns
    }

    fn check(&mut self, states: &[String]) -> Result<()> {
        let (centres, width) = (self.centres.len(), self.columns.len());
        ensure!((1..=uhmm::MAX_SYMBOLS).contains(&centres), "a codebook has 1 to 255 centres");
        if self.weights.is_empty() {
            self.weights = vec![1.0; width];
        }
        for (index, centre) in self.centres.iter().enumerate() {
            check_len(&format!("centre {index}"), centre.len(), width, "columns")?;
        }
        check_len("\"weights\"", self.weights.len(), width, "columns")?;
        check_rows("\"probabilities\"", &self.probabilities, states, centres, "centres")
    }

    fn requirement(&self, _: &str) -> String {
        "\"centres\" must be finite, and \"weights\" from 1e-36 to 1e36".into()
    }

    fn distributions_mut(&mut self) -> &mut [Vec<f32>] {
        &mut self.probabilities
    }

    fn describe(&self, states: &[String]) -> Vec<Table> {
        let centres = numbered(self.centres.len());
        vec![Table::new("Probabilities of the centres", &centres, states, &self.probabilities)]
    }

    fn input(&self) -> Input {
        Input::Codebook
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

    fn refusal(&self) -> Option<&'static str> {
        Some("this reading is too far from every centre")
    }

    fn symbol_table(&self) -> &[Vec<f32>] {
        &self.probabilities
    }

    fn tables_mut(&mut self) -> Vec<Vec<&mut f32>> {
        vec![flat(&mut self.probabilities)]
    }

    fn forget(&mut self) {
        self.probabilities.clear();
    }

    fn parameters(&self) -> usize {
        self.centres.len() - 1
    }

    fn components(&self, state: usize, place: usize) -> Vec<Component> {
        let each = self.probabilities[state].iter().zip(&self.centres);
        each.map(|(&weight, centre)| Component { weight, mean: centre[place], variance: 0.0 })
            .collect()
    }

    fn draw(&self, _: usize, symbol: u8, _: &mut Random, row: &mut [f32]) -> bool {
        row.copy_from_slice(&self.centres[usize::from(symbol)]);
        true
    }

    fn perturb(&mut self, state: usize, random: &mut Random) {
        shake(&mut self.probabilities[state], random);
    }
}
