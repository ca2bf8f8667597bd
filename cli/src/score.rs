//! `uhmm score`.

use crate::accuracy::Confusions;
use crate::compiled::{Arithmetic, Compiled, thresholds};
use crate::input::{Columns, Log, Observed, Rows, Source};
use crate::model_file::ModelFile;
use crate::output::{Csv, Destination, tell};
use crate::train::{class_of, is_left_right};
use crate::wild::Wild;
use anyhow::{Result, ensure};
use bumpalo::Bump;
use std::{io::Write, path::PathBuf};
use uhmm::{Error, Pick};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    /// The logs, or - for standard input
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    destination: Destination,
    /// A column of true classes, to report a bank's accuracy and confusions against
    #[arg(long, value_name = "COL")]
    truth: Option<String>,
    /// As --truth, with each log's class from its file's name, up to the first dot
    #[arg(long, conflicts_with = "truth")]
    truth_from_name: bool,
    /// Add a column for a bank: how far the best class is ahead of the next, in nats
    #[arg(long)]
    margin: bool,
    /// Leave a bank's class empty for a sequence that fits none
    #[arg(long)]
    reject: bool,
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let inputs =
        Vec::from_iter(arguments.logs.iter().chain([&arguments.model]).map(|path| &**path));
    arguments.destination.write(&inputs, out, |out| write(arguments, out))
}

fn write(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { source, logs, truth_from_name, .. } = arguments;
    let file = ModelFile::read_before(&arguments.model, &logs[logs.len() - 1])?;
    let has_truth = arguments.truth.is_some() || *truth_from_name;
    ensure!(
        file.is_bank() || (!has_truth && !arguments.margin),
        "--truth and --margin compare a bank's classes, and this is one model. To check its states, use `uhmm decode --truth`"
    );
    let least = thresholds(&file).filter(|_| arguments.reject);
    ensure!(
        least.is_some() == arguments.reject,
        "--reject needs a bank with thresholds, which `uhmm train --class` sets. For an older bank, add --from"
    );
    let arena = Bump::new();
    let models = Compiled::all(&file.models, Arithmetic::Floats, &arena)?;
    let columns = Columns {
        observed: file.emission().columns(),
        label: None,
        sequence: source.sequence.as_deref(),
        class: arguments.truth.as_deref(),
        spellings: [&[], &file.classes],
        left_right: is_left_right(&file.models[0]),
    };
    let mut log = Log::default();
    for path in logs {
        let class = truth_from_name.then(|| class_of(path)).transpose()?;
        let table = source.open(path, &columns.names(), false)?;
        let rows = Rows::new(table, columns, Observed::of(file.emission()))?;
        log.append(rows, class.as_deref(), &mut |_, _| false)?;
    }

    let header = ["sequence", "log_likelihood", "class", "margin"];
    let mut csv = Csv::new(
        out,
        &header[..2 + usize::from(file.is_bank()) + usize::from(arguments.margin)],
        false,
    )?;
    let mut confusions = Confusions::default();
    for sequence in &log.sequences {
        let observations = models.encode_sequence(&log, sequence)?;
        let pick = match least {
            Some(least) => models.judge(log.observations(&sequence.rows), least),
            None => Pick::from_log_likelihoods(
                models.each().map(|own| own.log_likelihood(&observations)),
            ),
        };
        let pick = match pick {
            Err(Error::Impossible) => None,
            pick => Some(pick?),
        };
        if let Some(cause) = pick.is_none().then(|| models.too_short(sequence)).flatten() {
            tell(log.fault(
                sequence.rows.start,
                format_args!("in sequence {:?}, {cause}", sequence.name),
            ));
        }
        let class = pick.filter(|pick| pick.fits).map(|pick| pick.index);
        csv.text(&match log.file_of(sequence.rows.start) {
            _ if logs.len() == 1 => sequence.name.clone(),
            path if log.sequences.len() == logs.len() && source.sequence.is_none() => path.into(),
            path => format!("{path}:{}", sequence.name),
        })?;
        csv.number(pick.map_or(f32::NEG_INFINITY, |pick| pick.log_likelihood))?;
        if file.is_bank() {
            csv.text(class.map_or("", |class| &file.classes[class]))?;
        }
        if arguments.margin {
            csv.number(pick.map_or(0.0, |pick| pick.margin))?;
        }
        csv.end_row()?;
        // To reject a spotter's background is to get it right.
        let background = file.spotter.as_ref().map(|spotting| spotting.lengths.len());
        confusions.add(sequence.class, class.or(background.filter(|_| arguments.reject)));
    }
    csv.finish()?;
    let mut wild = Wild::new(file.emission());
    wild.see(&log.values, false);
    wild.report();
    if has_truth {
        confusions.report(&log.classes, &file.classes, "sequence");
    }
    Ok(())
}
