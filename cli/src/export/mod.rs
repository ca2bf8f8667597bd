//! `uhmm export`.

mod c;
mod c_self_test;
mod c_streams;
mod known_answer;
mod rust;
mod rust_streams;
mod streams;

use crate::compiled::{Compiled, Fixed, Number, units};
use crate::model_file::{Emission, ModelFile, Quantised};
use crate::output::{check_output, replace_file, some_of, tell};
use anyhow::{Context, Result, anyhow, bail};
use bumpalo::Bump;
use known_answer::KnownAnswer;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use streams::Streams;
use uhmm::raw::sizes;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    /// The source to write. In C, NAME begins every identifier
    #[arg(short, long, value_name = "NAME.h|NAME.rs")]
    output: PathBuf,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Options {
    /// The most readings by which the decoder may trail [default: 64]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..=uhmm::MAX_LAG as i64))]
    pub lag: Option<u32>,
    /// Make a classifier's streams take TensorFlow Lite's quantised softmax output
    #[arg(long, value_name = "TYPE")]
    pub input: Option<Quantised>,
    /// Write a fixed-point model, for a core without an FPU
    #[arg(long)]
    pub fixed_point: bool,
    /// Add a function that checks the device's answers against this computer's
    #[arg(long)]
    pub self_test: bool,
}

/// Everything that goes into the source.
struct Export<'a> {
    file: &'a ModelFile,
    models: Vec<Compiled<'a>>,
    /// Each model in fixed point, or else none.
    fixed: Vec<Fixed<'a>>,
    known_answer: Option<KnownAnswer>,
    streams: Streams,
}

const EXPORT_AGAIN: &str =
    "this model was exported for another version of uhmm: export it again with uhmm export";

impl Export<'_> {
    /// A number of nats as the streams hold it: the bits of an f32, or of fixed point.
    fn word(&self, nats: f32) -> u32 {
        if self.fixed.is_empty() { nats.to_bits() } else { i32::of(nats) as u32 }
    }

    /// A number of nats as a literal in either language, but for C's suffix.
    fn nats(&self, nats: f32) -> String {
        if self.fixed.is_empty() { format!("{nats:?}") } else { i32::of(nats).to_string() }
    }

    /// Whether a spotter can take its short form.
    fn spots_linearly(&self) -> bool {
        crate::spotting::is_linear(&self.models) && !self.streams.takes_outputs()
    }

    /// The identifier and the number of each symbol, for a model that has them beside other columns.
    fn levels(&self) -> Vec<(String, usize)> {
        let parts = self.file.emission().parts();
        let each = parts.iter().filter(|_| parts.len() > 1).flat_map(|part| {
            part.symbols()
                .iter()
                .enumerate()
                .map(|(number, symbol)| (format!("{} {symbol}", part.columns()[0]), number))
        });
        let (names, numbers): (Vec<_>, Vec<_>) = each.unzip();
        identifiers(&names).into_iter().zip(numbers).collect()
    }

    /// The identifier of each feature and what 1 stands for in it, if a reading is in whole units.
    fn resolutions(&self) -> Vec<(String, f32)> {
        let each = identifiers(self.file.emission().columns())
            .into_iter()
            .zip(units(self.file.emission()));
        each.filter(|_| self.streams.takes_integers())
            .map(|(name, unit)| (name, unit as f32))
            .collect()
    }

    /// The lists of users' names, each with what it names.
    fn names(&self) -> Vec<(&'static str, &[String])> {
        let (file, mut lists) = (self.file, Vec::new());
        if file.is_bank() {
            lists.push(("class", &file.classes[..]));
        }
        if file.models.iter().all(|spec| spec.states == file.models[0].states) {
            lists.push(("state", &file.models[0].states));
        }
        lists.push(match file.emission() {
            Emission::Categorical { symbols, .. } => ("symbol", symbols),
            other => ("feature", other.columns()),
        });
        lists
    }

    /// The sizes that buffers need: the most states, the symbols, the features and the classes.
    fn sizes(&self) -> Vec<(&'static str, usize)> {
        let emission = self.file.emission();
        let mut sizes = vec![
            ("STATES", self.models.iter().map(Compiled::states).max().unwrap_or(0)),
            ("SYMBOLS", emission.symbol_table().0),
        ];
        sizes.extend(
            (!matches!(emission, Emission::Categorical { .. }))
                .then_some(("FEATURES", emission.columns().len())),
        );
        let parts = self.models[0].parts.len();
        sizes.extend((parts > 0 && self.fixed.is_empty()).then_some(("PARTS", parts)));
        sizes.extend(self.file.is_bank().then_some(("CLASSES", self.models.len())));
        sizes
    }
}

/// What scores a part, in C and in Rust.
fn scorer(part: &Emission) -> (&'static str, &'static str) {
    match part {
        Emission::Categorical { .. } => ("uhmm_categorical_", "Categorical"),
        Emission::Poisson { .. } => ("uhmm_poisson_", "Poisson"),
        Emission::Mixture { variances, .. } if variances.is_empty() => {
            ("uhmm_full_mixture_", "FullMixture")
        }
        _ => ("uhmm_mixture_", "Mixture"),
    }
}

/// ASCII letters and digits, in capitals, with one underscore for each run of anything else.
fn identifier(name: &str) -> String {
    let words: Vec<&str> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let sign = if name.starts_with('-') && !words.is_empty() { "MINUS_" } else { "" };
    sign.to_owned() + &words.join("_").to_ascii_uppercase().chars().take(48).collect::<String>()
}

