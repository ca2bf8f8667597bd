//! The streams of exported Rust, in a module of their own so that their names clash with none.

use super::Export;
use super::rust::{built, row, with_ranges};
use super::streams::{Form, Streams};
use crate::compiled::{Compiled, Encoder, Integers};
use crate::model_file::{Emission, Spotting};
use crate::rejection::thresholds;
use crate::spotting::is_linear;

/// The type of a model's chain and emission, and the expression that makes those of each model.
fn models(export: &Export, logs: bool) -> (String, Vec<String>) {
    let (item, fixed) = (export.streams.item.1, !export.fixed.is_empty());
    let is_short = !logs && export.streams.form == Form::FixedMixing;
    let (domain, score) = match logs {
        _ if is_short => ("raw::Shorts", "i32"),
        _ if fixed => ("raw::Logs<i32>", "i32"),
        true => ("raw::Logs", "f32"),
        false => ("raw::Products", "f32"),
    };
    let mut kind = String::new();
    let model = |(index, Compiled { model, encoder, .. }): (usize, &Compiled)| {
        let ((shape, offsets, products), (decay, probabilities, symbol_logs)) =
            (model.chain.parts(), model.symbols.parts());
        let (chain, symbols) = match export.fixed.get(index) {
            Some(fixed) => (
                format!(
                    "{:?}",
                    fixed
                        .shorts
                        .filter(|_| is_short)
                        .map_or(fixed.model.logs.parts().2, |shorts| shorts.parts().2)
                ),
                format!("&[], &{:?}", fixed.model.symbols.parts().2),
            ),
            None if logs => (row(model.logs.parts().2), format!("&[], &{}", row(symbol_logs))),
            None => {
                (row(&products[..shape.forward_len()]), format!("&{}, &[]", row(probabilities)))
            }
        };
        let symbols = format!(
            "raw::Symbols::from_parts((STATES, {}), ({decay}, {symbols}))",
            model.symbols.symbols()
        );
        let emission;
        let words =
            export.fixed.get(index).map(|fixed| format!("&{:?}", fixed.table)).unwrap_or_default();
        (kind, emission) = match (export.fixed.get(index).map(|fixed| fixed.encoder), encoder) {
            (Some(Integers::Columns(..)), _) => (
                "raw::FixedColumns<'static, STATES>".into(),
                format!("raw::FixedColumns::from_table(STATES, FEATURES, {words})"),
            ),
            (Some(Integers::Codebook(..)), _) => (
                "raw::FixedCodebook<'static, STATES>".into(),
                format!("raw::FixedCodebook::from_table(&CENTRES, {symbols})"),
            ),
            (Some(Integers::Classifier(_)), _) => (
                format!("raw::FixedClassifier<'static, STATES, {item}, {is_short}>"),
                format!("raw::FixedClassifier::from_table({words})"),
            ),
            (_, Encoder::Parts(_)) => (
                "uhmm::parts::Product<'static, uhmm::parts::PartView<'static>, STATES>".into(),
                if export.file.is_bank() {
                    format!("super::PRODUCTS[{index}]")
                } else {
                    "super::PRODUCT".into()
                },
            ),
            (_, Encoder::Gaussians(view)) => (
                "raw::GaussianView<'static, STATES>".into(),
                built(
                    format!(
                        "raw::GaussianView::from_table(STATES, FEATURES, &{})",
                        row(view.table())
                    ),
                    "built",
                ),
            ),
            (_, Encoder::Classifier(view)) => (
                format!("raw::ClassifierView<'static, STATES, {item}>"),
                built(format!("raw::ClassifierView::from_table(&{})", row(view.table())), "built"),
            ),
            (None, Encoder::Codebook(_)) => (
                "raw::Quantised<'static, STATES>".into(),
                format!("raw::Quantised(CENTRES, {symbols})"),
            ),
            _ => (format!("raw::Symbols<'static, STATES, {score}>"), symbols),
        };
        let end = match export.fixed.get(index) {
            Some(fixed) => format!("{:?}", fixed.model.logs.end()),
            None => row(if logs { model.logs.end() } else { model.chain.end() }),
        };
        let chain = built(
            format!("raw::Chain::from_parts(raw::{shape:?}, &{offsets:?}, &{chain})"),
            &format!("built.ending(&{end})"),
        );
        format!("({chain}, {emission})")
    };
    let each = export.models.iter().enumerate().map(model).collect();
    (format!("(raw::Chain<'static, STATES, {domain}>, {kind})"), each)
}

