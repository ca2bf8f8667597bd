//! `uhmm train`.

use crate::input::{Reading, one_of, read_model};
use crate::output::{aligned, check_other_output, replace_file, tell};
use crate::report::Report;
use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt::Display, ops::RangeInclusive, time::Duration};
use uhmm::{PerTable, Training};
use uhmm_logs::{Log, Places, Recording, split_list};
use uhmm_trainer::kinds::Covariance;
use uhmm_trainer::model::Features;
use uhmm_trainer::text::count;
use uhmm_trainer::train::{
    Attempt, Candidate, Case, Choice, Failure, Kind, Options, Progress, Trained, Verdict,
};
use uhmm_trainer::{Labels, ModelFile, train};

const MODEL_FILE: &str = "a model file, in JSON";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Frozen {
    Start,
    Transition,
    Emission,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The logs, or - for standard input. Each starts a new sequence
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL.json")]
    output: PathBuf,
    #[command(flatten)]
    choices: Choices,
}

/// The arguments that say what to learn.
#[derive(clap::Args)]
pub struct Choices {
    #[command(flatten)]
    reading: Reading,
    /// The column of labels: the true state at each row. Some rows may be unlabelled
    #[arg(long, value_name = "COL", conflicts_with = "restarts")]
    state: Option<String>,
    /// The number of states to find in an unlabelled log, or a range to choose from by cross-validation. With --state, the number of successive phases to split each label into
    #[arg(long, value_name = "N|A..B", value_parser = state_counts, conflicts_with = "from")]
    states: Option<RangeInclusive<u16>>,
    /// Update this model with the logs, instead of starting afresh. Its state numbers, columns and forbidden transitions stay. A bank gains any new class
    #[arg(long, value_name = "MODEL.json", conflicts_with_all = ["emission", "symbols", "left_right", "standardize", "restarts", "mixtures", "covariance"])]
    from: Option<PathBuf>,
    /// The columns to learn from, or patterns such as 'c*' [default: every column that looks like a sensor]
    #[arg(long, value_name = "COL,...")]
    observe: Vec<String>,
    /// How readings are modelled: categorical, gaussian, poisson, codebook or classifier. COL=KIND sets one column [default: categorical for text and codes, gaussian for measurements; codebook with --symbols]
    #[arg(long, value_name = "[COL=]KIND", value_parser = choice)]
    emission: Vec<Choice>,
    /// The number of Gaussians in each state's mixture
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=uhmm::parts::MAX_COMPONENTS as i64))]
    mixtures: u8,
    /// Whether Gaussian columns may be correlated [default: diagonal, unless training chooses]
    #[arg(long, value_name = "FORM", value_parser = one_of!(
        "diagonal" => Covariance::Diagonal, "Columns are independent, given the state";
        "full" => Covariance::Full, "Up to 48 columns may be correlated";
    ))]
    covariance: Option<Covariance>,
    /// Train a textbook HMM on the raw readings, with one state per label. Do not search for features or richer models
    #[arg(long, conflicts_with_all = ["features", "block", "from"])]
    plain: bool,
    /// Train a monitor for `uhmm watch`, on a log of a healthy machine
    #[arg(long, conflicts_with_all = ["state", "class", "class_from_name"])]
    normal: bool,
    /// The features to compute from the readings, applied in order. Filters: log, magnitude, smooth:N, residual:N, difference (a leading + keeps the inputs too). Statistics of each --block: mean, spread, change, roughness, correlation. Or raw, for none [default: chosen by cross-validation]
    #[arg(long, value_name = "NAME,...", value_parser = |list: &str| list.parse::<Features>().map_err(|error| error.to_string()))]
    features: Option<Features>,
    /// Compute statistics over blocks of this many readings, 2 to 256, and update the state once per block [default: chosen by cross-validation]
    #[arg(long, value_name = "ROWS")]
    block: Option<u32>,
    /// Report K-fold cross-validation, holding out whole sequences or stretches of a long one
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u8).range(2..), conflicts_with = "background")]
    validate: Option<u8>,
    /// The fraction of normal rows that may raise the anomaly alarm [default: 0.001, or that of --from]
    #[arg(long, value_name = "RATE", conflicts_with_all = ["class", "class_from_name"])]
    false_alarms: Option<f32>,
    /// Quantise readings with a codebook of this many k-means centres [default: 16]
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u8).range(1..))]
    symbols: Option<u8>,
    /// Train a classifier of whole sequences: a bank with one model for each value of this column
    #[arg(long, value_name = "COL")]
    class: Option<String>,
    /// As --class, but each log's class is its file name, up to the first dot
    #[arg(long, conflicts_with = "class")]
    class_from_name: bool,
    /// Train a gesture spotter for `uhmm spot`. LABEL is the class of the rows between gestures, such as none. Without --states or --emission classifier, it implies --states 8 --left-right
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["state", "from"])]
    background: Option<String>,
    /// How to treat labels that differ only in case, such as Idle and idle [default: merge a rare spelling into the common one, and stop if both are common]
    #[arg(long, value_name = "HOW", value_parser = one_of!(
        "ignore" => Case::Ignore, "Merge them, under the commonest spelling";
        "keep" => Case::Keep, "Keep them as different labels";
    ))]
    letter_case: Option<Case>,
    /// Start in the first state, and only stay or move on to the next
    #[arg(long)]
    left_right: bool,
    /// The most iterations of Baum-Welch [default: 100, or 1 with --from]
    #[arg(long, value_name = "K")]
    iterations: Option<u32>,
    /// Stop when an iteration raises the log-likelihood by at most this many nats per row. 0 never stops early
    #[arg(long, value_name = "X", default_value_t = Training::DEFAULT.tolerance)]
    tolerance: f32,
    /// Added to every count, so that unseen events stay possible. 0 gives maximum likelihood, and makes --from replace the old estimates
    #[arg(long, value_name = "X", default_value_t = Training::DEFAULT.pseudocounts.emission)]
    pseudocount: f32,
    /// The tables that training must not change
    #[arg(long, value_name = "TABLE,...", value_delimiter = ',')]
    freeze: Vec<Frozen>,
    /// The random seed for starting points and k-means. The same seed gives the same model
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// How many starting points to try for Baum-Welch, keeping the best [default: 12, or 1 with --left-right]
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

