//! From models to their image.

use crate::fringes::fringes;
use crate::kinds::{Emission, Part, rounded};
use crate::model::build::{Built, Storage};
use crate::model::{Alarm, Evidence, MAX_CEILING, ModelFile, Reading, Spec, Spotting};
use anyhow::{Result, anyhow, bail, ensure};
use uhmm::Error;
use uhmm::fixed::{MAX_FIXED_FEATURES, ONE};
use uhmm::raw::{
    AlarmRules, Column, Contents, Density, Entry, FixedCodebook, FixedColumns, FixedMixtures,
    Fringe, Input, Labels, MixtureTables, ModelView, PartRecords, Records, Score, Section,
    Settings, Tempering, Thresholds, amend, sizes,
};

/// The numbers that an image holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Floats,
    Fixed,
    /// Fixed point without the model's codebook, so that the streams take its symbols.
    FixedSymbols,
}

impl Arithmetic {
    pub fn of(fixed_point: bool) -> Self {
        if fixed_point { Self::Fixed } else { Self::Floats }
    }

    pub fn is_fixed(self) -> bool {
        self != Self::Floats
    }
}

/// The nearest number in Q16.
pub fn q16(number: f32) -> i32 {
    (number * ONE as f32).round() as i32
}

/// A bank's thresholds as the core takes them, if it has any.
pub fn thresholds(file: &ModelFile) -> Option<Thresholds<f32>> {
    let classes = file.class_count() as u32;
    file.rejection.map(|least| Thresholds { lead: least.lead, score: least.score, classes })
}

/// Models in the words that a device runs.
pub struct Compiled {
    pub words: Vec<u32>,
    pub arithmetic: Arithmetic,
    /// In fixed point, what 1 stands for in each column of a reading.
    pub units: Vec<f64>,
    /// The numbers that its emission takes.
    pub width: usize,
}

/// What an image holds besides its models, in nats.
#[derive(Clone, Copy)]
struct Rules<'a> {
    settings: Settings<f32>,
    spotter: Option<&'a Spotting>,
    learner: &'a [u32],
}

/// The records of an image that has been given its models.
struct Shared {
    input: Input,
    codebook: Vec<u32>,
    front_end: Vec<u32>,
    labels: Vec<u32>,
    monitor: Vec<u32>,
    alarm: Option<Alarm>,
}

impl Shared {
    fn new<S: Reading>(
        specs: &[Spec],
        input: Input,
        codebook: Vec<u32>,
        score: fn(f32) -> S,
    ) -> Result<Self> {
        let front_end = specs[0].front_end.as_ref().map(|own| own.record::<S>(&specs[0].plausible));
        let labels = if let [spec] = specs { labels(spec, score) } else { Vec::new() };
        let monitor =
            specs[0].monitor.as_ref().map_or(Vec::new(), |own| own.record::<S>(&specs[0].emission));
        Ok(Self {
            input,
            codebook,
            front_end: front_end.transpose()?.unwrap_or_default(),
            labels,
            monitor,
            alarm: specs[0].alarm,
        })
    }
}

/// The record of a model's labels, unless it is plain.
fn labels<S: Score>(spec: &Spec, score: fn(f32) -> S) -> Vec<u32> {
    let (mut start, mut of_states, mut record) =
        (vec![0.0; spec.label_names().len()], Vec::new(), Vec::new());
    let total: f32 = spec.start.iter().sum();
    for (state, label) in spec.label_numbers().into_iter().enumerate() {
        start[label] += spec.start[state] / total;
        of_states.extend(std::iter::repeat_n(label as u32, spec.copies_of(state)));
    }
    if !spec.is_plain() {
        Labels { start: &Vec::from_iter(start.into_iter().map(score)), of_states: &of_states }
            .write(&mut record);
    }
    record
}

/// What comes before a model's emission, if the image's `input` is tempered.
fn tempering<S: Score>(spec: &Spec, input: Input, score: fn(f32) -> S) -> Vec<u32> {
    let mut record = Vec::new();
    let Some(mixture) = spec.emission.as_mixture().filter(|_| input == Input::Tempered) else {
        return record;
    };
    let Evidence { scale, tails } = spec.evidence.unwrap_or(Evidence::WHOLE);
    let densities = Vec::from_iter((0..spec.states.len()).map(|state| Density {
        log_density_at_mean: score(mixture.peak(state).clamp(-4096.0, 4096.0) as f32),
        copies: spec.copies_of(state) as u32,
    }));
    let tempering = Tempering {
        densities: densities.len() as u32,
        scale: score(scale),
        power: score(
            tails.map_or(0.0, |own| (own + mixture.columns.len() as f32).min(2048.0) / 2.0),
        ),
        rate: score(tails.map_or(0.0, |own| 2.0 / own)),
    };
    tempering.write(&densities, &mut record);
    record
}

