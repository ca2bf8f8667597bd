//! `uhmm train`.

mod blank;
mod clock;
mod codes;
mod columns;
mod k_means;
mod learn;
mod numbering;
mod order;
mod ranges;
mod spotter;
mod suspects;
mod thresholds;
mod trainer;
mod twins;

use crate::input::{Columns, Labels, Log, Observed, Rows, Sequence, Source, rejoin, split_list};
use crate::model_file::{Emission, ModelFile, Spec};
use crate::output::{check_other_output, count, some_of, tell};
use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use learn::Outcome;
use std::path::{Path, PathBuf};
use trainer::Trainer;
use uhmm::{PerTable, Random, Stop, Training};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    /// One column of symbols
    Categorical,
    /// Measurements, with a Gaussian for each state
    Gaussian,
    /// Measurements, each turned into the nearest of --symbols centres
    Codebook,
    /// A classifier's probabilities, with a column for each state
    Classifier,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Frozen {
    Start,
    Transition,
    Emission,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("how").args(["state", "states", "from", "background"]).required(true).multiple(true))]
pub struct Arguments {
    /// The logs, or - for standard input. Each starts a new sequence
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    source: Source,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL.json")]
    output: PathBuf,
    /// Count from the true states in this column
    #[arg(long, value_name = "COL", conflicts_with_all = ["iterations", "tolerance", "restarts"])]
    state: Option<String>,
    /// Find this many states, by Baum-Welch
    #[arg(long, value_name = "N", value_parser = state_count, conflicts_with_all = ["state", "from"])]
    states: Option<u16>,
    /// Start from this model, and keep its states, its columns and the zeros of its chain
    #[arg(long, value_name = "MODEL.json", conflicts_with_all = ["emission", "symbols", "left_right", "standardize", "restarts"])]
    from: Option<PathBuf>,
    /// The columns to learn from [default: all that no other option names, except counters and clocks]
    #[arg(long, value_name = "COL,...")]
    observe: Vec<String>,
    /// [default: codebook with --symbols, or else categorical for one column of symbols and gaussian for measurements]
    #[arg(long, value_name = "KIND")]
    emission: Option<Kind>,
    /// The centres of a codebook [default: 16]
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u8).range(1..))]
    symbols: Option<u8>,
    /// Train a bank, with a model for each value of this column
    #[arg(long, value_name = "COL")]
    class: Option<String>,
    /// Train a bank, with each log's class from its file's name, up to the first dot
    #[arg(long, conflicts_with = "class")]
    class_from_name: bool,
    /// Train a spotter: this class is whatever lies between the others [without --states, and for readings or symbols, it implies --states 8 --left-right]
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["state", "from"])]
    background: Option<String>,
    /// Whether labels that differ only in letter case are one [default: if all but one are rare]
    #[arg(long, value_name = "HOW")]
    letter_case: Option<twins::Case>,
    /// Start in the first state, and only stay or move on to the next
    #[arg(long)]
    left_right: bool,
    /// The most iterations of Baum-Welch
    #[arg(long, value_name = "K", default_value_t = Training::DEFAULT.iterations)]
    iterations: u32,
    /// Stop when an iteration gains no more than this many nats a row; with 0, never
    #[arg(long, value_name = "X", default_value_t = Training::DEFAULT.tolerance)]
    tolerance: f32,
    /// What is added to every count; 0 gives maximum likelihood
    #[arg(long, value_name = "X", default_value_t = Training::DEFAULT.pseudocounts.emission)]
    pseudocount: f32,
    /// The tables to leave as they start
    #[arg(long, value_name = "TABLE,...", value_delimiter = ',')]
    freeze: Vec<Frozen>,
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// How many starting points to try [default: 5, or 1 with --left-right]
    #[arg(long, value_name = "R", value_parser = clap::value_parser!(u32).range(1..))]
    restarts: Option<u32>,
    /// Give each column of a codebook the same weight, whatever its units
    #[arg(long)]
    standardize: bool,
}

fn state_count(text: &str) -> Result<u16, String> {
    match text.parse() {
        Ok(states @ 1..=256) => Ok(states),
        _ if text.parse::<f64>().is_ok() => Err("a model has 1 to 256 states".into()),
        _ => Err(format!("this takes a number. For a column of true states, use --state {text:?}")),
    }
}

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