/// An identifier for each name. Those that would be the same get their numbers as well.
fn identifiers(names: &[String]) -> Vec<String> {
    let plain: Vec<String> = names.iter().map(|name| identifier(name)).collect();
    let mut uses = HashMap::new();
    plain.iter().for_each(|word| *uses.entry(word).or_insert(0) += 1);
    let is_unique = |word: &String| !word.is_empty() && uses[word] == 1;
    let mut taken: HashSet<String> = plain.iter().filter(|word| is_unique(word)).cloned().collect();
    let distinct = |(index, word): (usize, &String)| {
        let mut name = word.clone();
        while !is_unique(word) && (name == *word || !taken.insert(name.clone())) {
            name = format!("{}_{index}", name.trim_end_matches('_'))
                .trim_start_matches('_')
                .to_owned();
        }
        name
    };
    plain.iter().enumerate().map(distinct).collect()
}

/// Items with commas after them, wrapped into indented lines.
fn wrapped(items: impl IntoIterator<Item = String>) -> String {
    let (mut text, mut width) = (String::new(), usize::MAX);
    for item in items {
        if width.saturating_add(item.len()) > 98 {
            text += "\n   ";
            width = 3;
        }
        text += &format!(" {item},");
        width += item.len() + 2;
    }
    text + "\n"
}

fn prepare<'a>(file: &'a ModelFile, options: Options, arena: &'a Bump) -> Result<Export<'a>> {
    let models = Compiled::all(&file.models, arena)?;
    let fixed = match options.fixed_point.then(|| Fixed::all(&file.models, &models, arena)) {
        // Its streams can still take symbols.
        Some(Err(_)) if matches!(file.emission(), Emission::Codebook { .. }) => {
            models.iter().map(|model| Fixed::of_symbols(model, arena)).collect::<Result<_>>()?
        }
        fixed => fixed.transpose()?.unwrap_or_default(),
    };
    let streams = Streams::new(file, (&models, &fixed), options)?;
    let known_answer = (options.self_test.then(|| KnownAnswer::new(file, (&models, &fixed), &streams))).transpose()
.map_err(|error| match (error.downcast_ref(), file.emission()) {
            (Some(uhmm::Error::Impossible), Emission::Codebook { .. }) => anyhow!(
                "two centres are alike, and readings go to the first, which has probability 0: merge them"
            ),
            _ => error,
        })
        .context("cannot make a self-test for this model")?;

    Ok(Export { file, models, fixed, known_answer, streams })
}

/// What an exported model takes on a 32-bit core, in bytes.
pub struct Footprint {
    /// Each stream's name, its tables and its struct.
    pub streams: Vec<(&'static str, usize, usize)>,
    /// The tables that the general calls read.
    pub general: usize,
}

pub fn footprint(file: &ModelFile, fixed_point: bool) -> Result<Footprint> {
    let arena = Bump::new();
    let export = prepare(file, Options { fixed_point, ..Options::default() }, &arena)?;
    let flash = |define: &dyn Fn(&mut c::Header)| {
        let mut header = c::Header::new("M");
        define(&mut header);
        header.bytes
    };
    let (n, rows) = (export.models[0].states(), export.streams.form.rows());
    let members = export.models.iter().map(|model| sizes::member_words(model.states(), rows));
    let ring = sizes::ring_bytes(n, export.streams.lag).div_ceil(4);
    let words = match file.is_bank() {
        true => {
            let filler = file.rejection.map_or(0, |_| {
                sizes::filler_words(export.models.iter().map(Compiled::states).sum())
            });
            let spotter = file
                .spotter
                .iter()
                .map(|_| ("spotter", 1 + sizes::spotter_words(n, export.models.len())));
            spotter.chain([("bank", 1 + members.sum::<usize>() + filler)]).collect()
        }
        false => vec![
            ("filter", n + sizes::filter_state_words(n, rows)),
            ("decoder", sizes::decoder_state_words(n) + ring),
        ],
    };
    let stream = |(name, words)| {
        (name, flash(&|header| drop(header.stream_tables(&export, name))), 4 * words)
    };
    Ok(Footprint {
        streams: words.into_iter().map(stream).collect(),
        general: flash(&|header| header.general(&export)),
    })
}

/// The text of a source file. Its name says in which language.
pub fn source(file: &ModelFile, name: &Path, options: Options) -> Result<String> {
    let arena = Bump::new();
    let export = prepare(file, options, &arena)?;
    match name.extension().and_then(|extension| extension.to_str()) {
        Some("h" | "hpp") => {
            c::source(&export, &name.file_stem().unwrap_or_default().to_string_lossy())
        }
        Some("rs") => rust::source(&export),
        _ => bail!("name the output NAME.h for C or C++, or NAME.rs for Rust"),
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { model, output, options } = arguments;
    check_output(output, &[model])?;
    let file = ModelFile::read(model)?;
    replace_file(output, &source(&file, output, *options)?)?;
    let (emission, arena) = (file.emission(), Bump::new());
    if options.fixed_point
        && emission
            .parts()
            .iter()
            .any(|part| matches!(part, Emission::Gaussian { .. } | Emission::Codebook { .. }))
    {
        let each = emission
            .columns()
            .iter()
            .zip(units(emission))
            .map(|(name, unit)| format!("{unit} for {name}"));
        match Fixed::new(&file.models[0], &Compiled::new(&file.models[0], &arena)?, &arena) {
            Ok(_) => tell(format_args!(
                "A reading is in whole units of {}.",
                some_of(&Vec::from_iter(each))
            )),
            Err(cause) => tell(format_args!(
                "The streams take symbols, and the codebook still uses floating point: {cause}."
            )),
        }
    }
    Ok(())
}