/// What an image of some models observes.
fn input(specs: &[Spec], arithmetic: Arithmetic) -> Input {
    let is_mixture = matches!(specs[0].emission.only(), Some(Part::Mixture(_)));
    match arithmetic {
        Arithmetic::FixedSymbols => Input::Symbols,
        Arithmetic::Fixed if is_mixture => Input::Tempered,
        _ if specs.iter().any(Spec::is_tempered) => Input::Tempered,
        _ => specs[0].emission.input(),
    }
}

impl Compiled {
    /// One model, in f32.
    pub fn one(spec: &Spec) -> Result<Self> {
        Self::all(std::slice::from_ref(spec), Arithmetic::Floats)
    }

    /// Models that read a log alike, for streams that are each given their own rules.
    pub fn all(specs: &[Spec], arithmetic: Arithmetic) -> Result<Self> {
        Self::new(
            specs,
            arithmetic,
            Rules {
                settings: Settings { lag: 1, ..Settings::default() },
                spotter: None,
                learner: &[],
            },
        )
    }

    /// A whole file, for a decoder with this `lag`.
    pub fn file(file: &ModelFile, arithmetic: Arithmetic, lag: usize) -> Result<Self> {
        let spotter = file.spotter.as_ref();
        let settings = Settings {
            lag: lag as u32,
            thresholds: thresholds(file).unwrap_or_default(),
            price: spotter.map_or(0.0, |own| own.price),
            wait: spotter.map_or(0, |own| own.wait),
            ..Settings::default()
        };
        spotter.filter(|_| arithmetic.is_fixed()).map_or(Ok(()), Spotting::check_fixed)?;
        let learner =
            file.models[0].learner().filter(|_| !file.is_bank() && !arithmetic.is_fixed());
        let learner = &learner.unwrap_or_default();
        Self::new(&file.models, arithmetic, Rules { settings, spotter, learner })
    }

    /// Records its [`structure_hash`](Settings::structure_hash).
    pub fn set_structure_hash(&mut self, hash: u32) {
        let word = std::mem::offset_of!(Settings<f32>, structure_hash) / 4;
        amend(&mut self.words, Section::Rules, |rules| rules.get_mut(word).map(|own| *own = hash))
            .expect("it has settings");
    }

    fn new(specs: &[Spec], arithmetic: Arithmetic, rules: Rules) -> Result<Self> {
        let (specs, emission) = (with_like_covariances(specs), &specs[0].emission);
        let mut storage = Vec::from_iter(specs.iter().map(|_| Storage::default()));
        let built = specs.iter().zip(&mut storage).map(|(spec, own)| spec.build_unfolded(own));
        let built = built.collect::<Result<Vec<_>, _>>()?;
        let words = match arithmetic {
            Arithmetic::Floats => in_floats(input(&specs, arithmetic), &specs, &built, rules)?,
            _ => in_fixed_point(input(&specs, arithmetic), &specs, &built, rules)?,
        };
        let units =
            if arithmetic == Arithmetic::Fixed { specs[0].reads().units() } else { Vec::new() };
        let width =
            if arithmetic == Arithmetic::FixedSymbols { 1 } else { emission.columns().len() };
        Ok(Self { words, arithmetic, units, width })
    }
}

/// An image's models have the same kinds of part. So where one's mixture has full covariance, all have.
fn with_like_covariances(specs: &[Spec]) -> Vec<Spec> {
    let is_full = |part: &Part| matches!(part, Part::Mixture(mixture) if mixture.is_full());
    let any_is_full =
        |index: usize| specs.iter().any(|spec| is_full(&spec.emission.parts()[index]));
    let are_full = Vec::from_iter((0..specs[0].emission.parts().len()).map(any_is_full));
    let mut specs = specs.to_vec();
    for ((part, _), &is_full) in
        specs.iter_mut().flat_map(|spec| spec.emission.parts_mut().zip(&are_full))
    {
        if is_full && let Part::Mixture(mixture) = part {
            mixture.make_full();
        }
    }
    specs
}

