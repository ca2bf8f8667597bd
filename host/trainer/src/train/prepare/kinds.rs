//! The kind of emission that each column is learnt with.

use crate::data::DataSet;
use crate::finding::Finding;
use crate::kinds::Poisson;
use crate::labels::Labels;
use crate::text::{count, same_name, some_of};
use crate::train::options::{Kind, Options};
use anyhow::{Context, Result, bail, ensure};

/// Whether a column has both 0 and 1, and nothing else.
fn is_switch(data: &DataSet, column: usize) -> bool {
    let values = data.column(column).filter(|value| !value.is_nan());
    values.clone().all(|value| value == 0.0 || value == 1.0)
        && [0.0, 1.0].iter().all(|&level| values.clone().any(|value| value == level))
}

/// Turns a column of numbers into one of symbols.
fn make_symbols(data: &mut DataSet, column: usize) -> Result<()> {
    let (mut levels, name) = (Vec::<f32>::new(), data.columns[column].clone());
    for value in data.column_mut(column).filter(|value| !value.is_nan()) {
        let known = levels.iter().position(|level| level == value);
        let new = || Some(levels.len()).filter(|&number| number < uhmm::MAX_SYMBOLS);
        let number = known
            .or_else(new)
            .with_context(|| format!("{name:?} has over 255 different symbols"))?;
        levels.extend(known.is_none().then_some(*value + 0.0));
        *value = number as f32;
    }
    data.symbols[column] = Labels::new(&Vec::from_iter(levels.iter().map(f32::to_string)));
    Ok(())
}

/// Numbers a column's symbols in order, and refuses those that look like measurements.
fn sort_symbols(data: &mut DataSet, column: usize, is_chosen: bool) -> Result<()> {
    if let Some(values) = data.symbols[column].values() {
        let (has_fractions, are_many) =
            (values.iter().any(|value| value.fract() != 0.0), values.len() > 32);
        let are_measured =
            if is_chosen { has_fractions && are_many } else { has_fractions || are_many };
        let shows_it = |symbol: f32| {
            !symbol.is_nan() && (!has_fractions || values[symbol as usize].fract() != 0.0)
        };
        if are_measured && let Some(row) = data.column(column).position(shows_it) {
            let insist =
                if is_chosen { "" } else { ". If they are symbols, give --emission categorical" };
            let cause = format!(
                "{} look like measurements, not symbols: use --emission gaussian or --emission codebook{insist}",
                count(values.len(), "different number")
            );
            bail!(Finding::in_cell(row, &data.columns[column], cause));
        }
    }
    let numbers = data.symbols[column].sort();
    data.renumber(column, &numbers);
    Ok(())
}

fn check_choices(columns: &[String], options: &Options) -> Result<()> {
    for column in options.kinds.iter().filter_map(|choice| choice.column.as_ref()) {
        ensure!(
            columns.iter().any(|name| same_name(name, column)),
            "--emission names {column:?}, which is not one of the observed columns: {}",
            some_of(columns)
        );
        ensure!(
            ![options.kind(), options.kind_of(column)].into_iter().flatten().any(Kind::is_whole),
            "a codebook or a classifier reads every column, so {column:?} cannot have its own kind"
        );
    }
    Ok(())
}

/// Gives each column the kind that was chosen for it, or else that of its values. A column of 0 and 1
/// becomes symbols.
pub fn settle(
    data: &mut DataSet,
    options: &Options,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Kind>> {
    check_choices(&data.columns, options)?;
    let mut kinds = Vec::new();
    for column in 0..data.columns.len() {
        let (chosen, has_symbols) =
            (options.kind_of(&data.columns[column]), !data.symbols[column].names.is_empty());
        let by_values = || {
            if has_symbols || !options.normal && is_switch(data, column) {
                Kind::Categorical
            } else {
                Kind::Gaussian
            }
        };
        let kind = chosen.unwrap_or_else(by_values);
        let is_odd = |value: f32| !value.is_nan() && !Poisson::is_count(value);
        if kind == Kind::Categorical {
            if !has_symbols {
                make_symbols(data, column)?;
            }
            sort_symbols(data, column, chosen.is_some())?;
        } else if has_symbols {
            bail!("column {:?} holds symbols, so it can only be categorical", data.columns[column]);
        } else if kind == Kind::Poisson
            && let Some(row) = data.column(column).position(is_odd)
        {
            bail!(Finding::in_cell(
                row,
                &data.columns[column],
                "a Poisson count is a whole number from 0 to 1e9"
            ));
        }
        kinds.push(kind);
    }
    ensure!(
        !options.shapes_gaussians() || kinds.contains(&Kind::Gaussian),
        "--mixtures and --covariance are for Gaussians, and no column has those"
    );
    if kinds.len() > 1 && kinds.iter().any(|&kind| kind != kinds[0] || kind == Kind::Categorical) {
        findings.push(describe(&data.columns, &kinds));
    }
    Ok(kinds)
}

fn describe(columns: &[String], kinds: &[Kind]) -> Finding {
    let group = |(kind, what)| {
        let own = columns.iter().zip(kinds).filter(|&(_, &own)| own == kind);
        let names = Vec::from_iter(own.map(|(name, _)| name.clone()));
        (!names.is_empty()).then(|| format!("{} as {what}", some_of(&names)))
    };
    let all = [
        (Kind::Gaussian, "measurements"),
        (Kind::Poisson, "counts"),
        (Kind::Categorical, "symbols"),
    ];
    let groups = Vec::from_iter(all.into_iter().filter_map(group)).join("; ");
    Finding::general(format_args!("Learning {groups}. To change one, use --emission COL=KIND."))
}

/// The order of the columns in a reading. Those of one mixture or one covariance must be together.
pub fn order(kinds: &[Kind], options: &Options) -> Vec<usize> {
    let mut order = Vec::from_iter(0..kinds.len());
    let first = kinds.iter().position(|&kind| kind == Kind::Gaussian);
    let joins = |column: usize| options.shapes_gaussians() && kinds[column] == Kind::Gaussian;
    order.sort_by_key(|&column| first.filter(|_| joins(column)).unwrap_or(column));
    order
}
