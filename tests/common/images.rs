//! Seeded images of each kind, input for them, and all that their streams say about it.

use super::parts::{self, FEATURES, numbers};
use super::{Kind, LITTER, Spec, normalised};
use fastrand::Rng;
use uhmm::parts::PartMut;
use uhmm::raw::*;
use uhmm::{Decision, Error, Event, MISSING, Pick};

pub const SYMBOLS: usize = 4;
pub const LAG: usize = 9;
/// The classes, and then the background.
pub const MODELS: usize = 3;
/// What 1 stands for in a fixed-point reading, but for its first feature, which is a symbol.
pub const UNIT: f64 = 1.0 / 1024.0;

/// What an image's models observe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Observed {
    Symbols,
    Codebook,
    Classifier,
    Gaussians,
    /// In fixed point, a column of symbols and then Gaussians.
    Parts,
}

pub const OBSERVED: [Observed; 5] = [
    Observed::Symbols,
    Observed::Codebook,
    Observed::Classifier,
    Observed::Gaussians,
    Observed::Parts,
];

/// What its chains are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chains {
    Dense,
    /// Bands that mix.
    Band,
    Sparse,
    Cycle,
    /// Each state stays or moves on by one, from the first to the last.
    Linear,
    /// The same, with a dense background.
    Gestures,
}

pub const CHAINS: [Chains; 6] =
    [Chains::Dense, Chains::Band, Chains::Sparse, Chains::Cycle, Chains::Linear, Chains::Gestures];

impl Chains {
    pub fn states(self) -> usize {
        if self == Self::Band { 17 } else { 3 }
    }

    fn model(self, rng: &mut Rng, index: usize) -> ModelView<'static> {
        let states = self.states();
        let kind = match self {
            Self::Band => return Spec::band(rng, states, SYMBOLS, 2e-4).build(),
            Self::Sparse => Kind::Sparse,
            Self::Cycle => Kind::Cycle,
            _ => Kind::Dense,
        };
        let mut spec = Spec::random(rng, kind, states, SYMBOLS);
        if self != Self::Linear && (self != Self::Gestures || index == MODELS - 1) {
            return spec.build();
        }
        spec.start = vec![1.0, 0.0, 0.0];
        spec.transition =
            [normalised([1.0, rng.f64() + 0.1, 0.0]), vec![0.0, 0.6, 0.4, 0.0, 0.0, 1.0]].concat();
        let model = Box::leak(Box::new(spec.build_mut()));
        model.chain.set_end(&[0.0, 0.0, 1.0]).unwrap();
        model.view()
    }
}

/// What an image is written from.
pub struct Origin {
    pub observed: Observed,
    pub models: Vec<ModelView<'static>>,
    pub parts: Vec<Vec<PartMut<'static>>>,
    pub codebook: CodebookView<'static>,
    pub priors: Vec<f32>,
}

/// The price and the thresholds are in nats.
pub fn settings<S: Score>() -> Settings<S> {
    let thresholds =
        Thresholds { lead: S::whole(-1), score: S::whole(-30), classes: MODELS as u32 - 1 };
    Settings { lag: LAG as u32, thresholds, price: S::whole(1), wait: 2, ..Settings::default() }
}

pub fn classes<S: Score>() -> [ClassRules<S>; MODELS - 1] {
    [[2, 12], [3, 20]].map(|[shortest, longest]| ClassRules {
        shortest,
        longest,
        share: S::whole(1),
        switch: S::whole(10),
    })
}

/// No reading of the tests' lies in it.
const FRINGE: Fringe<f32> = Fringe::new(1, [2e4, 2.1e4], 0, 1.0);

impl Origin {
    pub fn new(rng: &mut Rng, observed: Observed, chains: Chains) -> Self {
        let states = chains.states();
        let models = (0..MODELS).map(|index| chains.model(rng, index)).collect();
        let product = |_| match observed {
            Observed::Parts => parts::every_kind(rng, states),
            _ => vec![parts::mixture(rng, states, FEATURES, 1)],
        };
        let parts = (0..MODELS).map(product).collect();
        let codebook = CodebookView::new(
            SYMBOLS,
            numbers(rng, SYMBOLS * FEATURES).leak(),
            numbers(rng, FEATURES).leak(),
        );
        let priors = normalised((0..states).map(|_| 0.2 + rng.f64()));
        Self { observed, models, parts, codebook: codebook.unwrap(), priors }
    }

    fn classifier<S: Score>(&self) -> Vec<u32> {
        let mut record = vec![0; 2 + self.priors.len()];
        write_classifier::<S>(&self.priors, uhmm::DEFAULT_FLOOR, self.priors.len(), &mut record)
            .unwrap();
        record
    }

    fn write<S: Score>(&self, models: &[Entry<S>], codebook: &[u32]) -> Vec<u32> {
        let input = match self.observed {
            Observed::Symbols => Input::Symbols,
            Observed::Codebook => Input::Codebook,
            Observed::Classifier => Input::Classifier,
            Observed::Gaussians | Observed::Parts => Input::Readings,
        };
        let (codebook, mut image) =
            (if input == Input::Codebook { codebook } else { &[] }, Vec::new());
        Contents {
            codebook,
            settings: settings(),
            classes: &classes(),
            ..Contents::new(input, models)
        }
        .write(&mut image);
        image
    }

