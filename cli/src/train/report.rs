//! What training says of each model that it has learnt.

use super::data::Data;
use super::learn::Outcome;
use crate::compiled::Compiled;
use crate::model_file::{Emission, ModelFile, Spec};
use crate::output::{count, some_of, tell};
use anyhow::Result;
use bumpalo::Bump;
use uhmm::{PerTable, Stop};

/// The free parameters. A zero of the chain is not one.
fn parameters(spec: &Spec) -> usize {
    let rows = spec.transition.iter().chain([&spec.start, &spec.end]);
    let chain: usize =
        rows.map(|row| row.iter().filter(|&&p| p > 0.0).count().saturating_sub(1)).sum();
    let of_state = |part: &Emission| match (part, part.columns().len()) {
        (Emission::Gaussian { .. }, width) => 2 * width,
        (Emission::Poisson { .. }, width) => width,
        (Emission::Mixture { weights, variances, .. }, width) => {
            weights[0].len()
                * (1 + width + if variances.is_empty() { width * (width + 1) / 2 } else { width })
                - 1
        }
        _ => part.symbol_table().0.saturating_sub(1),
    };
    chain + spec.states.len() * spec.emission.parts().iter().map(of_state).sum::<usize>()
}

/// A floor does not matter to variances that are `widened` afterwards.
fn notes(prefix: &str, spec: &Spec, outcome: &Outcome, widened: bool) {
    for ((name, row), note) in spec.states.iter().zip(&spec.transition).zip(&outcome.notes) {
        match note.kept() {
            PerTable { emission: true, .. } => tell(format_args!(
                "{prefix}state {name:?} got no data, and keeps its starting values"
            )),
            PerTable { transition: true, .. } if !row.contains(&1.0) => {
                tell(format_args!(
                    "{prefix}state {name:?} got no data on what follows it, and keeps its starting transitions"
                ));
            }
            _ => {}
        }
        if note.floored() && !widened {
            tell(format_args!(
                "{prefix}state {name:?} had a variance raised to the floor. Is a column constant there?"
            ));
        }
    }
}

/// Tells how each of some `learnt` models ended, and which had too few rows.
pub fn models(
    ModelFile { classes, widening, .. }: &ModelFile,
    learnt: &[Spec],
    outcomes: &[Option<Outcome>],
    data: &Data,
) -> Result<()> {
    let mut starved = Vec::new();
    for (index, (spec, outcome)) in learnt.iter().zip(outcomes).enumerate() {
        let prefix = classes.get(index).map_or(String::new(), |class| format!("{class}: "));
        let Some(outcome) = outcome else {
            tell(format_args!("{prefix}got no data, and is unchanged"));
            continue;
        };
        let own =
            || data.log.sequences.iter().filter(|sequence| sequence.class.unwrap_or(0) == index);
        let rows: usize =
            own().map(|sequence| data.log.observations(&sequence.rows).flatten().count()).sum();
        // With labels, a fit's own figure is that of the rows and their labels together.
        let log_likelihood = match outcome.fit.filter(|_| data.known.is_empty()) {
            Some(fit) => fit.log_likelihood.into(),
            None => {
                let arena = Bump::new();
                let model = Compiled::new(spec, &arena)?;
                own()
                    .map(|sequence| {
                        model.log_likelihood(&data.observations(&sequence.rows)).map(f64::from)
                    })
                    .sum::<Result<f64, _>>()?
            }
        };
        let how =
            match outcome.fit.map(|fit| (fit.stop, count(fit.iterations as usize, "iteration"))) {
                None => "counted from the labels".to_owned(),
                Some((Stop::Converged, iterations)) => format!("converged after {iterations}"),
                Some((Stop::IterationLimit, iterations)) => {
                    format!("stopped at the limit of {iterations}")
                }
                Some((Stop::ObjectiveFell, iterations)) => {
                    format!("stopped after {iterations}, because the objective fell")
                }
            };
        let free = parameters(spec);
        let bic = free as f64 * (rows.max(1) as f64).ln() - 2.0 * log_likelihood;
        tell(format_args!("{prefix}{how}; log-likelihood {log_likelihood:.2}, BIC {bic:.2}"));
        notes(&prefix, spec, outcome, !widening.is_empty());
        let values = rows
            * if spec.emission.symbol_table().0 > 0 { 1 } else { spec.emission.columns().len() };
        starved.extend((values < free).then_some((index, rows, free)));
    }
    if let Some(&(_, rows, free)) = starved.first() {
        let classes = Vec::from_iter(starved.iter().filter_map(|own| classes.get(own.0).cloned()));
        let which =
            if classes.is_empty() { String::new() } else { format!(" in {}", some_of(&classes)) };
        tell(format_args!(
            "There are too few rows{which}: {} cannot settle {free} parameters. Record more, or use fewer states, symbols or components.",
            count(rows, "row")
        ));
    }
    Ok(())
}
