//! Training only some of a spotter's classes. Choosing its price and its wait takes them all, so those stay.

use super::price::{self, Priced, is_as_good};
use super::trial::{Stream, Trial};
use super::{SWITCHES, adapt, have_order, limits};
use crate::data::DataSet;
use crate::finding::Finding;
use crate::image::{Arithmetic, Compiled};
use crate::model::{ModelFile, Spotting};
use crate::train::plan::lengths;
use crate::train::trainer::Trainer;
use anyhow::{Context, Result};

/// The shares of the file's widening that are tried. A small gesture would drown in all of it.
const WIDTHS: [f32; 3] = [1.0, 0.1, 0.01];

/// A spotter whose `trained` classes have been adapted, and the price that each would need.
struct Adapted {
    file: ModelFile,
    prices: Vec<Priced>,
}

impl Adapted {
    fn new(
        mut file: ModelFile,
        data: &DataSet,
        trained: &[usize],
        widening: &[f32],
    ) -> Result<Self> {
        trained.iter().for_each(|&class| adapt(&mut file.models, class, widening));
        let mut rules = file.spotter.clone().context("the log has no background")?;
        let background = rules.lengths.len();
        let (each, classes) = (
            lengths(&data.sequences, background),
            trained.iter().copied().filter(|&class| class != background),
        );
        for class in classes.clone() {
            rules.lengths[class] = limits(&each[class]).unwrap_or(rules.lengths[class]);
        }
        let compiled = Compiled::all(&file.models, Arithmetic::Floats)?;
        let run = compiled.runner()?;
        let find = |stream: &Stream, switches: Vec<f32>| {
            let cheapest =
                Spotting { price: price::LEAST, switches, shares: Vec::new(), ..rules.clone() };
            stream.spot(&*run, &cheapest, data)
        };
        let [real, impostors] =
            [Stream::real, Stream::impostors].map(|make| make(&data.sequences, background));
        let have_order = have_order(&file, |switch| find(&real, vec![switch; background]))?;
        let mut switches = rules.switches.clone();
        let switch = switches.iter().copied().find(|&own| own > 0.0).unwrap_or(SWITCHES[0]);
        // A file from before there were switches has a price that does not allow for them.
        for class in classes.clone().filter(|_| !rules.switches.is_empty()) {
            switches[class] = if have_order[class] { switch } else { 0.0 };
        }
        let (real, impostors) =
            (find(&real, switches.clone())?, find(&impostors, switches.clone())?);
        let prices = classes.map(|class| {
            let own = |all: &Trial| Trial {
                events: all.events.iter().copied().filter(|own| own.class == class).collect(),
                truths: each[class].len(),
            };
            price::best(&own(&real), &own(&impostors))
        });
        let prices = prices.collect();
        file.spotter = Some(Spotting { switches, ..rules });
        Ok(Self { file, prices })
    }

    fn f1(&self) -> f64 {
        self.prices.iter().map(|own| own.f1).sum::<f64>() / self.prices.len().max(1) as f64
    }
}

/// Adapts the models that have just been `trained`. One whose examples would not reach the price pays a share of it.
pub fn update(trainer: &Trainer, file: &mut ModelFile, trained: &[usize]) -> Result<Vec<Finding>> {
    let (data, widening) = (trainer.lessons.data, trainer.widening(file));
    let adapted = |share: f32| {
        Adapted::new(
            file.clone(),
            data,
            trained,
            &Vec::from_iter(widening.iter().map(|own| share * own)),
        )
    };
    let each = WIDTHS.map(adapted).into_iter().collect::<Result<Vec<_>>>()?;
    let best = each.iter().map(Adapted::f1).fold(0.0, f64::max);
    let examples = data.sequences.iter().filter(|own| own.model() < file.class_count()).count();
    let widest = each.into_iter().find(|own| is_as_good(own.f1(), best, examples.max(1)));
    let Adapted { file: adapted, prices } = widest.expect("the best is as good as itself");
    *file = adapted;

    let (rules, mut said) = (file.spotter.as_mut().expect("it has been adapted"), Vec::new());
    for (&class, Priced { price, f1, .. }) in trained.iter().zip(prices) {
        let name = &file.classes[class];
        if f1 < 0.5 {
            said.push(format!(
                "{name}: few of its examples were found. Record more, or check their labels"
            ));
        } else if price < rules.price * rules.share(class) {
            rules.set_share(class, price / rules.price);
            said.push(format!("{name}: scores lower than the other classes, so its detection threshold (price) was lowered to {price} nats"));
        }
    }
    Ok(said.into_iter().map(Finding::general).collect())
}