impl Rules<'_> {
    /// `score` converts nats.
    fn write<S: Score>(
        self,
        score: fn(f32) -> S,
        models: &[Entry<S>],
        Shared { input, codebook, front_end, labels, monitor, alarm }: &Shared,
    ) -> Vec<u32> {
        let Settings { lag, thresholds: least, price, wait, .. } = self.settings;
        let alarm = alarm.map_or_else(AlarmRules::default, |own| AlarmRules {
            threshold: score(own.surprise.max(-MAX_CEILING)),
            ceiling: score(own.ceiling.unwrap_or(0.0)),
            gap: score(own.gap.unwrap_or(0.0)),
        });
        let thresholds = Thresholds {
            lead: score(least.lead),
            score: score(least.score),
            classes: least.classes,
        };
        let settings =
            Settings { lag, thresholds, price: score(price), wait, alarm, structure_hash: 0 };
        let classes = &self.spotter.map_or(Vec::new(), |own| own.classes(score));
        let mut words = Vec::new();
        Contents {
            input: *input,
            models,
            codebook,
            front_end,
            labels,
            monitor,
            learner: self.learner,
            settings,
            classes,
        }
        .write(&mut words);
        words
    }
}

/// The fringes of each of a model's parts, from those of its columns.
fn by_part(emission: &Emission, fringes: &[Fringe<f32>]) -> Vec<Vec<Fringe<f32>>> {
    let mut features = 0..0;
    let each = emission.parts().iter().map(|part| {
        features = features.end..features.end + part.columns().len() as u16;
        let own = fringes.iter().filter(|own| features.contains(&own.feature()));
        own.map(|own| Fringe::new(own.feature() - features.start, own.range, own.state(), own.nats))
            .collect()
    });
    each.collect()
}

fn in_floats(input: Input, specs: &[Spec], built: &[Built], rules: Rules) -> Result<Vec<u32>> {
    let emission = &specs[0].emission;
    let (mut codebook, mut classifier) = (Vec::new(), Vec::new());
    match emission.only() {
        Some(Part::Codebook(own)) => own.with_view(|view| {
            view.write(&mut codebook);
            Ok(())
        })?,
        Some(Part::Classifier(own)) => classifier = own.record::<f32>()?,
        _ => {}
    }
    let fringes = Vec::from_iter(fringes(specs).iter().map(|own| by_part(emission, own)));
    let parts = Vec::from_iter(built.iter().zip(&fringes).map(|(Built { parts, .. }, fringes)| {
        Vec::from_iter(parts.iter().zip(fringes).map(|(own, fringes)| PartRecords {
            record: own.record(),
            fringes,
            parameters: own.parameters(),
        }))
    }));
    let temperings = Vec::from_iter(specs.iter().map(|spec| tempering(spec, input, |nats| nats)));
    let entries = built.iter().zip(&parts).zip(&temperings).map(
        |((Built { model, .. }, parts), tempering)| Entry {
            tempering,
            chain: model.view().chain(),
            emission: match input {
                Input::Readings | Input::Tempered => Records::Parts(parts),
                Input::Classifier => Records::Other(&classifier),
                Input::Symbols | Input::Codebook => Records::Symbols(model.view().emission()),
            },
        },
    );
    Ok(rules.write(
        |nats| nats,
        &Vec::from_iter(entries),
        &Shared::new(specs, input, codebook, |nats| nats)?,
    ))
}

fn in_fixed_point(input: Input, specs: &[Spec], built: &[Built], rules: Rules) -> Result<Vec<u32>> {
    let emission = &specs[0].emission;
    if input == Input::Codebook || input.is_readings() {
        check_fixed(emission, input)?;
    }
    let codebook = match emission.only() {
        Some(Part::Codebook(own)) if input == Input::Codebook => {
            fixed_record(&specs[0], |units, table| {
                own.with_view(|view| FixedCodebook::write(&view, units, table))
            })?
        }
        _ => Vec::new(),
    };
    let record = |(spec, fringes): (&Spec, Vec<_>)| match spec.emission.only() {
        Some(Part::Classifier(own)) => Ok(own.record::<i32>()?),
        _ if input == Input::Readings => {
            fixed_record(spec, |units, table| write_columns(spec, &fringes, units, table))
        }
        _ if input == Input::Tempered => {
            fixed_record(spec, |units, table| write_mixtures(spec, &fringes, units, table))
        }
        _ => Ok(Vec::new()),
    };
    let records = specs.iter().zip(fringes(specs)).map(record).collect::<Result<Vec<_>>>()?;
    let words = |spec: &Spec| {
        vec![0; sizes::fixed_model_words(spec.hidden_states(), emission.symbol_count())]
    };
    let mut storage = Vec::from_iter(specs.iter().map(words));
    let models =
        built.iter().zip(&mut storage).map(|(own, words)| own.model.view().to_fixed(words));
    let models = models.collect::<Result<Vec<ModelView<i32>>, _>>()?;
    let temperings = Vec::from_iter(specs.iter().map(|spec| tempering(spec, input, q16)));
    let entries =
        models.iter().zip(&records).zip(&temperings).map(|((model, record), tempering)| Entry {
            tempering,
            chain: model.chain(),
            emission: if record.is_empty() {
                Records::Symbols(model.emission())
            } else {
                Records::Other(record)
            },
        });
    Ok(rules.write(q16, &Vec::from_iter(entries), &Shared::new(specs, input, codebook, q16)?))
}

