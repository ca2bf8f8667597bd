//! The image and the streams of exported Rust, in a module of their own so that their names clash with none.

use super::image::Scorer;
use super::streams::Memory;
use super::{Export, hexadecimal, wrapped};
use crate::kinds::Quantised;
use crate::model::Alarm;
use uhmm::raw::front_end::UnrolledShape;
use uhmm::raw::{Input, Job, Section};

/// Each float has the shortest digits that give back its bits.
pub fn row(items: &[f32]) -> String {
    let float = |item: &f32| {
        if item.is_finite() { format!("{item:?}") } else { "f32::NEG_INFINITY".into() }
    };
    format!("[{}]", items.iter().map(float).collect::<Vec<_>>().join(", "))
}

pub fn table(rows: &[Vec<f32>]) -> String {
    format!("[{}]", wrapped(rows.iter().map(|items| row(items))))
}

/// Whether a stream can read a section.
pub fn is_printed(section: Section) -> bool {
    !matches!(section, Section::Transposed | Section::End | Section::Parameters | Section::Learner)
}

/// The path of the function that scores a part.
pub fn scorer(Scorer { kind, width, is_single }: &Scorer) -> String {
    if *is_single {
        return format!("uhmm::parts::{}::score_single::<{width}>", kind.type_name);
    }
    format!("<uhmm::parts::{} as uhmm::raw::Scoring>::score::<{width}>", kind.type_name)
}

/// An array for each section that a stream can read, and the image that they make.
fn image(Export { image, .. }: &Export) -> String {
    let mut text = String::new();
    let sections = Section::ALL.map(|section| match image.section(section) {
        words @ [_, ..] if is_printed(section) => {
            let (name, len) = (format!("{section:?}").to_uppercase(), words.len());
            text += &format!(
                "\npub(super) static {name}: [u32; {len}] = [{}];\n",
                wrapped(hexadecimal(words))
            );
            format!("&{name}")
        }
        _ => "&[]".into(),
    });
    let scorers = image.scorers.iter().filter(|_| image.streams_need_scorers()).map(scorer);
    let (sections, scorers) = (sections.join(", "), Vec::from_iter(scorers).join(", "));
    format!(
        "{text}
static IMAGE: raw::Printed<'static> = raw::Printed {{
    sections: [{sections}],
    scorers: &[{scorers}],
}};
"
    )
}

const PARTS: &str = "raw::Readings<raw::Stored<Option<&'static [u32]>, &'static [raw::Scorer]>>";

/// The type of the models' emission.
fn emission(export: &Export) -> String {
    let (image, score) = (&export.image, export.score().rust);
    match image.input {
        Input::Symbols => format!("raw::Symbols<'static, {score}>"),
        Input::Codebook if image.floats => {
            "raw::Quantised<'static, raw::CodebookView<'static>>".into()
        }
        Input::Codebook => "raw::Quantised<'static, raw::FixedCodebook<'static>>".into(),
        Input::Classifier if export.observation.outputs == Some(Quantised::Int16Full) => {
            format!("raw::ClassifierView<'static, raw::Int16Full, {score}>")
        }
        Input::Classifier => {
            format!("raw::ClassifierView<'static, {}, {score}>", export.observation.item.rust)
        }
        Input::Tempered if !image.floats => "raw::TemperedMixtures<'static>".into(),
        Input::Tempered => format!("raw::Tempered<'static, {PARTS}>"),
        Input::Readings if !image.floats => "raw::FixedColumns<'static>".into(),
        Input::Readings if image.has_plain_gaussians => "raw::GaussianView<'static>".into(),
        Input::Readings => PARTS.into(),
    }
}

/// The observation as a push declares it, and as it passes it on.
struct Push {
    parameter: String,
    argument: &'static str,
}

impl Push {
    fn new(export: &Export) -> Self {
        let parameter = format!("reading: &[{}; FEATURES]", export.observation.item.rust);
        match export.image.input {
            Input::Symbols => Self { parameter: "symbol: u8".into(), argument: "symbol" },
            Input::Codebook => Self { parameter, argument: "reading" },
            Input::Readings | Input::Tempered if !export.image.floats => {
                Self { parameter, argument: "reading" }
            }
            Input::Classifier if export.observation.outputs == Some(Quantised::Int16Full) => {
                Self { parameter, argument: "Some(&reading.map(raw::Int16Full))" }
            }
            _ => Self { parameter, argument: "Some(reading)" },
        }
    }
}

