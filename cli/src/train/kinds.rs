//! The kind of emission that each column is learnt with.

use super::{Arguments, columns};
use crate::input::{Labels, Log, Table, same_name};
use crate::output::{some_of, tell};
use anyhow::{Result, ensure};
use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    Categorical,
    Gaussian,
    Poisson,
    Codebook,
    Classifier,
}

impl Kind {
    /// Whether it reads every column, and so cannot be one of several parts.
    fn is_whole(self) -> bool {
        matches!(self, Self::Codebook | Self::Classifier)
    }
}

/// One `--emission`: for a column, or else for all.
pub type Choice = (Option<String>, Kind);

pub fn choice(text: &str) -> Result<Choice, &'static str> {
    let (column, kind) =
        text.rsplit_once('=').map_or((None, text), |(column, kind)| (Some(column.into()), kind));
    match Kind::from_str(kind, false) {
        Ok(kind) if column.is_some() && kind.is_whole() => {
            Err("one column can be categorical, gaussian or poisson")
        }
        Ok(kind) => Ok((column, kind)),
        Err(_) => Err("the kinds are categorical, gaussian, poisson, codebook and classifier"),
    }
}

impl Arguments {
    /// The kind that the user has chosen for all columns.
    pub(super) fn kind(&self) -> Option<Kind> {
        let given =
            self.emission.iter().rev().find(|(column, _)| column.is_none()).map(|&(_, kind)| kind);
        given.or((self.symbols.is_some() || self.standardize).then_some(Kind::Codebook))
    }

    /// Likewise for one.
    pub(super) fn kind_of(&self, name: &str) -> Option<Kind> {
        let is_own =
            |(column, _): &&Choice| column.as_ref().is_some_and(|column| same_name(column, name));
        self.emission.iter().rev().find(is_own).map(|&(_, kind)| kind).or(self.kind())
    }

    pub(super) fn shapes_gaussians(&self) -> bool {
        self.mixtures > 1 || self.covariance == super::Covariance::Full
    }

    /// Each column's kind, as far as the user and the first rows say. `None` is numbers.
    pub(super) fn kinds(
        &self,
        tables: &mut [Table],
        observed: &[String],
    ) -> Result<Vec<Option<Kind>>> {
        ensure!(
            self.kind() == Some(Kind::Codebook) || (self.symbols.is_none() && !self.standardize),
            "--symbols and --standardize are for --emission codebook"
        );
        for column in self.emission.iter().filter_map(|(column, _)| column.as_ref()) {
            let all = some_of(observed);
            ensure!(
                observed.iter().any(|name| same_name(name, column)),
                "--emission names {column:?}, which is not one of the observed columns: {all}"
            );
            ensure!(
                !self.kind().is_some_and(Kind::is_whole),
                "a codebook or a classifier reads every column, so {column:?} cannot have its own kind"
            );
        }
        let open = Vec::from_iter(observed.iter().filter(|name| self.kind_of(name).is_none()));
        let is_alone = observed.len() == 1 && !self.shapes_gaussians();
        let mut are_symbols = columns::hold_symbols(tables, &open, is_alone)?.into_iter();
        let mut by_content = || {
            are_symbols.next().and_then(|is| {
                if is { Some(Kind::Categorical) } else { is_alone.then_some(Kind::Gaussian) }
            })
        };
        Ok(observed.iter().map(|name| self.kind_of(name).or_else(&mut by_content)).collect())
    }

    /// Settles the kinds by the whole log, and says what they are. A column of 0 and 1 becomes symbols.
    pub(super) fn settle(&self, log: &mut Log, kinds: &[Option<Kind>]) -> Result<Vec<Kind>> {
        let is_switch = |column: usize| {
            let (values, is_on) =
                (log.column(column).filter(|value| !value.is_nan()), |value: f32| value == 1.0);
            values.clone().all(|value| value == 0.0 || is_on(value))
                && values.clone().any(is_on)
                && !values.clone().all(is_on)
        };
        let settled = |column: usize| {
            kinds[column].unwrap_or(if is_switch(column) {
                Kind::Categorical
            } else {
                Kind::Gaussian
            })
        };
        let settled = Vec::from_iter((0..kinds.len()).map(settled));
        for (column, &kind) in settled.iter().enumerate() {
            if kind == Kind::Categorical && kinds[column].is_none() {
                log.symbols[column] = Labels::new(&["0".into(), "1".into()]);
            }
            let is_odd = |value: f32| {
                !value.is_nan() && (value.fract() != 0.0 || !(0.0..=1e9).contains(&value))
            };
            if let Some(row) =
                log.column(column).take_while(|_| kind == Kind::Poisson).position(is_odd)
            {
                return Err(log.fault_in(
                    row,
                    &log.columns[column],
                    "a Poisson count is a whole number from 0 to 1e9",
                ));
            }
        }
        ensure!(
            !self.shapes_gaussians() || settled.contains(&Kind::Gaussian),
            "--mixtures and --covariance are for Gaussians, and no column has those"
        );
        if settled.len() > 1
            && settled.iter().any(|&kind| kind != settled[0] || kind == Kind::Categorical)
        {
            let groups = [
                (Kind::Gaussian, "measurements"),
                (Kind::Poisson, "counts"),
                (Kind::Categorical, "symbols"),
            ]
            .map(|(kind, what)| {
                let names = Vec::from_iter(
                    log.columns
                        .iter()
                        .zip(&settled)
                        .filter(|own| *own.1 == kind)
                        .map(|own| own.0.clone()),
                );
                (!names.is_empty()).then(|| format!("{} as {what}", some_of(&names)))
            });
            let groups = Vec::from_iter(groups.into_iter().flatten()).join("; ");
            tell(format_args!("Learning {groups}. To change one, use --emission COL=KIND."));
        }
        Ok(settled)
    }

    /// The order of the columns in a reading. Those of one mixture or one covariance must be together.
    pub(super) fn order(&self, kinds: &[Kind]) -> Vec<usize> {
        let (mut order, first) =
            (Vec::from_iter(0..kinds.len()), kinds.iter().position(|&kind| kind == Kind::Gaussian));
        let joins = |column: usize| self.shapes_gaussians() && kinds[column] == Kind::Gaussian;
        order.sort_by_key(|&column| first.filter(|_| joins(column)).unwrap_or(column));
        order
    }
}
