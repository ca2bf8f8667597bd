//! An image's models. Only this file tells the kinds of input apart at run time.

use super::features::Record;
use super::interface::{Banked, Inferred, LogProb, Run};
use super::number::{Number, Reads, to_whole};
use super::streams::{Decode, Decoding, Follow, Following, ROOM, Searching, Spot, WIDE};
use super::structured::Structured;
use crate::image::Compiled;
use crate::model::Spotting;
use crate::sized::sized;
use uhmm::Error;
use uhmm::raw::{
    self, AlarmRules, Bank, BankView, Chain, ClassifierView, FillerView, FixedCodebook,
    FixedColumns, GaussianView, Image, Input, Inputs, Judge, Model, Quantised, Section,
    StoredParts, Symbols, TemperedMixtures, TemperedParts, Thresholds, Work, sizes,
};

impl Compiled {
    /// Checks its image, and finds the models there.
    pub fn runner(&self) -> Result<Box<dyn Run + '_>, Error> {
        macro_rules! models {
            ($image:ident, $emission:ty) => {
                self.run(&$image, $image.models::<$emission>()?.collect())
            };
        }
        if self.arithmetic.is_fixed() {
            let image = Image::<i32>::check(&self.words)?;
            return Ok(match image.input() {
                Input::Symbols => models!(image, Symbols<i32>),
                Input::Codebook => models!(image, Quantised<FixedCodebook>),
                Input::Classifier => models!(image, ClassifierView<f32, i32>),
                Input::Readings => models!(image, FixedColumns),
                Input::Tempered => models!(image, TemperedMixtures),
            });
        }
        let image = Image::<f32>::check(&self.words)?;
        Ok(match image.input() {
            Input::Symbols => models!(image, Symbols),
            Input::Codebook => models!(image, Quantised),
            Input::Classifier => models!(image, ClassifierView),
            Input::Readings if image.has_plain_gaussians() => models!(image, GaussianView),
            Input::Readings => models!(image, StoredParts),
            Input::Tempered => models!(image, TemperedParts),
        })
    }

    /// The record of its monitor.
    pub fn monitor(&self) -> Result<&[u32], Error> {
        match self.arithmetic.is_fixed() {
            true => Image::<i32>::check(&self.words).map(|own| own.section(Section::Monitor)),
            false => Image::<f32>::check(&self.words).map(|own| own.section(Section::Monitor)),
        }
    }

    fn run<'a, E: Reads<S> + 'a, S: Number>(
        &'a self,
        image: &Image<'a, S>,
        each: Vec<Model<'a, E, S>>,
    ) -> Box<dyn Run + 'a> {
        let front_end =
            Some(Record { words: image.section(Section::FrontEnd), units: &self.units });
        let (front_end, labels) = (front_end.filter(|own| !own.words.is_empty()), image.labels());
        // A front end's features are in whole units already.
        let units = if front_end.is_some() && !S::FLOATS { &[1.0][..] } else { &self.units };
        let inner =
            Box::new(Models { each, units, width: self.width, alarm: image.settings().alarm });
        if front_end.is_none() && labels.is_none() {
            return inner;
        }
        let start = labels.iter().flat_map(|own| own.start).map(|own| own.value()).collect();
        Box::new(Structured {
            inner,
            front_end,
            start,
            of_states: labels.map_or(&[], |own| own.of_states),
        })
    }
}

struct Models<'a, E, S> {
    /// There is at least one.
    each: Vec<Model<'a, E, S>>,
    /// In fixed point, what 1 stands for in each of the `width` numbers that they take.
    units: &'a [f64],
    width: usize,
    alarm: AlarmRules<S>,
}