impl Arguments {
    fn is_left_right(&self) -> bool {
        let is_spotter = self.background.is_some() && self.states.is_none();
        self.left_right || (is_spotter && self.emission != Some(Kind::Classifier))
    }

    fn training(&self) -> Result<Training> {
        let [start, transition, emission] = [Frozen::Start, Frozen::Transition, Frozen::Emission]
            .map(|table| self.freeze.contains(&table));
        ensure!(
            !emission || self.from.is_some(),
            "--freeze emission needs --from, for the emissions to keep"
        );
        ensure!(
            !(self.left_right
                && self.background.is_some()
                && self.emission == Some(Kind::Classifier)),
            "a keyword's states are the classifier's outputs, which have no order: leave out --left-right"
        );
        let training = Training {
            pseudocounts: PerTable::all(self.pseudocount),
            frozen: PerTable { start, transition, emission },
            iterations: self.iterations,
            tolerance: self.tolerance,
            ..Training::DEFAULT
        };
        ensure!(training.check().is_ok(), "--pseudocount and --tolerance must be from 0 to 1e30");
        Ok(training)
    }

    fn kind(&self, columns: usize, are_measurements: bool) -> Result<Kind> {
        let for_codebook = self.symbols.is_some() || self.standardize;
        let kind = self.emission.unwrap_or(if for_codebook {
            Kind::Codebook
        } else if columns > 1 || are_measurements {
            Kind::Gaussian
        } else {
            Kind::Categorical
        });
        ensure!(
            kind == Kind::Codebook || !for_codebook,
            "--symbols and --standardize are for --emission codebook"
        );
        ensure!(
            kind != Kind::Categorical || columns == 1,
            "symbols come from one column, and there are {columns}. Choose one with --observe or, for measurements, use --emission gaussian or --emission codebook"
        );
        Ok(kind)
    }

    /// Reads the logs, as symbols or as numbers.
    fn read(&self, from: Option<&ModelFile>) -> Result<Log> {
        let others = Columns {
            observed: &[],
            label: self.state.as_deref(),
            sequence: self.source.sequence.as_deref(),
            class: self.class.as_deref(),
            spellings: from.map_or([&[], &[]], |from| [&from.models[0].states, &from.classes]),
            left_right: self.left_right || from.is_some_and(|from| is_left_right(&from.models[0])),
        };
        let open = |path: &PathBuf, observed: &[String]| {
            self.source.open(path, &Columns { observed, ..others }.names(), false)
        };
        let listed: Vec<String> = self.observe.iter().flat_map(|list| split_list(list)).collect();
        let own = from.map_or(&[][..], |from| from.emission().columns());
        let mut observed = if listed.is_empty() { own.to_vec() } else { listed };
        let mut tables = vec![open(&self.logs[0], &observed)?];
        observed = rejoin(&observed, &tables[0].columns);
        ensure!(
            from.is_none() || observed.len() == own.len(),
            "the model observes {}: {}",
            count(own.len(), "column"),
            some_of(own)
        );
        if observed.is_empty() {
            observed = columns::by_default(&mut tables[0], others)?;
        }
        ensure!(
            observed.len() <= uhmm::MAX_FEATURES,
            "at most {} columns can be observed",
            uhmm::MAX_FEATURES
        );
        // One short recording may not show what its column holds.
        let is_open = from.is_none() && self.emission.is_none() && observed.len() == 1;
        for path in self.logs[1..].iter().take(if is_open { 15 } else { 0 }) {
            tables.push(open(path, &observed)?);
        }
        let are_measurements = is_open && columns::holds_measurements(&mut tables, &observed[0])?;
        let cells = match from {
            Some(from) => Observed::of(from.emission()),
            None if self.kind(observed.len(), are_measurements)? == Kind::Categorical => {
                Observed::NewSymbols(Labels::default())
            }
            None => Observed::Numbers,
        };
        let (mut log, mut tables) = (Log::default(), tables.into_iter());
        for path in &self.logs {
            let mut table = tables.next().map_or_else(|| open(path, &observed), Ok)?;
            let columns = Columns { observed: &observed, ..others };
            let mut watch = clock::Watch::new(&mut table, columns)?;
            let class = self.class_from_name.then(|| class_of(path)).transpose()?;
            let (name, rows) = (table.name.clone(), Rows::new(table, columns, cells.clone())?);
            log.append(rows, class.as_deref(), &mut |table, starts| watch.jumps(table, starts))?;
            watch.report(&name);
        }
        twins::settle(&mut log, from, self.letter_case)?;
        Ok(log)
    }

