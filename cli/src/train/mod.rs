//! `uhmm train`.

mod alarm;
mod arguments;
mod blank;
mod classes;
mod clock;
mod codes;
mod columns;
mod data;
mod held_out;
mod k_means;
mod kinds;
mod learn;
mod numbering;
mod order;
mod ranges;
mod read;
mod report;
mod spotter;
mod starts;
mod suspects;
mod thresholds;
mod trainer;
mod twins;

use crate::input::Log;
use crate::model_file::{ModelFile, Spec};
use crate::output::{check_other_output, count, some_of, tell};
use anyhow::{Result, ensure};
pub use arguments::Arguments;
use arguments::Covariance;
use blank::Blank;
use classes::Plan;
use data::Data;
use held_out::Verdict;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use trainer::{Trainer, in_order};

/// The class that a log's name gives: `punch` for `punch.csv` and for `punch.3fa9.csv`.
pub fn class_of(path: &Path) -> Result<String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let class = name.split('.').next().unwrap_or_default().trim();
    ensure!(!matches!(class, "" | "-"), "{}: this name gives no class", path.display());
    Ok(class.into())
}

/// Whether a chain is as `--left-right` makes it.
pub fn is_left_right(spec: &Spec) -> bool {
    let stays_or_steps = |(from, row): (usize, &Vec<f32>)| {
        row.iter().enumerate().all(|(to, &odds)| odds == 0.0 || to == from || to == from + 1)
    };
    spec.states.len() > 1
        && spec.start.iter().skip(1).all(|&odds| odds == 0.0)
        && spec.transition.iter().enumerate().all(stays_or_steps)
}

/// Reads and cleans the logs. Returns each column's error codes too.
fn prepare(arguments: &Arguments, from: Option<ModelFile>) -> Result<(Log, Vec<Vec<f32>>, Plan)> {
    let (mut log, kinds) = arguments.read(from.as_ref())?;
    let (mut codes, mut blank) = (arguments.clean(&mut log, from.as_ref())?, None);
    if from.is_none() {
        let mut kinds = arguments.settle(&mut log, &kinds)?;
        let order = arguments.order(&kinds);
        if !order.is_sorted() {
            log.reorder(&order);
            (kinds, codes) = order.iter().map(|&old| (kinds[old], codes[old].clone())).unzip();
            tell(format_args!(
                "A reading has its measurements together: {}.",
                some_of(&log.columns)
            ));
        }
        blank = Some(Blank::new(arguments, &mut log, kinds)?);
    }
    let plan = arguments.plan(&mut log, from, blank)?;
    Ok((log, codes, plan))
}

