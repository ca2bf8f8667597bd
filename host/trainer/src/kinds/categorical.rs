//! One column of symbols.

use super::kind::{Cell, Component, CorePart, Kind, Range, Rows, Table, even, flat, shake};
use super::numbers::read;
use super::shapes::{check_names, check_rows};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use uhmm::{Random, raw::Input};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Categorical {
    pub columns: Vec<String>,
    pub symbols: Vec<String>,
    #[serde(deserialize_with = "read")]
    pub probabilities: Rows,
}

impl Categorical {
    /// With every symbol as likely as any other.
    pub fn blank(column: &str, symbols: &[String], states: usize) -> Self {
        Self {
            columns: vec![column.into()],
            symbols: symbols.to_vec(),
            probabilities: even(states, symbols.len()),
        }
    }
}

impl Kind for Categorical {
    fn name(&self) -> &'static str {
        "categorical"
    }

    fn columns(&self) -> &[String] {
        &self.columns
    }

    fn columns_mut(&mut self) -> &mut Vec<String> {
        &mut self.columns
    }

    fn check(&mut self, states: &[String]) -> Result<()> {
        ensure!(self.columns.len() == 1, "a categorical emission has one column");
        check_names("symbols", &self.symbols, uhmm::MAX_SYMBOLS)?;
        check_rows("\"probabilities\"", &self.probabilities, states, self.symbols.len(), "symbols")
    }

    fn requirement(&self, state: &str) -> String {
        format!("state {state:?} needs a probability for each symbol")
    }

    fn distributions_mut(&mut self) -> &mut [Vec<f32>] {
        &mut self.probabilities
    }

    fn describe(&self, states: &[String]) -> Vec<Table> {
        let title = format!("Probabilities of the symbols in {}", self.columns[0]);
        vec![Table::new(title, &self.symbols, states, &self.probabilities)]
    }

    fn input(&self) -> Input {
        Input::Symbols
    }

    fn symbols(&self) -> &[String] {
        &self.symbols
    }

    fn valid(&self, _: usize) -> Range {
        [0.0, self.symbols.len() as f32 - 1.0]
    }

    fn cell(&self, value: f32) -> Cell<'_> {
        Cell::Symbol(&self.symbols[value as usize])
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
        self.symbols.len() - 1
    }

    fn components(&self, state: usize, _: usize) -> Vec<Component> {
        let each = self.probabilities[state].iter().zip(0_u8..=255);
        each.map(|(&weight, symbol)| Component { weight, mean: symbol.into(), variance: 0.0 })
            .collect()
    }

    fn core_part(&self) -> Option<CorePart> {
        Some(CorePart {
            kind: &uhmm::parts::Categorical,
            size: self.symbols.len(),
            prefix: Vec::new(),
        })
    }

    fn draw(&self, _: usize, symbol: u8, _: &mut Random, row: &mut [f32]) -> bool {
        row.fill(symbol.into());
        true
    }

    fn perturb(&mut self, state: usize, random: &mut Random) {
        shake(&mut self.probabilities[state], random);
    }
}