/// A push's lines before its step, if it has a front end. `idle` returns from a reading that leads to none.
fn front_end(export: &Export, idle: &str) -> String {
    let (score, UnrolledShape { columns, signals }) =
        (export.score().rust, export.image.front_end_shape);
    export.image.front_end.map_or(String::new(), |outline| {
        format!(
            "
        let mut features = [0_{score}; {}];
        let due = Self::PROGRAM.push_front_end::<{columns}, {signals}>(&mut self.front_end, reading, &mut features)?;
        if due != raw::front_end::Due::Step {{ {idle} }}
        let reading = &features;",
            outline.features
        )
    })
}

/// An array that a stream has besides its words.
struct Field {
    name: &'static str,
    item: &'static str,
    len: usize,
}

/// What one stream has that the others do not.
struct Stream {
    /// Any constants that come before it.
    constants: String,
    comment: &'static str,
    fields: Vec<Field>,
    methods: String,
    /// A `Result` with its view, which knows what it ignored.
    view: String,
}

impl Stream {
    /// Its type, which is named after its job.
    fn source(self, export: &Export, job: Job) -> String {
        let Self { constants, comment, mut fields, methods, view } = self;
        let family = export.image.family(job);
        let Memory { words, work } = export.memory(job, family);
        let front_end = export.image.front_end.map(|own| own.words as usize);
        fields.extend(front_end.map(|len| Field { name: "front_end", item: "u32", len }));
        let each = |print: fn(&Field) -> String| String::from_iter(fields.iter().map(print));
        let declared = each(|Field { name, item, len }| format!(", {name}: [{item}; {len}]"));
        let zeroed = each(|Field { name, item, len }| format!(", {name}: [0_{item}; {len}]"));
        let ignored = match front_end {
            Some(_) => "raw::front_end::ignored(&self.front_end)".into(),
            None => format!("{view}.map_or(0, |view| view.ignored())"),
        };
        format!(
            "{constants}
/// {comment}
#[derive(Clone, Debug)]
pub struct {job:?} {{ words: [u32; {words}]{declared} }}

impl Default for {job:?} {{
    fn default() -> Self {{ Self::new() }}
}}

impl {job:?} {{
    const PROGRAM: Program = Program::trusted(&IMAGE, raw::Family::{family:?});
    const WORK: usize = {work};

    /// One that has seen nothing.
    pub const fn new() -> Self {{ Self {{ words: [0; {words}]{zeroed} }} }}
{methods}
    /// How many features of the latest push were missing or out of range.
    pub fn ignored(&self) -> usize {{
        {ignored}
    }}
}}
"
        )
    }
}