/// One stream: a type that wraps `inner`, with `methods` besides those that all have.
fn stream(name: &str, comment: &str, inner: &str, (ignored, methods): (&str, &str)) -> String {
    format!(
        "
/// {comment}
#[derive(Clone, Debug)]
pub struct {name}(exported::{inner});

impl Default for {name} {{
    fn default() -> Self {{ Self::new() }}
}}

impl {name} {{
    /// One that has seen nothing.
    pub const fn new() -> Self {{ Self(<exported::{inner}>::NEW) }}
{methods}
    /// How many features the latest push counted as missing.
    pub fn ignored(&self) -> usize {{ self.0{ignored}.ignored() }}
}}
"
    )
}

pub fn module(export: &Export) -> String {
    let streams @ Streams { form, item: (_, item), lag, .. } = &export.streams;
    let (parameter, argument) = match streams.input {
        "symbols" => ("symbol: u8".into(), "symbol"),
        "codebook" | "columns" => (format!("reading: &[{item}; FEATURES]"), "&reading[..]"),
        _ => (format!("reading: &[{item}; FEATURES]"), "Some(&reading[..])"),
    };
    let sizes = Vec::from_iter(export.sizes().into_iter().map(|(size, _)| size)).join(", ");
    let mut text = format!(
        "/// Streams that are plain data. A copy is a snapshot, and a push that is refused changes nothing.
pub mod stream {{
#[allow(unused_imports)]
use super::{{{sizes}}};
use uhmm::{{Error, exported, raw}};
"
    );
    if let (Some(fixed), "codebook") = (export.fixed.first(), streams.input) {
        text += &format!("\nstatic CENTRES: [i32; {}] = {:?};\n", fixed.table.len(), fixed.table);
    } else if let (Emission::Codebook { centres, weights, .. }, "codebook") =
        (export.file.emission(), streams.input)
    {
        let codebook = format!(
            "raw::CodebookView::new(SYMBOLS, &{}, &{})",
            row(&centres.concat()),
            row(weights)
        );
        text += &format!(
            "\nstatic CENTRES: raw::CodebookView<'static> = {};\n",
            with_ranges(codebook, export.file.emission())
        );
    }
    let ((kind, each), shape) =
        (models(export, false), format!("exported::{}, STATES, {}", form.name(), form.rows()));
    let nats = |nats: f32| export.nats(nats);
    let (score, log) = if export.fixed.is_empty() { ("f32", "f32") } else { ("i32", "i64") };
    if let Some(Spotting { price, wait, lengths }) = &export.file.spotter {
        let (kind, each) = models(export, true);
        text += &format!("\nstatic LOGS: [{kind}; CLASSES] = [{}];\n", each.join(", "));
        text += &format!(
            "\n/// The price that training chose.\npub const PRICE: {score} = {};\n",
            nats(*price)
        );
        let methods = format!(
            "    /// Takes in one input, and returns the event that this settles, if any.
    pub fn push(&mut self, {parameter}) -> Result<Option<uhmm::Event>, Error> {{
        let rules = raw::Rules {{ price: self.0.price.unwrap_or(PRICE), wait: {wait}, lengths: &{lengths:?} }};
        self.0.push(rules, &LOGS, {argument})
    }}
    /// Reports any event that is still waiting, as at the end of the input.
    pub fn flush(&mut self) -> Option<uhmm::Event> {{ self.0.state.flush(CLASSES - 1) }}
    /// Sets the score that an event must exceed. More gives fewer false alarms, and more misses.
    pub fn set_price(&mut self, price: {score}) {{ self.0.price = Some(price) }}"
        );
        let inner =
            format!("PlainSpotter<STATES, CLASSES, {}, {score}>", is_linear(&export.models));
        let comment = "Finds gestures in endless input. The last class is the background, and is never an event.";
        text += &stream("Spotter", comment, &inner, (".state", &methods));
    }
    if export.file.is_bank() {
        text += &format!("\nstatic SUMS: [{kind}; CLASSES] = [{}];\n", each.join(", "));
        let (filled, least) = thresholds(export.file).map_or(("0", "None".into()), |least| {
            let (lead, score, classes) = (nats(least.lead), nats(least.score), least.classes);
            (
                "CLASSES",
                format!(
                    "Some(raw::Thresholds {{ lead: {lead}, score: {score}, classes: {classes} }})"
                ),
            )
        });
        let methods = format!(
            "    /// Takes in one input. If that is impossible under a class, it rules the class out.
    pub fn push(&mut self, {parameter}) -> Result<(), Error> {{ self.0.push(|class| SUMS.get(class).copied(), {argument}) }}
    /// The class that best explains the input so far, and whether it fits.
    pub fn pick(&self) -> Result<uhmm::Pick, Error> {{ self.0.pick(SUMS.iter().map(|model| model.0), {least}) }}"
        );
        let comment = "Scores one sequence under every class. See `uhmm::Bank`.";
        return text
            + &stream(
                "Bank",
                comment,
                &format!("PlainBank<{shape}, CLASSES, {filled}>"),
                ("", &methods),
            )
            + "}";
    }
    let (log_kind, logs) = models(export, true);
    text +=
        &format!("\nstatic SUMS: {kind} = {};\nstatic LOGS: {log_kind} = {};\n", each[0], logs[0]);
    text += &format!(
        "\n/// The most inputs by which the decoder trails.\npub const LAG: usize = {lag};\n"
    );
    let methods = format!(
        "    /// Takes in one input.
    pub fn push(&mut self, {parameter}) -> Result<(), Error> {{ self.0.push(SUMS, {argument}) }}
    /// The probability of each state at the latest input, or zeros before any.
    pub fn belief(&self) -> &[{score}; STATES] {{ &self.0.belief }}
    /// The most probable state now.
    pub fn state(&self) -> u8 {{ self.0.likeliest() }}
    /// Minus the log-probability of the latest input, given all before it.
    pub fn surprise(&self) -> {log} {{         self.0.state.surprise()
    }}

    /// Takes in so many gaps at once, as after a long sleep.
    pub fn skip(&mut self, steps: u32) {{
        self.0.skip(LOGS.0, steps)
    }}

    /// The belief that it would have after so many gaps.
    pub fn forecast(&self, steps: u32) -> [{score}; STATES] {{
        let mut later = self.clone();
        later.skip(steps);
        later.0.belief
    }}"
    );
    if let Some(alarm) = export.file.models[0].alarm {
        let (surprise, rate) = (nats(alarm.surprise), alarm.rate);
        text += &format!(
            "\n/// Of ordinary inputs, a share of {rate} have a surprise above this.\npub const ALARM: {log} = {surprise};\n"
        );
    }
    let comment = "What is believed about the state now. See `uhmm::Filter`.";
    text += &stream("Filter", comment, &format!("PlainFilter<{shape}>"), (".state", &methods));
    let methods = format!(
        "    /// Takes in one input, and gives `decided` each state that this settles, oldest first.
    pub fn push(&mut self, {parameter}, decided: impl FnMut(uhmm::Decision)) -> Result<(), Error> {{
        self.0.push(LOGS, {argument}, (drop, decided))
    }}
    /// Gives out every undecided state, from the best path.
    pub fn flush(&mut self, decided: impl FnMut(uhmm::Decision)) {{ self.0.flush(LOGS.0, decided) }}
    /// The state that the best path is in now, with no delay.
    pub fn state(&self) -> u8 {{ self.0.state().unwrap_or(0) }}"
    );
    let inner = format!("PlainDecoder<STATES, {{ uhmm::ring_rows(LAG) }}, {score}>");
    text + &stream(
        "Decoder",
        "Viterbi decoding of endless input. See `uhmm::Decoder`.",
        &inner,
        ("", &methods),
    ) + "}"
}
