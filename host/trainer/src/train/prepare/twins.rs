//! Labels that are nearly the same, such as `idle` and `Idle`.

use crate::data::DataSet;
use crate::finding::Finding;
use crate::labels::Labels;
use crate::model::ModelFile;
use crate::text::folded;
use crate::train::options::Case;
use anyhow::{Result, ensure};
use std::{cmp::Reverse, collections::HashMap};
use unicode_normalization::UnicodeNormalization;

/// Makes one of the `labels` that differ only in case, given each use of them. Returns their new numbers.
fn merge(
    labels: &mut Labels,
    uses: impl Iterator<Item = usize>,
    case: Option<Case>,
    findings: &mut Vec<Finding>,
) -> Result<Vec<usize>> {
    let names = labels.names.clone();
    let mut counts = vec![0_usize; names.len()];
    uses.for_each(|label| counts[label] += 1);
    let key = |name: &String| if case == Some(Case::Keep) { name.clone() } else { folded(name) };
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.sort_by_key(|&label| Reverse(counts[label]));
    let commonest: HashMap<_, _> = order.iter().rev().map(|&at| (key(&names[at]), at)).collect();

    *labels = Labels::default();
    let mut numbers = Vec::new();
    for (name, &rare) in names.iter().zip(&counts) {
        let twin = commonest[&key(name)];
        let (usual, common) = (&names[twin], counts[twin]);
        if usual != name {
            ensure!(
                case.is_some() || 10 * rare <= common || (rare == 1 && common >= 3),
                Finding::of_data(format_args!(
                    "{usual:?} and {name:?} differ only in letter case, and both are common. If they are one label, give --letter-case ignore, and otherwise --letter-case keep"
                ))
            );
            findings.push(Finding::of_data(format_args!(
                "reading {name:?} as {usual:?}, since they differ only in letter case ({rare} of {} uses)",
                rare + common
            )));
        }
        numbers.extend(labels.find_or_add(usual, usize::MAX));
    }
    let mut seen = HashMap::new();
    for name in labels.names.iter().filter(|_| case != Some(Case::Keep)) {
        let key = folded(&name.trim_end_matches('.').nfkc().collect::<String>());
        if let Some(first) = seen.insert(key, name) {
            findings.push(Finding::of_data(format_args!(
                "{first:?} and {name:?} are nearly the same, but count as two labels"
            )));
        }
    }
    Ok(numbers)
}

/// Settles the twins among the states, classes and symbols that a model to start `from` has not named.
pub fn settle(
    data: &mut DataSet,
    from: Option<&ModelFile>,
    case: Option<Case>,
    findings: &mut Vec<Finding>,
) -> Result<()> {
    let DataSet { labels, row_labels, classes, sequences, .. } = data;
    if from.is_none_or(|from| !from.is_bank()) {
        let numbers = merge(classes, sequences.iter().filter_map(|one| one.class), case, findings)?;
        sequences.iter_mut().for_each(|one| one.class = one.class.map(|class| numbers[class]));
    }
    if from.is_none() {
        let numbers =
            merge(labels, row_labels.iter().flatten().map(|&at| at.into()), case, findings)?;
        row_labels.iter_mut().flatten().for_each(|at| *at = numbers[usize::from(*at)] as u16);
    }
    for column in (0..data.columns.len()).filter(|_| from.is_none()) {
        let mut symbols = std::mem::take(&mut data.symbols[column]);
        if !symbols.names.is_empty() {
            let uses =
                data.column(column).filter(|value| !value.is_nan()).map(|symbol| symbol as usize);
            let numbers = merge(&mut symbols, uses, case, findings)?;
            data.renumber(column, &numbers);
        }
        data.symbols[column] = symbols;
    }
    Ok(())
}
