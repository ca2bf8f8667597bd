//! The streams of an exported header: plain structs, and thin calls with no arithmetic.
//!
//! `uhmm::ffi::exported` lists what they call.

use super::c::Header;
use super::c_field::OWNER;
use super::c_structure::returning;
use super::streams::Memory;
use crate::model::Alarm;
use std::fmt::{self, Write};
use uhmm::LAYOUT;
use uhmm::raw::{Family, Input, Job, Purpose, Section};

/// The type of a descriptor, as a call takes it.
const IMAGE: &str = "const void *const *";

/// What points to the tables that a call reads.
pub struct Descriptor {
    name: String,
    /// In an updatable header, the line of the call that defines it.
    local: String,
}

impl fmt::Display for Descriptor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

/// All that is printed of one stream's push.
struct Push {
    /// The library's function, and the descriptor to give it.
    symbol: String,
    image: Descriptor,
    memory: Memory,
    /// The observation as the push declares it, and as it passes it on.
    parameter: String,
    argument: &'static str,
}

impl Header<'_> {
    /// Defines the descriptor for a call. It points to the scorers, and then to
    /// each section that the call reads, so that the linker drops the rest.
    pub fn descriptor(&mut self, purpose: Purpose) -> Descriptor {
        let image = &self.export.image;
        let observes = purpose.input.is_readings() && purpose.needs(Section::Emission);
        let mut pointers = vec![(observes && image.streams_need_scorers()).then(|| self.scorers())];
        pointers.extend(Section::ALL.map(|own| purpose.needs(own).then(|| self.place(own))));
        while pointers.last() == Some(&None) {
            pointers.pop();
        }
        let pointers = pointers.into_iter().map(|pointer| pointer.unwrap_or("NULL".into()));
        if self.export.is_updatable {
            let local = format!(
                "\n    const void *const tables[] = {{{}}};",
                Vec::from_iter(pointers).join(", ")
            );
            return Descriptor { name: "tables".into(), local };
        }
        let role = format!("{:?}", purpose.job).to_lowercase();
        Descriptor { name: self.table("void *const", &role, pointers), local: String::new() }
    }

    fn scorers(&mut self) -> String {
        let kind = format!("{}_scorer_", self.name);
        let each = Vec::from_iter(self.export.image.scorers.iter().map(|own| self.scorer(own)));
        self.once(format!("typedef void (*{kind})(void);"));
        self.table(&kind, "scorers", each)
    }

    /// The family of the calls that read no emission, for the stream that has this push.
    fn chain_family(&self, push: Job) -> Family {
        if self.export.call(push).family() == Family::Mixing { Family::Mixing } else { Family::Any }
    }

    /// Defines the descriptor of such a call. The library compiles those once, as if for symbols.
    fn chain_descriptor(&mut self, job: Job, push: Job) -> Descriptor {
        let purpose = self.export.image.purpose(job, self.chain_family(push));
        self.descriptor(Purpose { input: Input::Symbols, ..purpose })
    }

    pub fn pick_descriptor(&mut self) -> Descriptor {
        self.chain_descriptor(Job::Pick, Job::Bank)
    }

    /// Declares one of the library's private functions, and returns its symbol.
    pub fn declare(&mut self, result: &str, name: &str, parameters: &str) -> String {
        let symbol = format!("uhmm_{name}_v{LAYOUT}_");
        self.once(format!("{result} {symbol}({parameters});"));
        symbol
    }

    /// The same for a call that reads no emission. `parameters` follow its descriptor.
    fn declare_for_chain(&mut self, name: &str, push: Job, parameters: &str) -> String {
        let name = format!("{name}_{:?}_{}", self.chain_family(push), self.export.score().rust);
        self.declare("uhmm_status", &name, &format!("{IMAGE}, {parameters}"))
    }

    /// Declares a push, which has `more` parameters after its work.
    fn declare_push(&mut self, job: Job, more: &str) -> Push {
        let (export, call) = (self.export, self.export.call(job));
        let item = export.observation.item.c;
        let image = self.descriptor(export.image.purpose(job, call.family()));
        let passed = if export.takes_symbols() { item.into() } else { format!("const {item} *") };
        self.once(format!("uhmm_status {call}({IMAGE}, void *, {passed}, uint32_t *{more});"));
        Push {
            symbol: call.to_string(),
            image,
            memory: export.memory(job, call.family()),
            parameter: match export.takes_symbols() {
                true => format!("{item} symbol"),
                false => format!("const {item} reading[{}_FEATURES]", self.upper),
            },
            argument: match export.image.front_end {
                _ if export.takes_symbols() => "symbol",
                Some(_) => "features",
                None => "reading",
            },
        }
    }

    /// A number of nats, as the streams hold it.
    fn nats(&self, nats: f32) -> String {
        self.export.nats(nats) + if self.export.image.floats { "f" } else { "" }
    }

    pub fn streams(&mut self) -> fmt::Result {
        let (export, mut streams) = (self.export, String::new());
        for job in export.jobs() {
            streams += &match job {
                Job::Filter => self.filter(),
                Job::Decoder => self.decoder(),
                Job::Spotter => self.spotter(),
                Job::Monitor => self.monitor(),
                _ => self.bank(),
            };
        }
        let observations = match export.observation.outputs.map(|kind| kind.range()) {
            _ if export.takes_symbols() => "UHMM_MISSING is a gap.".into(),
            _ if export.observation.is_integers() => {
                "In a reading, UHMM_FIXED_MISSING is missing.".into()
            }
            Some([least, greatest]) => format!("An output is from {least} to {greatest}."),
            None => "In a reading, NaN is missing.".into(),
        };
        write!(
            self.text,
            "
/*
 * A stream is plain data. All zero bytes is a fresh one, and a copy is a snapshot. One that another
 * model left starts afresh. A push that is refused changes nothing.
 * {observations}
 */
{streams}"
        )
    }

    fn filter(&mut self) -> String {
        let export = self.export;
        let Push { symbol, image, memory, parameter, argument } =
            self.declare_push(Job::Filter, "");
        let (Memory { words, work }, score, log_prob) =
            (memory, export.score(), export.log_prob().c);
        let skip_image = self.chain_descriptor(Job::Skip, Job::Filter);
        let skip_work = export.memory(Job::Skip, Family::Any).work;
        let skip = self.declare_for_chain("skip", Job::Filter, "void *, uint32_t, uint32_t *");
        let state = self.declare("uint8_t", "filter_state", "const void *, size_t");
        let surprise = self.declare(
            log_prob,
            &format!("surprise_{}", score.rust),
            "const uint32_t *, const void *, size_t",
        );
        let rules = self.place(Section::Rules);
        let ignored = self.declare("size_t", "filter_ignored", "const void *, size_t");
        let (around, steps) =
            (self.front_end("filter", &[]).unwrap_or_default(), self.skipped_steps());
        // With labels, the library's filter lies in the private words.
        let (sum, states) =
            (export.image.has_labels.then(|| self.sum_belief()), export.image.most_states());
        let (own, guard) = match sum {
            Some(_) => ("filter->private_", "\n    if (!filter) return UHMM_ERROR_POINTER;"),
            None => ("filter", ""),
        };
        let then = Vec::from_iter([self.claim("filter")].into_iter().chain(sum.clone()));
        let first = sum.iter().map(|sum| format!("if (due) {sum}")).collect::<String>();
        let (adopting, owning) =
            (guard.to_owned() + &self.adopting("filter"), self.owning("filter"));
        let push = [
            adopting.clone(),
            around.before_step(&[&first]),
            image.local.clone(),
            returning(&format!("{symbol}({image}, {own}, {argument}, work)"), then.clone()),
        ]
        .concat();
        let skip = adopting
            + &skip_image.local
            + &returning(&format!("{skip}({skip_image}, {own}, {steps}, work)"), then);
        let ignored = around.ignored.unwrap_or(format!("{ignored}({own}, {states})"));
        let (words, member) = (words + export.hidden_belief_words(), around.member);
        let unit = if export.image.floats { "" } else { ", out of UHMM_FIXED_ONE" };
        let alarm = export.file.models[0].alarm.map_or(String::new(), |Alarm { surprise, rate, .. }| {
            let (surprise, upper) = (self.setting("threshold", self.nats(surprise)), &self.upper);
            format!("\n/* Of ordinary inputs, a share of {rate} have a surprise above this. */\n#define {upper}_ALARM ({surprise})\n")
        });
        let (Self { name, upper, .. }, belief) = (&*self, score.c);
        format!(
            "
/* What is believed about the state now, from all the input so far. */
struct {name}_filter {{
    {belief} belief[{upper}_STATES]; /* The probability of each state{unit}. */
    uint32_t private_[{words}];{member}{OWNER}
}};

static inline uhmm_status {name}_filter_push(struct {name}_filter *filter, {parameter})
{{
    uint32_t work[{work}];{push}
}}

/* The most probable state now. */
static inline uint8_t {name}_filter_state(const struct {name}_filter *filter)
{{{owning}
    return {state}(filter, {upper}_STATES);
}}

/* Minus the log-probability of the latest input, given all before it. A high value marks an anomaly. */
static inline {log_prob} {name}_filter_surprise(const struct {name}_filter *filter)
{{{owning}
    return {surprise}({rules}, {own}, {states});
}}
{alarm}
/* Takes in so many gaps at once, as after a long sleep. It costs about states cubed times log2 steps. */
static inline uhmm_status {name}_filter_skip(struct {name}_filter *filter, uint32_t steps)
{{
    uint32_t work[{skip_work}];{skip}
}}

/* The belief that the filter would have after so many gaps. The filter does not change. */
static inline uhmm_status {name}_filter_forecast(const struct {name}_filter *filter, uint32_t steps,
    {belief} belief[{upper}_STATES])
{{
    struct {name}_filter later = *filter;
    uhmm_status status = {name}_filter_skip(&later, steps);
    for (size_t k = 0; k < {upper}_STATES; k++) belief[k] = later.belief[k];
    return status;
}}

/* How many features of the latest push were missing or out of range. */
static inline size_t {name}_filter_ignored(const struct {name}_filter *filter)
{{{owning}
    return {ignored};
}}
"
        )
    }

    fn monitor(&mut self) -> String {
        let (export, section) = (self.export, self.place(Section::Monitor));
        let (number, words) = (export.score().c, export.monitor_words());
        let parameters =
            format!("const uint32_t *, uint32_t *, const {number} *, uint8_t, uhmm_alarm *");
        let watch = self.declare("void", &format!("watch_{}", export.score().rust), &parameters);
        let (adopting, claim) = (self.adopting("monitor"), self.claim("monitor"));
        let Self { name, upper, .. } = self;
        format!(
            "
/* Says whether each sensor is behaving as it did in the healthy log. */
struct {name}_monitor {{
    struct {name}_filter filter; /* The state that the machine is in. */
    uint32_t private_[{words}];{OWNER}
}};

static inline uhmm_status {name}_monitor_push(struct {name}_monitor *monitor, const {number} reading[{upper}_FEATURES],
    uhmm_alarm *alarm)
{{
    if (!monitor || !alarm) return UHMM_ERROR_POINTER;{adopting}
    const uhmm_status status = {name}_filter_push(&monitor->filter, reading);
    if (status != UHMM_OK) return status;
    {claim}
    {watch}({section}, monitor->private_, reading, {name}_filter_state(&monitor->filter), alarm);
    return UHMM_OK;
}}
"
        )
    }

    fn decoder(&mut self) -> String {
        let results = ", uint8_t *, uhmm_decided *";
        let Push { symbol, image, memory, parameter, argument } =
            self.declare_push(Job::Decoder, results);
        let (Memory { words, work }, lag) = (memory, self.export.lag);
        let flush_image = self.chain_descriptor(Job::Decoder, Job::Decoder);
        let flush =
            self.declare_for_chain("flush", Job::Decoder, &format!("void *, uint32_t *{results}"));
        let state = self.declare("uint8_t", "decoder_state", "const void *, size_t");
        let ignored = self.declare("size_t", "decoder_ignored", "const void *");
        let around = self.front_end("decoder", &["states", "decided"]).unwrap_or_default();
        let has_labels = self.export.image.has_labels;
        let label = has_labels.then(|| self.label("states", "decided->count"));
        let (adopting, owning) = (self.adopting("decoder"), self.owning("decoder"));
        let idle = ["decided->count = 0;", "decided->forced = 0;", "decided->broke = 0;"];
        let push = adopting.clone()
            + &around.before_step(&idle)
            + &image.local
            + &returning(
                &format!("{symbol}({image}, decoder, {argument}, work, states, decided)"),
                [self.claim("decoder")].into_iter().chain(label.clone()),
            );
        let flush = adopting
            + &flush_image.local
            + &returning(&format!("{flush}({flush_image}, decoder, work, states, decided)"), label);
        let state = format!("{state}(decoder, {})", self.export.image.most_states());
        let state = match has_labels {
            true => format!(
                "uint8_t state = {state};\n    {}\n    return state;",
                self.label("&state", "1")
            ),
            false => format!("return {state};"),
        };
        let (ignored, member) =
            (around.ignored.unwrap_or(format!("{ignored}(decoder)")), around.member);
        let Self { name, upper, .. } = self;
        format!(
            "
/* Viterbi decoding, which gives each {upper}_STRIDE inputs their state at most this many states later. See uhmm_decoder. */
#define {upper}_LAG {lag}
struct {name}_decoder {{
    uint32_t private_[{words}];{member}{OWNER}
}};

/* Writes the states that this input settles, oldest first. `decided` says how many. */
static inline uhmm_status {name}_decoder_push(struct {name}_decoder *decoder, {parameter},
    uint8_t states[{upper}_LAG + 1], uhmm_decided *decided)
{{
    uint32_t work[{work}];{push}
}}

/* Writes every undecided state, from the best path. */
static inline uhmm_status {name}_decoder_flush(struct {name}_decoder *decoder,
    uint8_t states[{upper}_LAG + 1], uhmm_decided *decided)
{{
    uint32_t work[{work}];{flush}
}}

/* The state that the best path is in now, with no delay. */
static inline uint8_t {name}_decoder_state(const struct {name}_decoder *decoder)
{{{owning}
    {state}
}}

/* How many features of the latest push were missing or out of range. */
static inline size_t {name}_decoder_ignored(const struct {name}_decoder *decoder)
{{{owning}
    return {ignored};
}}
"
        )
    }

    fn spotter(&mut self) -> String {
        let (export, score) = (self.export, self.export.score());
        let Push { symbol, image, memory, parameter, argument } =
            self.declare_push(Job::Spotter, ", uhmm_event *");
        let (words_after_price, work) = (memory.words - 1, memory.work);
        let flush = format!("spotter_flush_{}", score.rust);
        let flush = self.declare("uhmm_status", &flush, "void *, size_t, uhmm_event *");
        let ignored = self.declare("size_t", "spotter_ignored", "const void *");
        let price = self.nats(export.file.spotter.as_ref().map_or(0.0, |rules| rules.price));
        let price = self.setting("price", price);
        let (adopting, owning) = (self.adopting("spotter"), self.owning("spotter"));
        let unit = if export.image.floats { "nats" } else { "nats times UHMM_FIXED_ONE" };
        let around = self.front_end("spotter", &["event"]).unwrap_or_default();
        let count = (export.file.models[0].stride() > 1).then(|| self.count_readings());
        let push = adopting.clone()
            + &around.before_step(&["event->found = 0;"])
            + &image.local
            + &returning(
                &format!("{symbol}({image}, spotter, {argument}, work, event)"),
                [self.claim("spotter")].into_iter().chain(count.clone()),
            );
        let flush = adopting
            + &returning(&format!("{flush}(spotter, {}_CLASSES - 1, event)", self.upper), count);
        let (ignored, member) =
            (around.ignored.unwrap_or(format!("{ignored}(spotter)")), around.member);
        let (Self { name, upper, .. }, score) = (self, score.c);
        format!(
            "
/* Finds gestures in endless input. The last class is the background, and is never an event. */
#define {upper}_PRICE {price}
struct {name}_spotter {{
    /* The score that an event must exceed, in {unit}. More gives fewer false alarms, and more
       misses. It may change between pushes, and 0 stands for {upper}_PRICE. */
    {score} price;
    uint32_t private_[{words_after_price}];{member}{OWNER}
}};

/* Sets `event->found` if this input settles an event. Events come in order, and never overlap. */
static inline uhmm_status {name}_spotter_push(struct {name}_spotter *spotter, {parameter},
    uhmm_event *event)
{{
    uint32_t work[{work}];{push}
}}

/* Reports any event that is still waiting, as at the end of the input. */
static inline uhmm_status {name}_spotter_flush(struct {name}_spotter *spotter, uhmm_event *event)
{{{flush}
}}

/* How many features of the latest push were missing or out of range. */
static inline size_t {name}_spotter_ignored(const struct {name}_spotter *spotter)
{{{owning}
    return {ignored};
}}
"
        )
    }

    fn bank(&mut self) -> String {
        let Push { symbol, image, memory, parameter, argument } =
            self.declare_push(Job::Bank, ", uint32_t *");
        let (Memory { words, work }, pick_image) = (memory, self.pick_descriptor());
        let pick = self.declare_for_chain(
            "pick",
            Job::Bank,
            "const void *, const uint32_t *, uhmm_pick *",
        );
        let ignored = self.declare("size_t", "bank_ignored", "const void *");
        let around = self.front_end("bank", &[]).unwrap_or_default();
        let before = self.adopting("bank") + &around.before_step(&[]) + &image.local;
        let (owning, ignored) =
            (self.owning("bank"), around.ignored.unwrap_or(format!("{ignored}(bank)")));
        let (before_pick, model) = (self.opening() + &pick_image.local, self.owner());
        let (name, filler_words) = (&self.name, self.export.filler_words());
        let member = filler_words
            .map_or(String::new(), |words| format!("\n    uint32_t filler_[{words}];"))
            + &around.member;
        let filler = if filler_words.is_some() { "bank ? bank->filler_ : NULL" } else { "NULL" };
        let push = returning(
            &format!("{symbol}({image}, bank, {argument}, work, {filler})"),
            [self.claim("bank")],
        );
        format!(
            "
/* Scores one sequence under every class. Input that is impossible under a class rules that out. */
struct {name}_bank {{
    uint32_t private_[{words}];{member}{OWNER}
}};

static inline uhmm_status {name}_bank_push(struct {name}_bank *bank, {parameter})
{{
    uint32_t work[{work}];{before}{push}
}}

/* The class that best explains the input so far, and whether it fits. If all are ruled out, or the
   input is too short to reach the end of any, it returns UHMM_ERROR_IMPOSSIBLE. */
static inline uhmm_status {name}_bank_pick(const struct {name}_bank *bank, uhmm_pick *pick)
{{{before_pick}
    if (bank && bank->model_ && bank->model_ != {model}) return UHMM_ERROR_EMPTY;
    return {pick}({pick_image}, bank, {filler}, pick);
}}

/* How many features of the latest push were missing or out of range. */
static inline size_t {name}_bank_ignored(const struct {name}_bank *bank)
{{{owning}
    return {ignored};
}}
"
        )
    }
}