/// Chooses among `files` on held-out data, and how far to widen a new bank's Gaussians. It returns the
/// verdict if the user asked for one, and adds what it chose to `said`.
fn choose(
    trainer: &Trainer,
    mut files: Vec<ModelFile>,
    said: &mut Vec<String>,
) -> Result<(ModelFile, Option<Verdict>)> {
    let (Trainer { arguments, data: Data { log, .. }, .. }, first) = (trainer, &files[0]);
    ensure!(
        first.spotter.is_none() || arguments.validate.is_none(),
        "a spotter reports its own held-out F1: leave out --validate"
    );
    let is_new_bank =
        first.models.len() > 1 && arguments.from.is_none() && arguments.background.is_none();
    // No pseudocount asks for maximum likelihood.
    let widens = is_new_bank && first.emission().has_variances() && arguments.pseudocount > 0.0;
    let is_asked = arguments.validate.is_some() || files.len() > 1;
    if !is_asked && !widens {
        return Ok((files.swap_remove(0), None));
    }
    trainer.progress.set_message("trying held-out data");
    let mut tried = in_order(files.par_iter().map(|file| {
        let folds = held_out::train(
            trainer,
            &file.models,
            arguments.validate.map_or(held_out::FOLDS, usize::from),
        )?;
        let (share, verdict) = match widens {
            true => held_out::widen(trainer, &folds)?,
            false => (0.0, Verdict::new(trainer, &folds, &file.widening)?),
        };
        Ok((share, if is_asked { verdict.checked(log)? } else { verdict }))
    }))?;
    let verdicts = Vec::from_iter(
        files.iter().zip(&tried).map(|(file, own)| (file.models[0].states.len(), &own.1)),
    );
    let (chosen, table) = held_out::simplest(&verdicts, first.is_bank());
    said.extend((files.len() > 1).then_some(table));
    let (mut file, (share, verdict)) = (files.swap_remove(chosen), tried.swap_remove(chosen));
    if share > 0.0 {
        file.widening = held_out::widening(log, share);
        said.push(format!("Added {share} of each column's variance to every state's, which did best on held-out sequences."));
    }
    Ok((file, arguments.validate.map(|_| verdict)))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let training = arguments.training()?;
    let logs: Vec<&Path> = arguments.logs.iter().map(PathBuf::as_path).collect();
    check_other_output(&arguments.output, &logs, "a model file, in JSON")?;
    let from = arguments.from.as_deref().map(ModelFile::read).transpose()?;
    let earlier = from.as_ref().map(|from| from.emission().clone());
    let (log, codes, Plan { files, is_new }) = prepare(arguments, from)?;

    let style = ProgressStyle::with_template("{spinner} {elapsed} {msg}, pass {pos}")?;
    let progress = ProgressBar::new_spinner().with_style(style).with_message("reading");
    progress.enable_steady_tick(std::time::Duration::from_millis(200));
    let data = Data::new(&log, &files[files.len() - 1].models, arguments.state.as_deref())?;
    let (trainer, mut said) = (
        Trainer { arguments, training, data: &data, is_new: &is_new, progress: &progress },
        Vec::new(),
    );
    let (mut file, verdict) = choose(&trainer, files, &mut said)?;
    let blank = file.clone();
    ensure!(
        !training.frozen.emission || arguments.state.is_some() || !starts::is_flat(&file.models[0]),
        "every state has the same emissions, so with --freeze emission nothing can tell them apart"
    );
    progress.set_message("training");
    let outcomes = trainer.learn(&mut file.models, &log.sequences, u32::MAX)?;
    let (learnt, is_whole) = (file.models.clone(), outcomes.iter().all(Option::is_some));
    let trained = Vec::from_iter((0..outcomes.len()).filter(|&class| outcomes[class].is_some()));
    if trained.iter().any(|&class| !is_new[class] && trainer.perturbs(&blank.models[class])) {
        said.push(
            "Some states started with the same emissions, so they were moved apart at random."
                .into(),
        );
    }

    progress.set_message("setting thresholds");
    let is_spotter = arguments.background.is_some() || file.spotter.is_some();
    trained
        .iter()
        .filter(|_| !is_spotter)
        .for_each(|&class| file.models[class].emission.widen(&file.widening));
    ranges::record(&mut file, &log, &codes, earlier.as_ref());
    if is_spotter && is_whole {
        said.extend(spotter::choose(&trainer, &blank, &mut file)?);
    } else if is_spotter {
        spotter::update(&mut file, &log, &trained);
    }
    if file.is_bank() && is_whole {
        file.rejection = thresholds::choose(&file, &log, &mut trainer.random(0))?;
    } else if !file.is_bank() && !file.emission().is_classifier() {
        let rate = arguments.false_alarms.or(file.models[0].alarm.map(|alarm| alarm.rate));
        file.models[0].alarm = alarm::choose(
            &file.models[0],
            &data,
            rate.unwrap_or(alarm::DEFAULT_RATE).clamp(1e-6, 0.5),
        )?;
    }
    progress.finish_and_clear();
    if earlier.is_none() {
        numbering::settle(&mut file);
    }
    file.write(&arguments.output)?;

    let what = format!(
        "{}, {} emissions",
        count(file.models[0].states.len(), "state"),
        file.emission().kind()
    );
    let (rows, sequences) = (count(log.count(), "row"), count(log.sequences.len(), "sequence"));
    tell(format_args!("Wrote {}: {what}, from {rows} in {sequences}.", arguments.output.display()));
    if let Some(column) = &arguments.state {
        suspects::report_labels(&log, column);
    }
    suspects::report_stray_symbols(&log);
    report::models(&file, &learnt, &outcomes, &data)?;
    said.into_iter().for_each(tell);
    verdict
        .zip(arguments.validate)
        .inspect(|(verdict, folds)| verdict.report(&blank, (*folds).into()));
    Ok(())
}
