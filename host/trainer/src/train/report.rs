//! What training says of each model that it has learnt.

use super::learn::Outcome;
use super::trainer::Trainer;
use crate::data::Sequence;
use crate::finding::Finding;
use crate::model::{ModelFile, Spec};
use crate::text::{count, some_of};
use anyhow::Result;
use uhmm::Stop;

/// What became of each state. A floor does not matter to variances that are widened afterwards.
fn notes(spec: &Spec, outcome: &Outcome, is_widened: bool) -> Vec<String> {
    let mut all = Vec::new();
    for ((name, row), note) in spec.states.iter().zip(&spec.transition).zip(&outcome.notes) {
        if note.kept().emission {
            all.push(format!("state {name:?} got no data, and keeps its starting values"));
        } else if note.kept().transition && !row.contains(&1.0) {
            all.push(format!(
                "state {name:?} is never followed by another row, and keeps its starting transitions"
            ));
        }
        if note.floored() && !is_widened {
            all.push(format!(
                "state {name:?} had a variance near 0, which was raised to a minimum. Is a column constant there?"
            ));
        }
    }
    all
}

fn ending(outcome: &Outcome) -> String {
    let Some(fit) = outcome.fit else { return "estimated directly from the labels".into() };
    let iterations = count(fit.iterations as usize, "iteration");
    match fit.stop {
        Stop::Converged => format!("converged after {iterations}"),
        Stop::IterationLimit => format!("stopped at the limit of {iterations}"),
        Stop::ObjectiveFell => {
            format!("stopped after {iterations}, because the fit began to get worse")
        }
    }
}

/// How each model ended that was `learnt` from those of `start`, and which had too few rows.
pub fn models(
    trainer: &Trainer,
    start: &ModelFile,
    learnt: &[Spec],
    outcomes: &[Option<Outcome>],
) -> Result<Vec<Finding>> {
    let (lessons, data) = (trainer.lessons, trainer.lessons.data);
    let mut said = Vec::new();
    let (mut shortfall, mut starved, mut were_moved) = (None, Vec::new(), false);
    for (index, (spec, outcome)) in learnt.iter().zip(outcomes).enumerate() {
        let prefix = start.classes.get(index).map_or(String::new(), |class| format!("{class}: "));
        let Some(outcome) = outcome else {
            said.push(format!("{prefix}got no data, and is unchanged"));
            continue;
        };
        let observed = |sequence: &Sequence| data.observations(&sequence.rows).flatten().count();
        let rows: usize = lessons.sequences_of(index).map(observed).sum();
        // With labels, a fit's own figure is that of the rows and their labels together.
        let log_likelihood = match outcome.fit.filter(|_| !lessons.has_labels()) {
            Some(fit) => fit.log_likelihood.into(),
            None => lessons.log_likelihoods(spec, index)?.into_iter().sum::<Result<f64, _>>()?,
        };
        let is_blended = trainer.options.blends(&start.models[index]);
        let free = spec.parameters();
        let bic = free as f64 * (rows.max(1) as f64).ln() - 2.0 * log_likelihood;
        said.push(format!(
            "{prefix}{}; log-likelihood {log_likelihood:.2}, BIC {bic:.2}",
            if is_blended { "updated the model of --from".into() } else { ending(outcome) }
        ));
        said.extend(
            notes(spec, outcome, !start.widening.is_empty())
                .into_iter()
                .map(|note| prefix.clone() + &note),
        );
        if !spec.is_settled_by(rows) && !is_blended {
            shortfall
                .get_or_insert_with(|| format!("{} for {free} parameters", count(rows, "row")));
            starved.extend(start.classes.get(index).cloned());
        }
        were_moved |= !trainer.is_new[index] && trainer.perturbs(&start.models[index]);
    }
    if let Some(shortfall) = shortfall {
        let which =
            if starved.is_empty() { String::new() } else { format!(" in {}", some_of(&starved)) };
        said.push(format!("There are too few rows{which}: {shortfall}. Record more, or use fewer states, symbols or components."));
    }
    if were_moved {
        said.push(
            "Some states started with the same emissions, so they were moved apart at random to let training separate them."
                .into(),
        );
    }
    Ok(said.into_iter().map(Finding::general).collect())
}