    pub fn image(&self) -> Vec<u32> {
        let (classifier, mut codebook) = (self.classifier::<f32>(), Vec::new());
        self.codebook.write(&mut codebook);
        let records = Vec::from_iter(self.parts.iter().map(|parts| {
            Vec::from_iter(parts.iter().map(|part| PartRecords {
                record: part.record(),
                fringes: &[FRINGE],
                parameters: part.parameters(),
            }))
        }));
        let entries = self.models.iter().zip(&records).map(|(model, records)| {
            let emission = match self.observed {
                Observed::Symbols | Observed::Codebook => Records::Symbols(model.emission()),
                Observed::Classifier => Records::Other(&classifier),
                Observed::Gaussians | Observed::Parts => Records::Parts(records),
            };
            Entry { chain: model.chain(), emission, tempering: &[] }
        });
        self.write(&Vec::from_iter(entries), &codebook)
    }

    pub fn fixed_models(&self) -> Vec<ModelView<'static, i32>> {
        let words = |model: &ModelView| {
            vec![LITTER; sizes::fixed_model_words(model.states(), SYMBOLS)].leak()
        };
        self.models.iter().map(|model| model.to_fixed(words(model)).unwrap()).collect()
    }

    /// The record of one model's columns.
    fn columns(&self, parts: &[PartMut]) -> Vec<u32> {
        let states = self.priors.len();
        // Other parts have no such form, so any numbers serve.
        let tables = match self.observed {
            Observed::Parts => &numbers(&mut Rng::with_seed(1), 2 * states * FEATURES)[..],
            _ => &parts[0].parameters()[states..],
        };
        let by_feature = |table: &[f32], feature| {
            &*Vec::from_iter(table.iter().copied().skip(feature).step_by(FEATURES)).leak()
        };
        let (means, variances) = tables.split_at(states * FEATURES);
        let column = |(feature, unit)| match self.observed {
            Observed::Parts if feature == 0 => Column::Symbols(parts[0].parameters()),
            _ => Column::Gaussian {
                means: by_feature(means, feature),
                variances: by_feature(variances, feature),
                range: [-1e3, 1e3],
                unit,
            },
        };
        let mut record = Vec::new();
        FixedColumns::write(
            states,
            &Vec::from_iter(self.units().into_iter().enumerate().map(column)),
            &[FRINGE],
            &mut record,
        )
        .unwrap();
        record.into_iter().map(i32::cast_unsigned).collect()
    }

    /// What 1 stands for in each feature of a fixed-point reading.
    pub fn units(&self) -> [f64; FEATURES] {
        std::array::from_fn(|feature| {
            if feature == 0 && self.observed == Observed::Parts { 1.0 } else { UNIT }
        })
    }

    pub fn fixed_image(&self) -> Vec<u32> {
        let (classifier, mut codebook) = (self.classifier::<i32>(), Vec::new());
        FixedCodebook::write(&self.codebook, &[UNIT; FEATURES], &mut codebook).unwrap();
        let columns = Vec::from_iter(self.parts.iter().map(|parts| self.columns(parts)));
        let entries = self.fixed_models().into_iter().zip(&columns).map(|(model, columns)| {
            let emission = match self.observed {
                Observed::Symbols | Observed::Codebook => Records::Symbols(model.emission()),
                Observed::Classifier => Records::Other(&classifier),
                Observed::Gaussians | Observed::Parts => Records::Other(columns),
            };
            Entry { chain: model.chain(), emission, tempering: &[] }
        });
        self.write(
            &Vec::from_iter(entries),
            &Vec::from_iter(codebook.into_iter().map(i32::cast_unsigned)),
        )
    }
}

/// A sequence of each kind of observation.
pub struct Log {
    pub symbols: Vec<u8>,
    pub readings: Vec<[f32; FEATURES]>,
    pub fixed_readings: Vec<[i32; FEATURES]>,
    /// A classifier's.
    pub outputs: Vec<Vec<i8>>,
}

impl Log {
    /// A few symbols and features are missing.
    pub fn new(rng: &mut Rng, origin: &Origin, steps: usize) -> Self {
        let symbols = (0..steps)
            .map(|_| if rng.u8(..10) == 0 { MISSING } else { rng.u8(..SYMBOLS as u8) })
            .collect();
        let readings = Vec::from_iter((0..steps).map(|_| {
            parts::reading(rng).map(|own| if rng.u8(..40) == 0 { f32::NAN } else { own })
        }));
        let units = origin.units();
        let whole = |value: f32, unit: f64| {
            if value.is_nan() { i32::MIN } else { (f64::from(value) / unit).round() as i32 }
        };
        let fixed_readings =
            readings.iter().map(|own| std::array::from_fn(|k| whole(own[k], units[k]))).collect();
        let outputs =
            (0..steps).map(|_| origin.priors.iter().map(|_| rng.i8(..)).collect()).collect();
        Self { symbols, readings, fixed_readings, outputs }
    }

