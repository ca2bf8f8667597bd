//! Choosing a model's features, phases and durations, on held-out data.

mod recipe;

pub mod folds;

pub mod bench;

pub mod classes;
pub mod labels;

use super::design::Design;
use crate::kinds::Covariance;
use crate::model::Evidence;

/// A design in a few words.
pub fn describe(design: &Design) -> String {
    let Design {
        features,
        block,
        covariance,
        hidden,
        evidence: Evidence { scale, tails },
        widening,
    } = design;
    let phases: usize = hidden.iter().map(|own| own.emissions()).sum();
    let states =
        phases + usize::from(hidden.iter().map(|own| own.phases * (own.copies - 1)).sum::<u16>());
    let words = [
        (!features.is_raw()).then(|| features.to_string()),
        (*block > 1).then(|| format!("blocks of {block}")),
        (*covariance == Covariance::Full).then(|| "full covariance".into()),
        (phases > hidden.len()).then(|| format!("{phases} phases")),
        (states > phases).then(|| format!("{states} states")),
        (*scale < 1.0).then(|| format!("log-likelihood × {scale}")),
        tails.map(|own| format!("Student's t({own})")),
        (*widening > 0.0).then(|| format!("variances widened by {widening}")),
    ];
    let words = Vec::from_iter(words.into_iter().flatten());
    if words.is_empty() { "plain".into() } else { words.join("; ") }
}