fn filter(export: &Export) -> Stream {
    let (Push { parameter, argument }, family) =
        (Push::new(export), export.image.family(Job::Skip));
    let (score, log_prob) = (export.score().rust, export.log_prob().rust);
    let skip_work = export.memory(Job::Skip, family).work;
    let view =
        format!("raw::FilterView::<{score}>::over(&self.words, HIDDEN, Self::PROGRAM.room())");
    let alarm = |Alarm { surprise, rate, .. }| {
        let surprise = export.nats(surprise);
        format!(
            "\n/// Of ordinary inputs, a share of {rate} have a surprise above this.\npub const ALARM: {log_prob} = {surprise};\n"
        )
    };
    let mut fields = vec![Field { name: "belief", item: score, len: export.label_count() }];
    let (mut own, mut sum) = ("belief", "");
    if export.image.has_labels {
        fields.push(Field { name: "of_states", item: score, len: export.hidden_belief_words() });
        (own, sum) = ("of_states", "Self::PROGRAM.sum_belief(&self.of_states, &mut self.belief);");
    }
    let before = front_end(
        export,
        &format!("if due == raw::front_end::Due::Start {{ {sum} }} return Ok(());"),
    );
    let steps = match export.image.front_end {
        Some(_) => "Self::PROGRAM.skip_front_end(&mut self.front_end, steps)",
        None => "steps",
    };
    let sum = if sum.is_empty() { String::new() } else { format!("\n        {sum}") };
    Stream {
        constants: export.file.models[0].alarm.map(alarm).unwrap_or_default(),
        comment: "What is believed about the state now. See `uhmm::Filter`.",
        fields,
        methods: format!(
            "    /// Takes in one input.
    pub fn push(&mut self, {parameter}) -> Result<(), Error> {{{before}
        Self::PROGRAM.push_filter(&mut self.words, {argument}, &mut [0; Self::WORK], &mut self.{own})?;{sum}
        Ok(())
    }}
    /// The probability of each state at the latest input, or zeros before any.
    pub fn belief(&self) -> &[{score}; STATES] {{ &self.belief }}
    /// The most probable state now.
    pub fn state(&self) -> u8 {{
        (0..STATES).fold(0, |best, state| if self.belief[state] > self.belief[best] {{ state }} else {{ best }}) as u8
    }}
    /// Minus the log-probability of the latest input, given all before it.
    pub fn surprise(&self) -> {log_prob} {{
        let alarm = Self::PROGRAM.settings().unwrap_or_default().alarm;
        {view}.map(|view| view.surprise(&alarm)).unwrap_or_default()
    }}
    /// Takes in so many gaps at once, as after a long sleep.
    pub fn skip(&mut self, steps: u32) {{
        let _ = Self::PROGRAM.skip_filter(&mut self.words, {steps}, &mut [0; {skip_work}], &mut self.{own});{sum}
    }}
    /// The belief that it would have after so many gaps.
    pub fn forecast(&self, steps: u32) -> [{score}; STATES] {{
        let mut later = self.clone();
        later.skip(steps);
        later.belief
    }}"
        ),
        view,
    }
}

fn decoder(export: &Export) -> Stream {
    let (Push { parameter, argument }, lag) = (Push::new(export), export.lag);
    let view = "raw::DecoderView::over(&self.words, HIDDEN, Self::PROGRAM.room())";
    let (before, leader) = (front_end(export, "return Ok(());"), "view.leader().unwrap_or(0)");
    let (decided, leader) = match export.image.has_labels {
        true => ("Self::PROGRAM.labelling(decided)", format!("Self::PROGRAM.label({leader})")),
        false => ("decided", leader.into()),
    };
    Stream {
        constants: format!("\n/// The most states by which the decoder trails. Each stands for `STRIDE` inputs.\npub const LAG: usize = {lag};\n"),
        comment: "Viterbi decoding of endless input. See `uhmm::Decoder`.",
        fields: Vec::new(),
        methods: format!(
            "    /// Takes in one input, and gives `decided` each state that this settles, oldest first.
    pub fn push(&mut self, {parameter}, decided: impl FnMut(uhmm::Decision)) -> Result<(), Error> {{{before}
        Self::PROGRAM.push_decoder(&mut self.words, {argument}, &mut [0; Self::WORK], {decided})
    }}
    /// Gives out every undecided state, from the best path.
    pub fn flush(&mut self, decided: impl FnMut(uhmm::Decision)) {{
        let _ = Self::PROGRAM.flush_decoder(&mut self.words, &mut [0; Self::WORK], {decided});
    }}
    /// The state that the best path is in now, with no delay.
    pub fn state(&self) -> u8 {{
        {view}.map_or(0, |view| {leader})
    }}"
        ),
        view: view.into(),
    }
}

fn bank(export: &Export) -> Stream {
    let (Push { parameter, argument }, filler_words) = (Push::new(export), export.filler_words());
    let filler =
        |borrow| filler_words.map_or("None".into(), |_| format!("Some({borrow}self.filler)"));
    let before = front_end(export, "return Ok(());");
    let (changed, read) = (filler("&mut "), filler("&"));
    Stream {
        constants: String::new(),
        comment: "Scores one sequence under every class. See `uhmm::Bank`.",
        fields: Vec::from_iter(filler_words.map(|len| Field { name: "filler", item: "u32", len })),
        methods: format!(
            "    /// Takes in one input. If that is impossible under a class, it rules the class out.
    pub fn push(&mut self, {parameter}) -> Result<(), Error> {{{before}
        Self::PROGRAM.push_bank(&mut self.words, {changed}, {argument}, &mut [0; Self::WORK])
    }}
    /// The class that best explains the input so far, and whether it fits.
    pub fn pick(&self) -> Result<uhmm::Pick, Error> {{ Self::PROGRAM.pick(&self.words, {read}) }}"
        ),
        view: "raw::BankView::over(&self.words, Self::PROGRAM.room())".into(),
    }
}

