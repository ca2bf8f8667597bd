//! Checking a model's names, and the sizes of its tables.

use super::{Emission, Rows};
use crate::input::MAX_LABEL_BYTES;
use crate::output::{excerpt, some_of};
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashSet;
use uhmm::parts::{MAX_COMPONENTS, MAX_CORRELATED};

const MAX_PARTS: usize = 255;

pub fn check_names(what: &str, names: &[String], most: usize) -> Result<()> {
    ensure!(
        (1..=most).contains(&names.len()),
        "there are {} {what}, and there must be 1 to {most}",
        names.len()
    );
    let mut seen = HashSet::new();
    for name in names {
        ensure!(!name.trim().is_empty(), "one of the {what} has no name");
        ensure!(
            name.len() <= MAX_LABEL_BYTES,
            "one of the {what} has a name of over {MAX_LABEL_BYTES} bytes: {}",
            excerpt(name)
        );
        ensure!(seen.insert(name), "two {what} are called {name:?}");
    }
    Ok(())
}

pub fn check_len(what: &str, len: usize, expected: usize, each: &str) -> Result<()> {
    ensure!(
        len == expected,
        "{what} needs as many entries as there are {each}, which is {expected}, and has {len}"
    );
    Ok(())
}

/// Checks that a table has a row for each state.
pub fn check_rows<T>(
    what: &str,
    rows: &[Vec<T>],
    states: &[String],
    (width, each): (usize, &str),
) -> Result<()> {
    check_len(what, rows.len(), states.len(), "states")?;
    rows.iter().zip(states).try_for_each(|(row, state)| {
        check_len(&format!("the {what} row of state {state:?}"), row.len(), width, each)
    })
}

/// Checks that each of some rows has an entry for each column.
fn check_widths<'a, T: 'a>(
    what: &str,
    rows: impl IntoIterator<Item = &'a Vec<T>>,
    columns: usize,
) -> Result<()> {
    rows.into_iter().try_for_each(|row| check_len(what, row.len(), columns, "columns"))
}

fn check_mixture(
    (weights, means): (&Rows, &[Rows]),
    (variances, covariances): (&[Rows], &[Vec<Rows>]),
    states: &[String],
    columns: usize,
) -> Result<()> {
    let components = (weights.first().map_or(0, Vec::len), "components");
    ensure!(
        (1..=MAX_COMPONENTS).contains(&components.0),
        "a mixture has 1 to {MAX_COMPONENTS} \"weights\" for each state"
    );
    ensure!(
        variances.is_empty() != covariances.is_empty(),
        "a mixture has either \"variances\" or \"covariances\""
    );
    check_rows("\"weights\"", weights, states, components)?;
    check_rows("\"means\"", means, states, components)?;
    check_widths("each component in \"means\"", means.iter().flatten(), columns)?;
    if covariances.is_empty() {
        check_rows("\"variances\"", variances, states, components)?;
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
    check_rows("\"covariances\"", covariances, states, components)?;
    check_widths("each component in \"covariances\"", covariances.iter().flatten(), columns)?;
    check_widths("each row in \"covariances\"", covariances.iter().flatten().flatten(), columns)
}

/// It also gives a codebook its default weights.
pub fn check_emission(emission: &mut Emission, states: &[String]) -> Result<()> {
    check_names("columns", emission.columns(), uhmm::MAX_FEATURES)?;
    let features = (emission.columns().len(), "columns");
    match emission {
        Emission::Categorical { symbols, probabilities, .. } => {
            ensure!(features.0 == 1, "a categorical emission has one column");
            check_names("symbols", symbols, uhmm::MAX_SYMBOLS)?;
            check_rows("\"probabilities\"", probabilities, states, (symbols.len(), "symbols"))?;
        }
        Emission::Gaussian { means, variances, .. } => {
            check_rows("\"means\"", means, states, features)?;
            check_rows("\"variances\"", variances, states, features)?;
        }
        Emission::Codebook { centres, weights, probabilities, .. } => {
            ensure!(
                (1..=uhmm::MAX_SYMBOLS).contains(&centres.len()),
                "a codebook has 1 to 255 centres"
            );
            if weights.is_empty() {
                *weights = vec![1.0; features.0];
            }
            for (index, centre) in centres.iter().enumerate() {
                check_len(&format!("centre {index}"), centre.len(), features.0, "columns")?;
            }
            check_len("\"weights\"", weights.len(), features.0, "columns")?;
            check_rows("\"probabilities\"", probabilities, states, (centres.len(), "centres"))?;
        }
        Emission::Classifier { priors, .. } => {
            if (features.0, states.len()) != (1, 2) {
                check_len("\"columns\"", features.0, states.len(), "states")?;
            }
            check_len("\"priors\"", priors.len(), states.len(), "states")?;
        }
        Emission::Poisson { rates, .. } => check_rows("\"rates\"", rates, states, features)?,
        Emission::Mixture { weights, means, variances, covariances, .. } => {
            check_mixture((weights, means), (variances, covariances), states, features.0)?
        }
        Emission::Product { parts, .. } => {
            ensure!(parts.len() <= MAX_PARTS, "an emission has at most {MAX_PARTS} parts");
            for part in parts {
                if let Emission::Codebook { .. }
                | Emission::Classifier { .. }
                | Emission::Product { .. } = part
                {
                    bail!("a {} emission cannot be one of several parts", part.kind());
                }
                check_emission(part, states)
                    .with_context(|| format!("the part for {}", some_of(part.columns())))?;
            }
        }
    }
    for (what, len) in
        [("\"ranges\"", emission.ranges().len()), ("\"resolutions\"", emission.resolutions().len())]
    {
        if len > 0 {
            check_len(what, len, features.0, "columns")?;
        }
    }
    for ([least, greatest], column) in emission.ranges().iter().zip(emission.columns()) {
        ensure!(
            least <= greatest && least.is_finite() && greatest.is_finite(),
            "the range of column {column:?} must be its least value and then its greatest, both within ±3.4e38"
        );
    }
    let are_positive = emission.resolutions().iter().all(|&own| own > 0.0 && own.is_finite());
    ensure!(are_positive, "\"resolutions\" must be positive numbers");
    Ok(())
}