    /// Empties the cells of error codes, and refuses what cannot be learnt from. Returns each column's codes.
    fn clean(&self, log: &mut Log, from: Option<&ModelFile>) -> Result<Vec<Vec<f32>>> {
        let are_readings = match from.map(ModelFile::emission) {
            Some(emission) => {
                matches!(emission, Emission::Gaussian { .. } | Emission::Codebook { .. })
            }
            None => log.symbols.names.is_empty() && self.emission != Some(Kind::Classifier),
        };
        let (width, named) = (log.columns.len(), &self.source.missing);
        let mut codes = match are_readings && !named.contains(&None) {
            true => codes::leave_out(log),
            false => vec![Vec::new(); width],
        };
        codes.iter_mut().for_each(|codes| codes.extend(named.iter().flatten()));
        let is_empty = |&column: &usize| {
            log.values.iter().skip(column).step_by(width).all(|value| value.is_nan())
        };
        let empty: Vec<String> =
            (0..width).filter(is_empty).map(|column| log.columns[column].clone()).collect();
        ensure!(
            empty.is_empty() || (from.is_some() && empty.len() < width),
            "{}: no row has a value in {}. Leave an empty column out of --observe",
            log.file,
            some_of(&empty)
        );
        if let Some(index) = log.values.iter().position(|value| value.abs() > 1e17) {
            let cause = "training takes numbers up to 1e17 in size";
            return Err(log.fault_in(index / width, &log.columns[index % width], cause));
        }
        Ok(codes)
    }

    /// The classes to train, each with the model that it starts from.
    fn classes(
        &self,
        log: &mut Log,
        from: Option<ModelFile>,
        random: &mut Random,
    ) -> Result<ModelFile> {
        let is_new = from.is_none();
        let mut file = match from {
            Some(from) => from,
            None => {
                let kind = self.kind(log.columns.len(), log.symbols.names.is_empty())?;
                ModelFile::new(Vec::new(), vec![blank::model(self, log, kind, random)?])
            }
        };
        for spec in &mut file.models {
            spec.emission.rename(&log.columns);
            // This log may go beyond them.
            spec.emission.set_ranges(&[]);
            spec.check().with_context(|| log.file.clone())?;
        }
        if self.class.is_none() && !self.class_from_name {
            ensure!(
                self.background.is_none(),
                "--background is one of the classes, so --class must name their column"
            );
            if self.left_right {
                blank::make_left_right(&mut file.models[0]);
            }
            ensure!(
                !file.is_bank(),
                "the model to start from is a bank, so --class must name the column of classes"
            );
            return Ok(file);
        }
        let mut classes = log.classes.clone();
        if file.is_bank() {
            classes = Labels::new(&file.classes);
        } else {
            order::sort(&mut classes);
            classes = self.with_background_last(classes, log)?;
            file = ModelFile::copies(classes.names.clone(), &file.models[0])?;
        }
        for index in 0..log.sequences.len() {
            let sequence = &mut log.sequences[index];
            let (name, row) =
                (&log.classes.names[sequence.class.unwrap_or(0)], sequence.rows.start);
            sequence.class = classes.find(name);
            if sequence.class.is_none() {
                let cause =
                    format!("{name:?} is not one of the bank's: {}", some_of(&file.classes));
                bail!(match &self.class {
                    Some(column) => log.fault_in(row, column, cause),
                    None => anyhow!("{}: {cause}", log.file_of(row)),
                });
            }
        }
        let is_spotter = self.background.is_some() || file.spotter.is_some();
        if is_spotter {
            spotter::leave_out_slips(log, &file.classes, file.models[0].states.len());
        }
        let classes = file.models.len() - usize::from(is_spotter);
        // A labelled path may stop anywhere.
        let mut shortest =
            vec![if self.state.is_some() { 1 } else { usize::MAX }; file.models.len()];
        for Sequence { class, rows, .. } in &log.sequences {
            shortest[class.unwrap_or(0)] = shortest[class.unwrap_or(0)].min(rows.len());
        }
        for (spec, rows) in file.models.iter_mut().zip(shortest).take(classes) {
            if is_new && self.is_left_right() {
                blank::make_left_right(spec);
                blank::make_end(spec, rows);
            }
        }
        Ok(file)
    }

