//! A data set as a model reads it.

use crate::data::DataSet;
use crate::finding::Finding;
use crate::kinds::{Emission, Quantised};
use crate::labels::Labels;
use crate::text::{count, same_name, some_of};
use anyhow::{Result, ensure};
use std::borrow::Cow;

/// Gives a data set the model's order of columns, its numbers for symbols, and probabilities for a classifier's
/// outputs. Columns go by their names if it has all the model's, and otherwise by their places.
pub fn suit<'a>(mut data: Cow<'a, DataSet>, emission: &Emission) -> Result<Cow<'a, DataSet>> {
    let columns = emission.columns();
    let (wanted, names) = (count(columns.len(), "column"), some_of(columns));
    ensure!(data.columns.len() == columns.len(), "the model observes {wanted}: {names}");
    data.check()?;
    if !data.columns.iter().zip(columns).all(|(own, name)| same_name(own, name)) {
        let place = |name: &String| data.columns.iter().position(|own| own == name);
        if let Some(order) = columns.iter().map(place).collect::<Option<Vec<_>>>() {
            data.to_mut().reorder(&order);
        }
    }
    for (column, (part, _)) in emission.by_column().enumerate() {
        if data.symbols[column].names != part.symbols() {
            renumber(data.to_mut(), column, part.symbols())?;
        }
    }
    let outputs = emission.only().and_then(|part| part.outputs());
    if let Some(outputs) = outputs.filter(|_| data.values.iter().any(|value| value.abs() > 1.0)) {
        dequantise(data.to_mut(), outputs);
    }
    Ok(data)
}

/// Numbers a column by a model's symbols. In a column of numbers, each stands for the symbol that spells it.
fn renumber(data: &mut DataSet, column: usize, symbols: &[String]) -> Result<()> {
    let (name, known) = (data.columns[column].clone(), Labels::new(symbols));
    ensure!(
        !symbols.is_empty(),
        "column {name:?} holds symbols, and the model reads numbers there"
    );
    let own = std::mem::replace(&mut data.symbols[column], known.clone());
    for (row, value) in data.column_mut(column).enumerate().filter(|(_, value)| !value.is_nan()) {
        let text = match own.names.get(*value as usize) {
            Some(symbol) => Cow::from(symbol),
            None => (*value + 0.0).to_string().into(),
        };
        let unknown = || {
            let all = some_of(symbols);
            Finding::in_cell(row, &name, format_args!("{text:?} is not one of the symbols: {all}"))
        };
        *value = known.find(known.spell(&text)).ok_or_else(unknown)? as f32;
    }
    Ok(())
}

/// Any value that is no such output stays, for the model to refuse.
fn dequantise(data: &mut DataSet, outputs: Quantised) {
    data.values.iter_mut().for_each(|value| *value = outputs.probability(*value).unwrap_or(*value));
}
