//! A model's image, printed as C or as Rust, with thin calls for its streams.

mod c;
mod c_field;
mod c_self_test;
mod c_streams;
mod c_structure;
mod c_views;
mod form;
mod image;
mod known_answer;
mod rust;
mod rust_self_test;
mod rust_streams;
mod streams;

use crate::decode::DEFAULT_LAG;
use crate::finding::Finding;
use crate::image::{Arithmetic, Compiled, q16};
use crate::kinds::{Part, Quantised};
use crate::model::ModelFile;
use crate::text::some_of;
use anyhow::{Context, Result, anyhow, ensure};
use image::Outline;
use known_answer::KnownAnswer;
use std::collections::{HashMap, HashSet};
use streams::Observation;
use uhmm::raw::{Input, Job, Section};

#[derive(Clone, Copy, Debug)]
pub enum Language<'a> {
    /// A header for C99 and C++11, whose every identifier begins with this name.
    C { name: &'a str },
    /// A `no_std` module.
    Rust,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The most readings by which the decoder may trail, if not [`DEFAULT_LAG`].
    pub lag: Option<u32>,
    /// What a classifier's streams take, if not what its log held.
    pub input: Option<Quantised>,
    /// Whether it is for a core without an FPU.
    pub fixed_point: bool,
    /// Whether to add a function that checks the device's answers against this computer's.
    pub self_test: bool,
    /// Whether a header can take an [`image`] in place of its own model, and has a learner.
    pub updatable: bool,
}

pub struct Exported {
    pub source: String,
    pub findings: Vec<Finding>,
}

/// Everything that goes into the source.
struct Export<'a> {
    file: &'a ModelFile,
    compiled: Compiled,
    /// Why a codebook has no fixed-point form.
    needs_floats: Option<anyhow::Error>,
    image: Outline,
    observation: Observation,
    lag: usize,
    is_updatable: bool,
}

/// An identifier, and what it stands for.
struct Constant<T> {
    name: String,
    value: T,
}

/// Users' names for the things of one kind.
struct Names {
    kind: &'static str,
    names: Vec<String>,
}

const EXPORT_AGAIN: &str =
    "this model was exported for another version of uhmm: export it again with uhmm export";

impl<'a> Export<'a> {
    fn new(file: &'a ModelFile, options: Options) -> Result<Self> {
        file.clone().check()?;
        let (emission, lag) =
            (file.emission(), options.lag.map_or(DEFAULT_LAG, |lag| lag as usize));
        let (compiled, needs_floats) =
            match Compiled::file(file, Arithmetic::of(options.fixed_point), lag) {
                // Its streams can still take symbols.
                Err(cause) if options.fixed_point && emission.input() == Input::Codebook => {
                    (Compiled::file(file, Arithmetic::FixedSymbols, lag)?, Some(cause))
                }
                compiled => (compiled?, None),
            };
        let image = Outline::new(&compiled.words, !options.fixed_point, emission.symbol_count())?;
        ensure!(
            emission.is_classifier() || options.input.is_none(),
            "--input is for a classifier's outputs, and this model's emission is {}",
            emission.kind()
        );
        ensure!(
            !file.is_bank() || options.lag.is_none(),
            "--lag is for one model's decoder, and this is a bank"
        );
        let outputs = emission.only().filter(|_| emission.is_classifier()).and_then(|part| {
            options.input.or(part.outputs()).or(options.fixed_point.then_some(Quantised::Int16))
        });
        Ok(Self {
            file,
            compiled,
            needs_floats,
            observation: Observation::new(&image, outputs),
            image,
            lag,
            is_updatable: options.updatable,
        })
    }

    /// The same, with its form in its image.
    fn with_form(mut self) -> Result<Self> {
        self.compiled.set_structure_hash(self.form());
        let symbols = self.file.emission().symbol_count();
        Ok(Self { image: Outline::new(&self.compiled.words, self.image.floats, symbols)?, ..self })
    }

    /// A number of nats as a literal in either language, but for C's suffix.
    fn nats(&self, nats: f32) -> String {
        if self.image.floats { format!("{nats:?}") } else { q16(nats).to_string() }
    }

    /// Whether the general calls take its emission as parts.
    fn has_parts(&self) -> bool {
        self.file.is_plain()
            && !self.image.scorers.is_empty()
            && !matches!(self.file.emission().only(), Some(Part::Gaussian(_)))
    }

    /// The number of each symbol, for a model that has them beside other columns.
    fn levels(&self) -> Vec<Constant<usize>> {
        let parts = self.file.emission().parts();
        let (mut names, mut numbers) = (Vec::new(), Vec::new());
        for part in parts.iter().filter(|_| parts.len() > 1) {
            names.extend(part.symbols().iter().map(|own| format!("{} {own}", part.columns()[0])));
            numbers.extend(0..part.symbols().len());
        }
        constants(&names, numbers)
    }

    /// What 1 stands for in each feature, if a reading is in whole units.
    fn resolutions(&self) -> Vec<Constant<f32>> {
        let emission = self.file.reads();
        let columns = if self.observation.is_integers() { emission.columns() } else { &[] };
        constants(columns, emission.units().into_iter().map(|unit| unit as f32))
    }

