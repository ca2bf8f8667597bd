//! Which columns to learn from, and as what, when the user does not say.

use crate::clock::clocks;
use crate::form::{Form, is_gap_in_numbers};
use crate::number::split_unit;
use crate::rows::Columns;
use crate::table::Table;
use anyhow::{Result, ensure};
use std::collections::HashSet;
use uhmm_trainer::text::some_of;

/// More different numbers than this are measurements.
const MOST_LEVELS: usize = 32;

/// Those of some columns that hold only one text, such as `$IMU` before each row.
fn tags(table: &mut Table, names: &[String]) -> Result<Vec<String>> {
    let is_text = |&at: &usize| table.forms[at] == Form::Text && names.contains(&table.columns[at]);
    let texts: Vec<usize> = (0..table.columns.len()).filter(is_text).collect();
    let rows = if texts.is_empty() || names.len() == 1 { Vec::new() } else { table.survey()? };
    let is_tag = |&at: &usize| {
        let mut cells = rows.iter().map(|row| &row[at]).filter(|cell| !cell.is_empty());
        cells.next().is_some_and(|first| cells.all(|cell| cell == first))
    };
    Ok(texts.into_iter().filter(is_tag).map(|at| table.columns[at].clone()).collect())
}

/// All the columns that have a name and no other use, except counters, clocks and tags.
pub fn by_default(table: &mut Table, others: Columns) -> Result<Vec<String>> {
    let taken = others.names().into_iter().map(|name| table.column(&name));
    let taken = taken.collect::<Result<Vec<_>>>()?;
    let free: Vec<usize> = (0..table.columns.len())
        .filter(|index| !taken.contains(index) && !table.columns[*index].is_empty())
        .collect();
    ensure!(!free.is_empty(), "{}: no column is left to observe", table.name);
    // A file of one column can only be meant for that column.
    let clocks = if table.columns.len() > 1 { clocks(table, others)? } else { Vec::new() };
    let clocks: HashSet<usize> = clocks.into_iter().flat_map(|clock| clock.columns).collect();
    let [mut observed, clocks] = [false, true].map(|is_clock| {
        let columns = free.iter().filter(|column| clocks.contains(column) == is_clock);
        columns.map(|&column| table.columns[column].clone()).collect::<Vec<_>>()
    });
    ensure!(
        !observed.is_empty(),
        "{}: only a counter or clock is left to observe: {}. If it is a sensor, name it with --observe",
        table.name,
        some_of(&clocks)
    );
    if !clocks.is_empty() {
        table
            .account
            .listener
            .tell(format_args!("Leaving out {}, as a counter or clock.", some_of(&clocks)));
    }
    let tags = tags(table, &observed)?;
    if !tags.is_empty() && tags.len() < observed.len() {
        table
            .account
            .listener
            .tell(format_args!("Leaving out {}, as text that never changes.", some_of(&tags)));
        observed.retain(|name| !tags.contains(name));
    }
    table
        .account
        .listener
        .tell(format_args!("Observing {}. To choose, use --observe.", some_of(&observed)));
    Ok(observed)
}

/// What the cells of one column are like.
#[derive(Clone, Default)]
struct Contents {
    cells: usize,
    numbers: usize,
    has_fractions: bool,
    values: HashSet<String>,
}

/// Whether each of some columns is mostly words or, if it `is_alone`, a few whole numbers.
pub fn hold_symbols(tables: &mut [Table], names: &[&String], is_alone: bool) -> Result<Vec<bool>> {
    let mut each = vec![Contents::default(); names.len()];
    for table in tables {
        let columns = names.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
        let is_open = |column: usize| {
            is_alone || matches!(table.forms[column], Form::Text | Form::Number(None))
        };
        let open = Vec::from_iter(each.iter_mut().zip(columns).filter(|own| is_open(own.1)));
        let rows = if open.is_empty() { Vec::new() } else { table.survey()? };
        for (contents, column) in open {
            for cell in rows.iter().map(|row| &row[column]).filter(|cell| !is_gap_in_numbers(cell))
            {
                contents.cells += 1;
                let Some((number, _)) = split_unit(cell) else { continue };
                contents.numbers += 1;
                contents.has_fractions |=
                    number.replace(',', ".").parse::<f64>().is_ok_and(|value| value.fract() != 0.0);
                contents
                    .values
                    .extend((contents.values.len() <= MOST_LEVELS).then(|| cell.to_owned()));
            }
        }
    }
    // Beside other columns, one with many numbers is more likely a damaged measurement.
    let share = if is_alone { 2 } else { 5 };
    let are_levels =
        |own: &Contents| is_alone && !own.has_fractions && own.values.len() <= MOST_LEVELS;
    Ok(each
        .iter()
        .map(|own| (own.cells > 0 && share * own.numbers <= own.cells) || are_levels(own))
        .collect())
}