fn spotter(export: &Export) -> Stream {
    let (Push { parameter, argument }, score) = (Push::new(export), export.score().rust);
    let price = export.nats(export.file.spotter.as_ref().map_or(0.0, |rules| rules.price));
    let (before, stride) = (front_end(export, "return Ok(None);"), export.file.models[0].stride());
    let count = if stride > 1 {
        format!(".map(|event| event.in_readings({stride}))")
    } else {
        String::new()
    };
    let bits = if export.image.floats { "price.to_bits()" } else { "price as u32" };
    Stream {
        constants: format!(
            "\n/// The price that training chose.\npub const PRICE: {score} = {price};\n"
        ),
        comment: "Finds gestures in endless input. The last class is the background, and is never an event.",
        fields: Vec::new(),
        methods: format!(
            "    /// Takes in one input, and returns the event that this settles, if any.
    pub fn push(&mut self, {parameter}) -> Result<Option<uhmm::Event>, Error> {{{before}
        Ok(Self::PROGRAM.push_spotter(&mut self.words, {argument}, &mut [0; Self::WORK])?{count})
    }}
    /// Reports any event that is still waiting, as at the end of the input.
    pub fn flush(&mut self) -> Option<uhmm::Event> {{
        raw::Spotter::<{score}>::over(&mut self.words, HIDDEN, CLASSES - 1).ok()?.flush(CLASSES - 1){count}
    }}
    /// Sets the score that an event must exceed. More gives fewer false alarms, and more misses.
    pub fn set_price(&mut self, price: {score}) {{
        // A stored zero stands for `PRICE`, so zero becomes the next number.
        let bits = {bits};
        self.words[0] = if bits << 1 == 0 {{ bits | 1 }} else {{ bits }};
    }}"
        ),
        view: format!("raw::SpotterView::<{score}>::over(&self.words)"),
    }
}

fn monitor(export: &Export) -> String {
    let (Push { parameter, .. }, words) = (Push::new(export), export.monitor_words());
    format!(
        "
/// Says whether each sensor is behaving as it did in the healthy log.
#[derive(Clone, Debug)]
pub struct Monitor {{ filter: Filter, words: [u32; {words}] }}

impl Default for Monitor {{
    fn default() -> Self {{ Self::new() }}
}}

impl Monitor {{
    /// One that has seen nothing.
    pub const fn new() -> Self {{ Self {{ filter: Filter::new(), words: [0; {words}] }} }}
    /// Takes in one reading.
    pub fn push(&mut self, {parameter}) -> Result<uhmm::Alarm, Error> {{
        self.filter.push(reading)?;
        Filter::PROGRAM.push_monitor(&mut self.words, reading, &self.filter.belief)
    }}
    /// What knows the state that the machine is in.
    pub fn filter(&self) -> &Filter {{ &self.filter }}
}}
"
    )
}

pub fn module(export: &Export) -> String {
    let sizes = Vec::from_iter(export.sizes().into_iter().map(|size| size.name)).join(", ");
    let (image, emission, score) = (image(export), emission(export), export.score().rust);
    let streams = String::from_iter(export.jobs().iter().map(|&job| {
        let stream = match job {
            Job::Filter => filter(export),
            Job::Decoder => decoder(export),
            Job::Spotter => spotter(export),
            Job::Monitor => return monitor(export),
            _ => bank(export),
        };
        stream.source(export, job)
    }));
    format!(
        "/// Streams that are plain data. A copy is a snapshot, and a push that is refused changes nothing.
pub mod stream {{
#[allow(unused_imports)]
use super::{{{sizes}}};
use uhmm::{{Error, raw}};
{image}
/// The states of a chain.
const HIDDEN: usize = {};
type Program = raw::Program<&'static raw::Printed<'static>, {emission}, {score}, HIDDEN>;
{streams}}}",
 export.image.most_states()
    )
}