fn state_counts(text: &str) -> Result<RangeInclusive<u16>, String> {
    let (least, most) = text.split_once("..").unwrap_or((text, text));
    let counts = state_count(least)?..=state_count(most.trim_start_matches('='))?;
    if counts.is_empty() {
        Err("the smaller number comes first, as in 2..8".into())
    } else {
        Ok(counts)
    }
}

fn choice(text: &str) -> Result<Choice, &'static str> {
    let (column, word) =
        text.rsplit_once('=').map_or((None, text), |(column, word)| (Some(column.into()), word));
    let kind = match word {
        "categorical" => Kind::Categorical,
        "gaussian" => Kind::Gaussian,
        "poisson" => Kind::Poisson,
        "codebook" => Kind::Codebook,
        "classifier" => Kind::Classifier,
        _ => return Err("the kinds are categorical, gaussian, poisson, codebook and classifier"),
    };
    if column.is_some() && kind.is_whole() {
        return Err("one column can be categorical, gaussian or poisson");
    }
    Ok(Choice { column, kind })
}

impl Choices {
    fn options(&self, from: Option<ModelFile>) -> Result<Options> {
        let has_states = self.state.is_some() || self.states.is_some();
        ensure!(
            has_states || from.is_some() || self.background.is_some() || self.normal,
            if self.class.is_some() || self.class_from_name {
                "give --states, for the size of each class's model. For gestures or words, try 8 with --left-right. To spot them in a stream, give --background"
            } else {
                "say what to learn: give --state for a column of true states, --states for how many to find, or --normal for a monitor"
            }
        );
        let [start, transition, emission] = [Frozen::Start, Frozen::Transition, Frozen::Emission]
            .map(|table| self.freeze.contains(&table));
        let options = Options {
            states: self.states.clone(),
            from,
            kinds: self.emission.clone(),
            mixtures: self.mixtures,
            covariance: self.covariance,
            plain: self.plain,
            normal: self.normal,
            features: self.features.clone(),
            block: self.block,
            centres: self.symbols,
            standardize: self.standardize,
            left_right: self.left_right,
            background: self.background.clone(),
            validate: self.validate,
            false_alarms: self.false_alarms,
            letter_case: self.letter_case,
            finds_codes: self.reading.finds_codes(),
            codes: self.reading.source().missing,
            training: Training {
                pseudocounts: PerTable::all(self.pseudocount),
                frozen: PerTable { start, transition, emission },
                iterations: self.iterations.unwrap_or(Training::DEFAULT.iterations),
                tolerance: self.tolerance,
                ..Training::DEFAULT
            },
            limits_iterations: self.iterations.is_some(),
            seed: self.seed,
            restarts: self.restarts,
        };
        options.check().map(|()| options)
    }

