//! The C API: any calls in any order, with any sizes and buffers, against the f64 reference.
#![cfg_attr(feature = "libfuzzer", no_main)]

#[macro_use]
#[path = "../replay.rs"]
mod replay;

#[macro_use]
mod call;

mod accuracy;
mod batch;
mod commit;
#[path = "../../common/mod.rs"]
mod common;
mod counts;
mod draw;
mod emissions;
mod model;
mod observations;
mod parts;
mod ranges;
mod sizes;
mod streams;
mod tally;

use draw::Draw;

/// A few inputs would otherwise take all of the time.
const MOST_CALLS: usize = 24;

fn run(bytes: &[u8]) {
    let draw = &mut Draw::new(bytes);
    let (mut model, mut fixed) = (model::Model::new(false), model::Model::new(true));
    let mut filters = [streams::Filter::default(), streams::Filter::default()];
    let mut decoders = [streams::Decoder::default(), streams::Decoder::default()];
    let (mut gaussians, mut counts) = (emissions::Gaussians::default(), counts::Counts::default());

    model.init(draw);
    for _ in 0..MOST_CALLS {
        if draw.is_empty() {
            break;
        }
        let (action, side) = (draw.below(22), usize::from(draw.one_in(3)));
        if side == 1 && !fixed.handle.is_ready() && !draw.one_in(8) {
            fixed.convert(draw, &model);
        }
        let either = [&model, &fixed][side];
        match action {
            0 => model.init(draw),
            1 => fixed.convert(draw, &model),
            2 => batch::likelihood(draw, either),
            3 => batch::viterbi(draw, either),
            4 => batch::posteriors(draw, &model),
            5 => batch::backward_and_joint(draw, &model),
            6 => batch::pick(draw, &model),
            7 | 8 => filters[side].act(draw, either),
            9 | 10 => decoders[side].act(draw, either),
            11 => gaussians.act(draw, &model),
            12 => emissions::classifier(draw),
            13 => emissions::codebook(draw),
            14 => model.sample(draw),
            15..=17 => counts.act(draw, &model, &mut gaussians),
            19 | 20 => parts::act(draw),
            18 => commit::commit(draw, &counts, &mut model, &mut gaussians),
            _ => commit::fit(draw, &mut model, &mut gaussians),
        }
    }
}

target!(run, recipes: [""]);
