//! Checking a model's names, and the sizes of its tables.

use crate::labels::MAX_LABEL_BYTES;
use crate::text::excerpt;
use anyhow::{Result, ensure};
use std::collections::HashSet;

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

/// Checks that a table has a row for each state, of `width` entries.
pub fn check_rows<T>(
    what: &str,
    rows: &[Vec<T>],
    states: &[String],
    width: usize,
    each: &str,
) -> Result<()> {
    check_len(what, rows.len(), states.len(), "states")?;
    rows.iter().zip(states).try_for_each(|(row, state)| {
        check_len(&format!("the {what} row of state {state:?}"), row.len(), width, each)
    })
}

/// Checks that each of some rows has an entry for each column.
pub fn check_widths<'a, T: 'a>(
    what: &str,
    rows: impl IntoIterator<Item = &'a Vec<T>>,
    columns: usize,
) -> Result<()> {
    rows.into_iter().try_for_each(|row| check_len(what, row.len(), columns, "columns"))
}
