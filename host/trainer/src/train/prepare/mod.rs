//! Makes a data set fit to learn from.

mod codes;
mod kinds;
mod twins;

use super::options::{Kind, Options};
use crate::data::DataSet;
use crate::finding::Finding;
use crate::suit::suit;
use crate::text::some_of;
use anyhow::{Result, bail, ensure};
use std::{borrow::Cow, collections::HashSet};

/// What is known of each column.
pub struct Columns {
    /// There are none for a model that is given.
    pub kinds: Vec<Kind>,
    /// Its error codes.
    pub codes: Vec<Vec<f32>>,
}

/// Settles the labels, empties the cells of error codes, and for a new model finds each column's kind.
pub fn prepare(
    data: &mut DataSet,
    options: &Options,
    findings: &mut Vec<Finding>,
) -> Result<Columns> {
    let from = options.from.as_ref();
    match from {
        Some(from) => *data = suit(Cow::Owned(std::mem::take(data)), from.reads())?.into_owned(),
        None => data.check().and_then(|()| data.check_symbols())?,
    }
    if options.normal {
        leave_out_text(data, findings)?;
    }
    let used = HashSet::<_>::from_iter(data.sequences.iter().filter_map(|own| own.class));
    ensure!(
        used.len() == data.classes.names.len(),
        Finding::of_data("each class needs a sequence")
    );
    ensure!(
        data.columns.len() <= uhmm::MAX_FEATURES,
        "at most {} columns can be observed",
        uhmm::MAX_FEATURES
    );
    twins::settle(data, from, options.letter_case, findings)?;
    let are_outputs = from
        .map_or(options.kind() == Some(Kind::Classifier), |from| from.emission().is_classifier());
    let mut codes = match options.finds_codes && !are_outputs {
        true => codes::leave_out(data, findings),
        false => vec![Vec::new(); data.columns.len()],
    };
    codes.iter_mut().for_each(|codes| codes.extend(&options.codes));
    check_values(data, from.is_some())?;
    if from.is_some() {
        return Ok(Columns { kinds: Vec::new(), codes });
    }
    let kinds = kinds::settle(data, options, findings)?;
    let order = kinds::order(&kinds, options);
    if !order.is_sorted() {
        data.reorder(&order);
        let names = some_of(&data.columns);
        findings.push(Finding::general(format_args!(
            "The columns were reordered to keep the measurements together. Firmware must push them in this order: {names}."
        )));
    }
    let (kinds, codes) = order.iter().map(|&old| (kinds[old], codes[old].clone())).unzip();
    Ok(Columns { kinds, codes })
}

/// A monitor watches only numbers.
fn leave_out_text(data: &mut DataSet, findings: &mut Vec<Finding>) -> Result<()> {
    let (numbers, texts): (Vec<_>, Vec<_>) =
        (0..data.columns.len()).partition(|&column| data.symbols[column].names.is_empty());
    let names = some_of(&Vec::from_iter(texts.iter().map(|&column| data.columns[column].clone())));
    ensure!(
        !numbers.is_empty(),
        Finding::of_data(format_args!(
            "a monitor watches numbers, and there is only text in {names}"
        ))
    );
    if !texts.is_empty() {
        findings.push(Finding::general(format_args!(
            "Leaving out {names}, since a monitor watches only numbers."
        )));
        *data = data.with_columns(&numbers);
    }
    Ok(())
}

/// Refuses what cannot be learnt from. A model that is given may do without some of its columns.
pub fn check_values(data: &DataSet, is_given: bool) -> Result<()> {
    let width = data.columns.len();
    let is_empty = |&column: &usize| data.column(column).all(f32::is_nan);
    let empty =
        Vec::from_iter((0..width).filter(is_empty).map(|column| data.columns[column].clone()));
    ensure!(
        empty.is_empty() || (is_given && empty.len() < width),
        Finding::of_data(format_args!(
            "no row has a value in {}. Leave an empty column out of --observe",
            some_of(&empty)
        ))
    );
    if let Some(index) = data.values.iter().position(|value| value.abs() > 1e17) {
        let cause = "training takes numbers up to 1e17 in size";
        bail!(Finding::in_cell(index / width, &data.columns[index % width], cause));
    }
    Ok(())
}