    fn with_background_last(&self, classes: Labels, log: &Log) -> Result<Labels> {
        let Some(label) = &self.background else { return Ok(classes) };
        let (mut names, all) = (classes.names.clone(), some_of(&classes.names));
        let place = classes.find(classes.spell(label)).with_context(|| {
            format!("{}: --background {label:?} is not one of the classes: {all}", log.file)
        })?;
        ensure!(
            names.len() > 1,
            "{}: every row is background, so there is nothing to spot",
            log.file
        );
        names[place..].rotate_left(1);
        Ok(Labels::new(&names))
    }
}

fn report(spec: &Spec, class: Option<&String>, outcome: &Outcome) {
    let prefix = class.map_or(String::new(), |class| format!("{class}: "));
    let how = match outcome.fit.map(|fit| (fit.stop, count(fit.iterations as usize, "iteration"))) {
        None => "counted from the labels".to_owned(),
        Some((Stop::Converged, iterations)) => format!("converged after {iterations}"),
        Some((Stop::IterationLimit, iterations)) => format!("stopped at the limit of {iterations}"),
        Some((Stop::ObjectiveFell, iterations)) => {
            format!("stopped after {iterations}, because the objective fell")
        }
    };
    tell(format_args!(
        "{prefix}{how}; log-likelihood {:.2}, BIC {:.2}",
        outcome.log_likelihood, outcome.bic
    ));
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
        if note.floored() {
            tell(format_args!(
                "{prefix}state {name:?} had a variance raised to the floor. Is a column constant there?"
            ));
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let training = arguments.training()?;
    let logs: Vec<&Path> = arguments.logs.iter().map(PathBuf::as_path).collect();
    check_other_output(&arguments.output, &logs, "a model file, in JSON")?;
    let from = arguments.from.as_deref().map(ModelFile::read).transpose()?;

    let progress = ProgressBar::new_spinner()
        .with_style(ProgressStyle::with_template("{spinner} {elapsed} {prefix}{msg}")?);
    let mut log = arguments.read(from.as_ref())?;
    let codes = arguments.clean(&mut log, from.as_ref())?;
    let earlier = from.as_ref().map(|from| from.emission().ranges().to_vec());
    progress.enable_steady_tick(std::time::Duration::from_millis(200));
    let mut random = Random::new(arguments.seed);
    let mut file = arguments.classes(&mut log, from, &mut random)?;

    let trainer = Trainer { arguments, training, log: &log, progress: &progress };
    let blank = (arguments.background.is_some() || file.spotter.is_some()).then(|| file.clone());
    let outcomes = trainer.learn(&mut file.models, &log.sequences, u32::MAX, &mut random)?;
    ranges::record(&mut file, &log, &codes, earlier.as_deref().unwrap_or_default());
    let choice =
        blank.map(|blank| spotter::choose(&trainer, &blank, &mut file, &mut random)).transpose()?;
    file.spotter = choice.as_ref().map(|choice| choice.spotting.clone());
    if file.is_bank() && outcomes.iter().all(Option::is_some) {
        file.rejection = thresholds::choose(&file, &log, &mut random)?;
    }
    progress.finish_and_clear();
    let learnt = file.models.clone();
    if earlier.is_none() {
        numbering::settle(&mut file);
    }
    file.write(&arguments.output)?;

    let what = format!(
        "{}, {} emissions",
        count(file.models[0].states.len(), "state"),
        file.emission().kind()
    );
    tell(format_args!(
        "Wrote {}: {what}, from {} in {}.",
        arguments.output.display(),
        count(log.count(), "row"),
        count(log.sequences.len(), "sequence")
    ));
    if let Some(column) = &arguments.state {
        suspects::report_rare_states(&log, column);
    }
    suspects::report_stray_symbols(&log);
    for (index, (spec, outcome)) in learnt.iter().zip(&outcomes).enumerate() {
        match outcome {
            Some(outcome) => report(spec, file.classes.get(index), outcome),
            None => tell(format_args!("{}: got no data, and is unchanged", file.classes[index])),
        }
    }
    choice.inspect(|choice| choice.report(&file.classes));
    Ok(())
}