    /// Learns from some logs. `from` is the model that the flag of that name stands for.
    pub fn train(
        &self,
        from: Option<ModelFile>,
        logs: &[Recording],
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Learnt> {
        let options = &self.options(from)?;
        let reading = uhmm_logs::Training {
            source: &self.reading.source(),
            options,
            observed: self.observe.iter().flat_map(|list| split_list(list)).collect(),
            label: self.state.as_deref(),
            class: self.class.as_deref(),
            class_from_name: self.class_from_name,
        };
        let Log { data, places, .. } = reading.read(logs)?;
        let (rows, sequences) = (data.rows(), data.sequences.len());
        let trained = train(data, options, progress).map_err(|Failure { cause, findings }| {
            findings.iter().for_each(|finding| tell(places.describe(finding)));
            places.locate(cause)
        })?;
        Ok(Learnt { trained, places, rows, sequences, folds: self.validate })
    }
}

/// A model, and all that there is to say of its training.
pub struct Learnt {
    pub trained: Trained,
    places: Places,
    rows: usize,
    sequences: usize,
    folds: Option<u8>,
}

impl Learnt {
    /// Tells it, after a word on what has been `done`.
    pub fn tell(&self, done: impl Display) {
        let Trained { model, findings, candidates, attempts, validation } = &self.trained;
        let (states, kind) =
            (count(model.models[0].label_names().len(), "state"), model.emission().kind());
        let (rows, sequences) = (count(self.rows, "row"), count(self.sequences, "sequence"));
        tell(format_args!("{done}: {states}, {kind} emissions, from {rows} in {sequences}."));
        findings.iter().for_each(|finding| tell(self.places.describe(finding)));
        if !attempts.is_empty() {
            tell(compare_designs(attempts, model.is_bank()));
        }
        if !candidates.is_empty() {
            tell(compare(candidates));
        }
        if let Some((verdict, folds)) = validation.as_ref().zip(self.folds) {
            tell_validation(verdict, folds, if model.is_bank() { "sequence" } else { "row" });
        }
    }
}

/// Writes a model file.
pub fn save(model: &ModelFile, output: &Path) -> Result<()> {
    check_other_output(output, &[], MODEL_FILE)?;
    let text = model.to_json().with_context(|| format!("cannot write {}", output.display()))?;
    replace_file(output, &text)
}

pub fn run(Arguments { logs, output, choices }: &Arguments) -> Result<()> {
    check_other_output(output, &Vec::from_iter(logs.iter().map(PathBuf::as_path)), MODEL_FILE)?;
    let from = choices.from.as_deref().map(read_model).transpose()?;
    let logs = Vec::from_iter(logs.iter().cloned().map(Recording::File));

    let style = ProgressStyle::with_template("{spinner} {elapsed} {msg}, pass {pos}")?;
    let bar = ProgressBar::new_spinner().with_style(style).with_message("preparing");
    let designs = AtomicUsize::new(0);
    let learnt = choices.train(from, &logs, &|progress| match progress {
        Progress::Preparing => bar.enable_steady_tick(Duration::from_millis(200)),
        Progress::Choosing => bar.set_message("cross-validating"),
        Progress::Learning => bar.set_message("training"),
        Progress::Finishing => bar.set_message("setting thresholds"),
        Progress::Candidate => bar.set_message(format!(
            "trying candidate {}",
            1 + designs.fetch_add(1, Ordering::Relaxed)
        )),
        Progress::Pass => bar.inc(1),
        Progress::Ended => bar.finish_and_clear(),
    })?;

    save(&learnt.trained.model, output)?;
    learnt.tell(format_args!("Wrote {}", output.display()));
    Ok(())
}

fn compare(candidates: &[Candidate]) -> String {
    let right = if candidates[0].right.is_some() { "accuracy" } else { "" };
    let mut rows =
        vec![["states", "held-out log-likelihood per row", right].map(String::from).to_vec()];
    for Candidate { states, log_likelihood, right, is_kept } in candidates {
        let right = right.map_or(String::new(), |share| format!("{:.2}%", 100.0 * share));
        let mark = if *is_kept { "kept" } else { "" };
        rows.push(vec![states.to_string(), format!("{log_likelihood:.4}"), right, mark.into()]);
    }
    aligned(&rows)
}

fn compare_designs(attempts: &[Attempt], is_bank: bool) -> String {
    let heads = [
        "candidate, scored on held-out data",
        if is_bank { "accuracy" } else { "macro-F1" },
        "F1 by events",
        "flash bytes",
        "RAM bytes",
    ];
    let mut rows = vec![heads.map(String::from).to_vec()];
    for Attempt { description, score, events, flash, ram, is_kept } in attempts {
        let [score, events] =
            [score, events].map(|own| own.map_or("-".into(), |own| format!("{own:.3}")));
        let mark = if *is_kept { "kept" } else { "" };
        rows.push(vec![
            description.clone(),
            score,
            events,
            flash.to_string(),
            ram.to_string(),
            mark.into(),
        ]);
    }
    aligned(&rows)
}

fn tell_validation(
    Verdict { log_likelihood, rows, confusions, names, .. }: &Verdict,
    folds: u8,
    unit: &str,
) {
    let (each, rows) = (log_likelihood / *rows as f64, count(*rows, "row"));
    tell(format_args!(
        "Held out, in {folds} folds: log-likelihood {each:.4} per row, over {rows}."
    ));
    if !confusions.pairs.is_empty() {
        Report::new(confusions, &Labels::new(names), names).tell(unit);
    }
}
