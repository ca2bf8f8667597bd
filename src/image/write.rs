//! Writes an image.

use super::layout::{Census, Header, Input, LAYOUT, MAGIC, Section, Settings, checksum};
use crate::emission::fringes::Fringe;
use crate::emission::parts::kind::PartWord;
use crate::emission::parts::product::ProductWord;
use crate::emission::symbols::Symbols;
use crate::model::chain::Chain;
use crate::numeric::score::Score;
use crate::numeric::words::{cast, flat};
use crate::stream::spotter::ClassRules;

/// All that an image holds.
#[derive(Clone, Copy, Debug)]
pub struct Contents<'a, S = f32> {
    /// What the models observe.
    pub input: Input,
    /// At least one.
    pub models: &'a [Entry<'a, S>],
    /// The record of the codebook, or else nothing.
    pub codebook: &'a [u32],
    /// The record of the front end, or else nothing.
    pub front_end: &'a [u32],
    /// The record of the labels, or else nothing.
    pub labels: &'a [u32],
    /// The record of the monitor, or else nothing.
    pub monitor: &'a [u32],
    /// The record of the learner, or else nothing.
    pub learner: &'a [u32],
    /// What the streams need.
    pub settings: Settings<S>,
    /// For a spotter, those of each model but the last.
    pub classes: &'a [ClassRules<S>],
}

/// One model.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Entry<'a, S = f32> {
    pub chain: Chain<'a, S>,
    pub emission: Records<'a, S>,
    /// With [`Input::Tempered`], what [`Tempering::write`](crate::emission::tempered::Tempering::write) gives.
    pub tempering: &'a [u32],
}

/// One model's emission.
#[derive(Clone, Copy, Debug)]
pub enum Records<'a, S = f32> {
    /// Symbols, with or without a codebook.
    Symbols(Symbols<'a, S>),
    /// A product of parts.
    Parts(&'a [PartRecords<'a>]),
    /// The record of a classifier, or of columns in fixed point.
    Other(&'a [u32]),
}

/// One part.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct PartRecords<'a> {
    /// Without fringes, as a part in memory has it.
    pub record: &'a [u32],
    pub fringes: &'a [Fringe<f32>],
    pub parameters: &'a [f32],
}

/// Takes a run of words.
type Sink<'a> = &'a mut dyn FnMut(&[u32]);

impl<'a, S: Score> Contents<'a, S> {
    /// Some models, and nothing else.
    pub fn new(input: Input, models: &'a [Entry<'a, S>]) -> Self {
        Self {
            input,
            models,
            codebook: &[],
            front_end: &[],
            labels: &[],
            monitor: &[],
            learner: &[],
            settings: Settings::default(),
            classes: &[],
        }
    }

    /// Writes the image. It is [`Image::check`](super::check::Image::check) that makes sure that it is sound.
    pub fn write(&self, image: &mut impl Extend<u32>) {
        let lengths = Section::ALL.map(|section| {
            let mut len = 0;
            self.section(section, &mut |words| len += words.len() as u32);
            len
        });
        let header = Header {
            magic: MAGIC,
            layout: LAYOUT.into(),
            is_fixed: (!S::FLOATS).into(),
            input: self.input as u32,
            lengths,
        };
        let mut crc = 0;
        let mut sink = |words: &[u32]| {
            crc = checksum(crc, words);
            image.extend(words.iter().copied());
        };
        sink(flat(&header));
        Section::ALL.into_iter().for_each(|section| self.section(section, &mut sink));
        image.extend([crc]);
    }

    fn section(&self, section: Section, sink: Sink) {
        match section {
            Section::Shapes => sink(flat(
                &self
                    .models
                    .iter()
                    .fold(Census::default(), |all, model| all.and(model.chain.states())),
            )),
            Section::Rules => {
                [flat(&self.settings), cast(self.classes)].into_iter().for_each(&mut *sink)
            }
            Section::Codebook => sink(self.codebook),
            Section::FrontEnd => sink(self.front_end),
            Section::Labels => sink(self.labels),
            Section::Monitor => sink(self.monitor),
            Section::Learner => sink(self.learner),
            _ => {}
        }
        for Entry { chain, emission, tempering } in self.models {
            write_chain(chain, section, sink);
            if section == Section::Emission {
                sink(tempering);
            }
            write_emission(emission, section, sink);
        }
    }
}

fn write_chain<S: Score>(chain: &Chain<S>, section: Section, sink: Sink) {
    let lengths = chain.shape.lengths(S::FLOATS);
    let (table, len) = match section {
        Section::Shapes => {
            sink(&[chain.shape.word()]);
            (chain.offsets, chain.shape.diagonals)
        }
        Section::Probabilities => (cast(chain.probabilities), lengths.probabilities),
        Section::Logs => (cast(chain.logs), lengths.logs),
        Section::Thresholds => (chain.thresholds, lengths.thresholds),
        Section::Costs => (cast(chain.costs), lengths.costs),
        Section::Transposed => (cast(chain.transposed), lengths.transposed),
        Section::End => (cast(chain.end), lengths.end),
        _ => return,
    };
    sink(table.get(..len).unwrap_or_default());
}

fn write_emission<S: Score>(emission: &Records<S>, section: Section, sink: Sink) {
    match (emission, section) {
        (Records::Symbols(symbols), Section::Emission) if S::FLOATS => {
            [&[symbols.header()], cast(symbols.probabilities)].into_iter().for_each(sink)
        }
        (Records::Symbols(symbols), Section::SymbolLogs) => {
            [&[symbols.header()], cast(symbols.logs)].into_iter().for_each(sink)
        }
        (Records::Parts(parts), Section::Emission) => {
            let firsts = parts.iter().filter_map(|part| part.record.first());
            let features =
                firsts.map(|&word| PartWord::of_word(word).features).fold(0, u16::wrapping_add);
            sink(&[ProductWord { parts: parts.len() as u16, features }.word()]);
            for PartRecords { record, fringes, .. } in *parts {
                let Some((&[sizes, table, _], rest)) = record.split_first_chunk() else { continue };
                let fringes = cast(fringes);
                [&[sizes, table, fringes.len() as u32], rest, fringes]
                    .into_iter()
                    .for_each(&mut *sink);
            }
        }
        (Records::Parts(parts), Section::Parameters) => {
            parts.iter().for_each(|part| sink(cast(part.parameters)))
        }
        (Records::Other(record), Section::Emission) => sink(record),
        _ => {}
    }
}