impl<'a, E: Reads<S>, S: Number> Models<'a, E, S> {
    /// Some rows as the emission takes them. `whole` holds them if that is in whole units.
    fn inputs<'x>(
        &self,
        rows: &'x [f32],
        whole: &'x mut Vec<i32>,
    ) -> impl Inputs<E::Input<'x>> + use<'x, E, S> {
        let width = self.width;
        to_whole(rows, self.units, whole);
        let whole = &*whole;
        rows.chunks_exact(width).enumerate().map(move |(index, row)| {
            E::input(row, whole.get(index * width..(index + 1) * width).unwrap_or_default())
        })
    }

    fn chains(&self) -> impl Iterator<Item = Chain<'a, S>> {
        self.each.iter().map(Model::chain)
    }
}

impl<E: Reads<S>, S: Number> Run for Models<'_, E, S> {
    fn mixes(&self) -> bool {
        self.each[0].chain().shape().mixes
    }

    fn filter(&self) -> Box<dyn Follow + '_> {
        Box::new(Following::new(&self.each[0], self.units, self.alarm))
    }

    fn decoder(&self, lag: usize) -> Box<dyn Decode + '_> {
        Box::new(Decoding::new(&self.each[0], lag, self.units))
    }

    fn spotter(&self, spotting: &Spotting) -> Box<dyn Spot + '_> {
        Box::new(Searching::new(&self.each, spotting, self.units))
    }

    fn viterbi(&self, rows: &[f32]) -> Result<Inferred<u8>, Error> {
        let (model, whole) = (&self.each[0], &mut Vec::new());
        let (states, inputs) = (model.states(), self.inputs(rows, whole));
        let mut work = vec![0_u32; sizes::viterbi_words(states) + states];
        let (mut pointers, mut path) = (vec![0; inputs.len() * states], vec![0; inputs.len()]);
        let best = sized!(E::IS_COMMON, states, N => {
            raw::viterbi(model, inputs, Work::<N>::new(&mut work), &mut pointers, &mut path)
        })?;
        Ok(Inferred { found: path, nats: S::nats(best) })
    }

    fn posteriors(&self, rows: &[f32]) -> Result<Inferred<f32>, Error> {
        S::posteriors(&self.each[0], self.inputs(rows, &mut Vec::new()))
    }

    fn log_likelihood(&self, model: usize, rows: &[f32]) -> Result<LogProb, Error> {
        let (model, whole) = (&self.each[model], &mut Vec::new());
        let mut work = vec![0_u32; sizes::likelihood_words(model.states())];
        let own = sized!(E::IS_COMMON, model.states(), N => {
            raw::log_likelihood(model, self.inputs(rows, whole), Work::<N>::new(&mut work))
        })?;
        Ok(LogProb { nats: S::nats(own), exact: S::exact(own) })
    }

    fn bank(&self, rows: &[f32], thresholds: Option<Thresholds<f32>>) -> Result<Banked, Error> {
        let states = self.each.iter().map(Model::states).sum();
        let mut words = vec![0; sizes::bank_words(self.each.len(), states, WIDE)];
        let mut filler = thresholds.map(|_| vec![0; sizes::filler_words(states)]);
        let mut work = vec![0_u32; sizes::sum_step_words(states, WIDE)];
        for input in self.inputs(rows, &mut Vec::new()) {
            let admitted = self.each[0].emission().admit_for_all(input)?;
            let mut bank = Bank::over(&mut words, filler.as_deref_mut(), ROOM)?;
            for model in &self.each {
                bank.push(model, admitted, Work::<0>::new(&mut work))?;
            }
            bank.finish();
        }
        let (bank, filler) = (BankView::over(&words, ROOM)?, filler.as_deref());
        let judge =
            filler.zip(thresholds).map(|(filler, Thresholds { lead, score, classes })| Judge {
                filler,
                thresholds: Thresholds { lead: S::of(lead), score: S::of(score), classes },
            });
        let each = bank.log_likelihoods(self.chains()).map(|own| own.map(S::nats));
        Ok(Banked {
            log_likelihoods: each.collect::<Result<_, _>>()?,
            pick: match bank.pick(self.chains(), judge) {
                Err(Error::Impossible) => None,
                pick => Some(pick?),
            },
            filler: filler.and_then(FillerView::<S>::over).map(|own| S::nats(own.score())),
        })
    }
}