    pub fn symbols(&self) -> Vec<u8> {
        self.symbols.clone()
    }

    pub fn readings(&self) -> Vec<&[f32]> {
        self.readings.iter().map(|own| &own[..]).collect()
    }

    /// For an emission that also takes gaps.
    pub fn some_readings(&self) -> Vec<Option<&[f32]>> {
        self.readings().into_iter().map(Some).collect()
    }

    pub fn fixed_readings(&self) -> Vec<&[i32]> {
        self.fixed_readings.iter().map(|own| &own[..]).collect()
    }

    pub fn outputs(&self) -> Vec<Option<&[i8]>> {
        self.outputs.iter().map(|own| Some(&own[..])).collect()
    }
}

/// All that the four streams say about a sequence.
#[derive(Debug, PartialEq)]
pub struct Answers<S> {
    /// After each push, and then after [`SKIPPED`] gaps.
    pub beliefs: Vec<Result<Vec<S>, Error>>,
    pub decisions: Vec<Result<Decision, Error>>,
    pub pick: Result<Pick, Error>,
    pub events: Vec<Result<Event, Error>>,
}

pub const SKIPPED: u32 = 5;

/// Runs an image's streams, in just the memory that the formulas ask for. `program` gives the code for a job.
pub fn run<'a, T, E, S, const N: usize>(
    program: &dyn Fn(Job) -> Program<T, E, S, N>,
    inputs: &[E::Input<'_>],
) -> Answers<S>
where
    T: Sections<'a>,
    E: Recorded<'a, T::Source, T::Scorers, S>,
    S: Arithmetic,
{
    let work = |words| vec![LITTER; words];
    let Census { models, states: all, most_states } = program(Job::Skip).census().unwrap();
    let (models, all, most_states) = (models as usize, all as usize, most_states as usize);
    let states = program(Job::Filter).model(Job::Filter).unwrap().states();

    let filter = program(Job::Filter);
    let (wide, mut belief, mut beliefs) =
        (filter.room().wide(), vec![S::IMPOSSIBLE; states], Vec::new());
    let mut words = vec![0; sizes::filter_state_words(states, wide)];
    for &input in inputs {
        let pushed = filter.push_filter(
            &mut words,
            input,
            &mut work(sizes::sum_step_words(states, wide)),
            &mut belief,
        );
        beliefs.push(pushed.map(|()| belief.clone()));
    }
    let skipped = program(Job::Skip).skip_filter(
        &mut words,
        SKIPPED,
        &mut work(sizes::skip_words(states)),
        &mut belief,
    );
    beliefs.push(skipped.map(|()| belief));

    let (decoder, mut decisions) = (program(Job::Decoder), Vec::new());
    let (wide, lag) = (decoder.room().wide(), decoder.settings().unwrap().lag as usize);
    let mut words =
        vec![0; sizes::decoder_state_words(states, wide) + sizes::ring_words(states, lag, wide)];
    let decoder_work = &mut work(sizes::decoder_work_words(states));
    for &input in inputs {
        let pushed =
            decoder.push_decoder(&mut words, input, decoder_work, |own| decisions.push(Ok(own)));
        decisions.extend(pushed.err().map(Err));
    }
    decoder.flush_decoder(&mut words, decoder_work, |own| decisions.push(Ok(own))).unwrap();

    let bank = program(Job::Bank);
    let wide = bank.room().wide();
    let (mut words, mut filler) =
        (vec![0; sizes::bank_words(models, all, wide)], vec![0; sizes::filler_words(all)]);
    let bank_work = &mut work(sizes::sum_step_words(most_states, wide));
    let pushed = inputs
        .iter()
        .try_for_each(|&input| bank.push_bank(&mut words, Some(&mut filler), input, bank_work));
    let pick = pushed.and_then(|()| program(Job::Pick).pick(&words, Some(&filler)));

    let (spotter, mut words) =
        (program(Job::Spotter), vec![0; sizes::spotter_words(most_states, models - 1)]);
    let spotter_work = &mut work(sizes::spotter_work_words(most_states));
    let events = inputs
        .iter()
        .filter_map(|&input| spotter.push_spotter(&mut words, input, spotter_work).transpose())
        .collect();
    Answers { beliefs, decisions, pick, events }
}

/// Makes the last word the CRC-32 of the others.
pub fn seal(image: &mut [u32]) {
    static TABLE: [u32; 256] = {
        let (mut table, mut step) = ([0; 256], 0);
        while step < 8 * 256 {
            let crc = if step % 8 == 0 { step as u32 / 8 } else { table[step / 8] };
            table[step / 8] = (crc >> 1) ^ (0xEDB8_8320 * (crc & 1));
            step += 1;
        }
        table
    };
    if let Some((sum, words)) = image.split_last_mut() {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes());
        *sum = !bytes.fold(!0, |crc, byte| (crc >> 8) ^ TABLE[usize::from(crc as u8 ^ byte)]);
    }
}

/// The words of the header: the magic number, the layout, the arithmetic, the input, and each section's length.
pub const HEADER: usize = 4 + Section::ALL.len();