    fn names(&self) -> Vec<Names> {
        let (file, mut lists) = (self.file, Vec::new());
        if file.is_bank() {
            lists.push(Names { kind: "class", names: file.classes.clone() });
        }
        if file.models.iter().all(|spec| spec.states == file.models[0].states) {
            lists.push(Names { kind: "state", names: file.models[0].label_names() });
        }
        lists.push(match file.emission().only() {
            Some(part) if part.input() == Input::Symbols => {
                Names { kind: "symbol", names: part.symbols().to_vec() }
            }
            _ => Names { kind: "feature", names: file.reads().columns().to_vec() },
        });
        lists
    }

    /// The sizes that buffers need.
    fn sizes(&self) -> Vec<Constant<usize>> {
        let (emission, mut sizes) = (self.file.emission(), Vec::new());
        let mut add = |name: &str, value| sizes.push(Constant { name: name.into(), value });
        add("STATES", self.label_count());
        add("STRIDE", self.file.models[0].stride());
        add("SYMBOLS", emission.symbol_count());
        if emission.input() != Input::Symbols {
            add("FEATURES", self.file.reads().columns().len());
        }
        if self.has_parts() {
            add("PARTS", self.image.scorers.len());
        }
        if self.file.is_bank() {
            add("CLASSES", self.image.models.len());
        }
        sizes
    }

    fn known_answer(&self) -> Result<KnownAnswer> {
        KnownAnswer::new(self)
            .map_err(|error| match (error.downcast_ref(), self.file.emission().input()) {
                (Some(uhmm::Error::Impossible), Input::Codebook) => anyhow!(
                    "two centres of the codebook are the same, and readings go to the first, which has probability 0: merge them"
                ),
                _ => error,
            })
            .context("cannot make a self-test for this model")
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

/// Each value, under the identifier for a user's name.
fn constants<T>(names: &[String], values: impl IntoIterator<Item = T>) -> Vec<Constant<T>> {
    identifiers(names)
        .into_iter()
        .zip(values)
        .map(|(name, value)| Constant { name, value })
        .collect()
}

/// Words of an image, as literals in either language.
fn hexadecimal(words: &[u32]) -> impl Iterator<Item = String> {
    words.iter().map(|word| format!("{word:#010x}"))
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

/// What an exported model takes on a 32-bit core, in bytes.
pub struct Footprint {
    pub streams: Vec<StreamFootprint>,
    /// The tables that the general calls read.
    pub general: usize,
}

pub struct StreamFootprint {
    pub job: Job,
    /// The tables that its push reads.
    pub flash: usize,
    /// Its struct.
    pub ram: usize,
}

pub fn footprint(file: &ModelFile, fixed_point: bool) -> Result<Footprint> {
    let export = Export::new(file, Options { fixed_point, ..Options::default() })?;
    let stream = |&job: &Job| {
        let push = if job == Job::Monitor { Job::Filter } else { job };
        let (mut header, family) = (c::Header::new(&export, "M"), export.call(push).family());
        header.descriptor(export.image.purpose(push, family));
        let more = match job {
            Job::Filter => export.label_count() + export.hidden_belief_words(),
            Job::Monitor => {
                header.section(Section::Monitor);
                export.label_count() + export.monitor_words()
            }
            Job::Bank => {
                header.pick_descriptor();
                export.filler_words().unwrap_or(0)
            }
            _ => 0,
        };
        let front_end = export.image.front_end.map_or(0, |own| own.words as usize);
        let structure =
            [Section::FrontEnd, Section::Labels].map(|own| size_of_val(export.image.section(own)));
        let owners = 1 + usize::from(job == Job::Monitor);
        let ram = 4 * (export.memory(job, family).words + more + front_end + owners);
        StreamFootprint { job, flash: header.bytes + structure.iter().sum::<usize>(), ram }
    };
    let mut general = c::Header::new(&export, "M");
    general.views();
    Ok(Footprint { streams: export.jobs().iter().map(stream).collect(), general: general.bytes })
}

/// The bytes of a model's image, for a header that is [updatable](Options::updatable). It is refused unless it suits
/// any model that it `replaces`, which was exported with the same options.
pub fn image(file: &ModelFile, options: Options, replaces: Option<&ModelFile>) -> Result<Vec<u8>> {
    let export = Export::new(file, options)?.with_form()?;
    replaces.map_or(Ok(()), |old| export.check_replaces(&Export::new(old, options)?))?;
    Ok(export.compiled.words.iter().flat_map(|word| word.to_le_bytes()).collect())
}

/// Writes a model and its streams as source.
pub fn export(file: &ModelFile, language: Language, options: Options) -> Result<Exported> {
    let (export, emission) = (Export::new(file, options)?.with_form()?, file.reads());
    let known_answer = options.self_test.then(|| export.known_answer()).transpose()?;
    let source = match language {
        Language::C { name } => c::source(&export, name, known_answer),
        Language::Rust => rust::source(&export, known_answer),
    }?;
    let remark = match &export.needs_floats {
        Some(cause) => format!(
            "The codebook still needs floating point, so the fixed-point calls take its symbols instead of readings: {cause}."
        ),
        None => {
            let each = emission.columns().iter().zip(emission.units());
            let each = Vec::from_iter(each.map(|(name, unit)| format!("{unit} for {name}")));
            format!("Push readings as integers, in units of {}.", some_of(&each))
        }
    };
    let has_units = options.fixed_point && emission.parts().iter().any(|part| part.has_units());
    Ok(Exported { source, findings: Vec::from_iter(has_units.then(|| Finding::general(remark))) })
}