/// Refuses readings that have no fixed-point form.
fn check_fixed(emission: &Emission, input: Input) -> Result<()> {
    if let Some(part) =
        emission.parts().iter().find(|part| input != Input::Tempered && !part.has_fixed_point())
    {
        let beside = if part.has_variances() { " beside other kinds" } else { "" };
        bail!(
            "{} emissions need floating point{beside}. For --fixed-point, train with symbols, Gaussians, a codebook or a classifier",
            part.name()
        );
    }
    ensure!(
        emission.columns().len() <= MAX_FIXED_FEATURES,
        "a reading in fixed point has at most {MAX_FIXED_FEATURES} columns, and this model has {}",
        emission.columns().len()
    );
    Ok(())
}

/// The record that `write` gives for readings in whole units, or its fault in the terms of a model file.
fn fixed_record(
    spec: &Spec,
    write: impl FnOnce(&[f64], &mut Vec<i32>) -> Result<(), Error>,
) -> Result<Vec<u32>> {
    let (emission, mut table) = (&spec.emission, Vec::new());
    let units = match &spec.front_end {
        Some(own) => own.signals()?.latest().iter().map(|own| own.unit).collect(),
        None => emission.units(),
    };
    write(&units, &mut table).map_err(|error| match error {
        Error::Parameter { row } => anyhow!(
            "in fixed point, column {:?} does not suit readings in whole units of {}. Train again to record its resolution, or set \"resolutions\" in the model file",
            emission.columns()[row],
            units[row]
        ),
        _ => anyhow!("these variances are too far from 1 for fixed point: rescale the columns, and train again"),
    })?;
    Ok(table.into_iter().map(|word| word as u32).collect())
}

/// One column's parameters, with one state after another.
struct ColumnTables {
    /// Empty unless it has symbols.
    shares: Vec<f32>,
    means: Vec<f32>,
    variances: Vec<f32>,
}

/// Writes the record for Gaussians and columns of symbols.
fn write_columns(
    spec: &Spec,
    fringes: &[Fringe<f32>],
    units: &[f64],
    table: &mut Vec<i32>,
) -> Result<(), Error> {
    let (states, ranges) = (spec.states.len(), spec.emission.valid());
    let tables =
        Vec::from_iter(spec.emission.by_column().zip(units).map(|((part, place), &unit)| {
            let all = || (0..states).flat_map(|state| part.components(state, place));
            let shares = part.symbol_table().iter().flat_map(|row| {
                let sum: f32 = row.iter().sum();
                row.iter().map(move |probability| probability / sum)
            });
            ColumnTables {
                shares: shares.collect(),
                means: all().map(|own| own.mean).collect(),
                variances: rounded(all().map(|own| own.variance).collect(), unit),
            }
        }));
    let columns =
        tables.iter().enumerate().map(|(column, ColumnTables { shares, means, variances })| {
            if shares.is_empty() {
                Column::Gaussian { means, variances, range: ranges[column], unit: units[column] }
            } else {
                Column::Symbols(shares)
            }
        });
    FixedColumns::write(states, &Vec::from_iter(columns), fringes, table)
}

/// Writes the record for mixtures.
fn write_mixtures(
    spec: &Spec,
    fringes: &[Fringe<f32>],
    units: &[f64],
    table: &mut Vec<i32>,
) -> Result<(), Error> {
    let mut mixture = spec.emission.as_mixture().ok_or(Error::Size)?;
    mixture.weights.iter_mut().for_each(|row| {
        let sum: f32 = row.iter().sum();
        row.iter_mut().for_each(|weight| *weight /= sum);
    });
    mixture.allow_for_rounding(units);
    let [weights, means, spreads] = &Part::Mixture(mixture).tables()[..] else {
        return Err(Error::Size);
    };
    let (states, ranges) = (spec.states.len(), &spec.emission.valid());
    FixedMixtures::write(
        &MixtureTables { states, weights, means, spreads, ranges, units },
        fringes,
        table,
    )
}
