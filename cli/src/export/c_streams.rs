//! The streams of an exported header: plain structs, and thin calls with no arithmetic.

use super::Export;
use super::c::Header;
use super::streams::{Form, Streams};
use crate::rejection::thresholds;
use std::fmt::{self, Write};

/// The library has code for each number of states up to this.
const SPECIALISED: usize = 16;

/// The words that every stream's source is made of.
struct Words<'a> {
    name: &'a str,
    upper: &'a str,
    /// What ends the name of a push in the library.
    suffix: String,
    /// The input as a push declares it, as it passes it on, and as the library declares it.
    parameter: String,
    argument: &'static str,
    passed: String,
}

impl Header {
    /// Defines the tables of one stream. Returns their name, and that of a bank's thresholds or a
    /// spotter's rules.
    pub fn stream_tables(&mut self, export: &Export, stream: &str) -> (String, Option<String>) {
        let logs = matches!(stream, "decoder" | "spotter") || !export.fixed.is_empty();
        let each: Vec<_> = (0..export.models.len())
            .map(|index| self.tables(export, index, logs, Some(stream)))
            .collect();
        let words = match stream {
            "bank" => thresholds(export.file).map(|least| {
                vec![export.word(least.lead), export.word(least.score), least.classes]
            }),
            _ => export.file.spotter.as_ref().map(|rules| {
                [&[export.word(rules.price), rules.wait], rules.lengths.as_flattened()].concat()
            }),
        };
        let words = words.map(|words| {
            self.table("uint32_t", "rules", words.iter().map(|word| format!("{word}u")))
        });
        (self.table("uhmm_tables", stream, each), words)
    }

    pub fn streams(&mut self, export: &Export) -> fmt::Result {
        let (streams @ Streams { form, input, item: (item, _), lag, .. }, models) =
            (&export.streams, &export.models);
        let states = models[0].states();
        let alike = models.iter().all(|model| model.states() == states);
        let size = if alike && states <= SPECIALISED && !matches!(form, Form::Either | Form::Fixed)
        {
            states
        } else {
            0
        };
        let (name, upper) = (self.name.clone(), self.upper.clone());
        let (parameter, argument, passed) = match streams.takes_symbols() {
            true => ("uint8_t symbol".into(), "symbol", "uint8_t".into()),
            false => (
                format!("const {item} reading[{upper}_FEATURES]"),
                "reading",
                format!("const {item} *"),
            ),
        };
        let words = Words {
            name: &name,
            upper: &upper,
            suffix: format!("{input}_{size}_"),
            parameter,
            argument,
            passed,
        };

        self.text += "\n";
        let mut tables = |stream| self.stream_tables(export, stream);
        let calls = match export.file.is_bank() {
            true => {
                let bank = bank(
                    &words,
                    *form,
                    tables("bank"),
                    models.iter().map(|model| model.states()).sum(),
                );
                let spotter = export
                    .file
                    .spotter
                    .as_ref()
                    .map(|rules| spotter(&words, export, rules.price, tables("spotter")));
                spotter.unwrap_or_default() + &bank
            }
            false => {
                let [sums, logs] = ["filter", "decoder"].map(|stream| tables(stream).0);
                filter(&words, export, [&sums, &logs])
                    + &decoder(&words, streams.decoder, &logs, *lag)
            }
        };
        write!(
            self.text,
            "
/*
 * A stream is plain data. All zero bytes is a fresh one, and a copy is a snapshot. A push that is
 * refused changes nothing. {}
 */
#ifdef __cplusplus
extern \"C\" {{
#endif
{calls}
#ifdef __cplusplus
}}
#endif
",
            match streams.outputs.map(|kind| kind.range()) {
                _ if streams.takes_symbols() => "UHMM_MISSING is a gap.".into(),
                _ if streams.takes_integers() =>
                    "In a reading, UHMM_FIXED_MISSING is missing.".into(),
                Some([least, greatest]) => format!("An output is from {least} to {greatest}."),
                None => "In a reading, NaN is missing.".into(),
            }
        )
    }
}

fn filter(words: &Words, export: &Export, [tables, logs]: [&str; 2]) -> String {
    let (Words { name, upper, suffix, parameter, argument, passed }, form) =
        (words, export.streams.form);
    let (rows, (belief, log, unit, mark)) = match export.fixed.is_empty() {
        true => (form.rows(), ("float", "float", "", "f")),
        false => (form.rows(), ("int32_t", "int64_t", ", out of UHMM_FIXED_ONE", "")),
    };
    let alarm = export.file.models[0].alarm.map_or(String::new(), |alarm| {
        let (surprise, rate) = (export.nats(alarm.surprise), alarm.rate);
        format!("\n/* Of ordinary inputs, a share of {rate} have a surprise above this. */\n#define {upper}_ALARM ({surprise}{mark})\n")
    });
    let form = form.name().to_lowercase();
    format!(
        "
/* What is believed about the state now, from all the input so far. */
struct {name}_filter {{
    {belief} belief[{upper}_STATES]; /* The probability of each state{unit}. */
    uint32_t private_[UHMM_FILTER_STATE_WORDS_({upper}_STATES, {rows})];
}};

uhmm_status uhmm_filter_{form}_{suffix}(const uhmm_tables *, void *, {passed}, void *);

static inline uhmm_status {name}_filter_push(struct {name}_filter *filter, {parameter})
{{
    uint32_t work[{} * {upper}_STATES];
    return uhmm_filter_{form}_{suffix}({tables}, filter, {argument}, work);
}}

/* The most probable state now. */
static inline uint8_t {name}_filter_state(const struct {name}_filter *filter)
{{
    return uhmm_filter_state_(filter, {upper}_STATES);
}}

/* Minus the log-probability of the latest input, given all before it. A high value marks an anomaly. */
static inline {log} {name}_filter_surprise(const struct {name}_filter *filter)
{{
    return uhmm_filter_{form}_surprise_(filter, {upper}_STATES);
}}
{alarm}
/* Takes in so many gaps at once, as after a long sleep. It costs about states cubed times log2 steps. */
static inline uhmm_status {name}_filter_skip(struct {name}_filter *filter, uint32_t steps)
{{
    uint32_t work[UHMM_SKIP_WORDS_({upper}_STATES)];
    return uhmm_filter_{form}_skip_({logs}, filter, steps, work);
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

/* How many features the latest push counted as missing. */
static inline size_t {name}_filter_ignored(const struct {name}_filter *filter)
{{
    return uhmm_filter_ignored_(filter, {upper}_STATES);
}}
",
        rows + 1
    )
}

fn decoder(words: &Words, form: Form, tables: &str, lag: usize) -> String {
    let (Words { name, upper, suffix, parameter, argument, passed }, form) =
        (words, form.name().to_lowercase());
    format!(
        "
/* Viterbi decoding, which gives each input its state at most this many later. See uhmm_decoder. */
#define {upper}_LAG {lag}
struct {name}_decoder {{
    uint32_t private_[UHMM_DECODER_STATE_WORDS_({upper}_STATES)];
    uint8_t ring_[UHMM_RING_BYTES_({upper}_STATES, {upper}_LAG)];
}};

uhmm_status uhmm_decoder_{form}_{suffix}(const uhmm_tables *, void *, {passed}, void *,
    uint8_t *, uhmm_decided *);

/* Writes the states that this input settles, oldest first. `decided` says how many. */
static inline uhmm_status {name}_decoder_push(struct {name}_decoder *decoder, {parameter},
    uint8_t states[{upper}_LAG + 1], uhmm_decided *decided)
{{
    uint32_t work[{upper}_STATES + UHMM_DECODER_WORK_WORDS_({upper}_STATES)];
    return uhmm_decoder_{form}_{suffix}({tables}, decoder, {argument}, work, states, decided);
}}

/* Writes every undecided state, from the best path. */
static inline uhmm_status {name}_decoder_flush(struct {name}_decoder *decoder,
    uint8_t states[{upper}_LAG + 1], uhmm_decided *decided)
{{
    uint32_t work[{upper}_STATES];
    return uhmm_decoder_{form}_flush_({tables}, decoder, work, states, decided);
}}

/* The state that the best path is in now, with no delay. */
static inline uint8_t {name}_decoder_state(const struct {name}_decoder *decoder)
{{
    return uhmm_decoder_state_(decoder, {upper}_STATES);
}}

/* How many features the latest push counted as missing. */
static inline size_t {name}_decoder_ignored(const struct {name}_decoder *decoder)
{{
    return uhmm_decoder_ignored_(decoder);
}}
"
    )
}

fn spotter(
    words: &Words,
    export: &Export,
    price: f32,
    (tables, rules): (String, Option<String>),
) -> String {
    let (Words { name, upper, parameter, argument, passed, .. }, rules) =
        (words, rules.unwrap_or_default());
    let (states, input) = (export.models[0].states(), export.streams.input);
    let (fixed, kind, price, unit) = match export.fixed.is_empty() {
        true => ("", "float", format!("{price:?}f"), "nats"),
        false => ("fixed_", "int32_t", export.word(price).to_string(), "nats times UHMM_FIXED_ONE"),
    };
    let (form, size) = match export.spots_linearly() {
        true => ("linear", if states <= SPECIALISED && fixed.is_empty() { states } else { 0 }),
        false => ("any", 0),
    };
    let push = format!("uhmm_spotter_{fixed}{form}_{input}_{size}_");
    format!(
        "
/* Finds gestures in endless input. The last class is the background, and is never an event. */
#define {upper}_PRICE {price}
struct {name}_spotter {{
    /* The score that an event must exceed, in {unit}. More gives fewer false alarms, and more
       misses. It may change between pushes, and 0 stands for {upper}_PRICE. */
    {kind} price;
    uint32_t private_[UHMM_SPOTTER_WORDS_({upper}_STATES, {upper}_CLASSES)];
}};

uhmm_status {push}(const uhmm_tables *, void *, {passed}, void *, const uint32_t *, uhmm_event *);

/* Sets `event->found` if this input settles an event. Events come in order, and never overlap. */
static inline uhmm_status {name}_spotter_push(struct {name}_spotter *spotter, {parameter},
    uhmm_event *event)
{{
    uint32_t work[UHMM_SPOTTER_WORK_WORDS_({upper}_STATES)];
    return {push}({tables}, spotter, {argument}, work, {rules}, event);
}}

/* Reports any event that is still waiting, as at the end of the input. */
static inline uhmm_status {name}_spotter_flush(struct {name}_spotter *spotter, uhmm_event *event)
{{
    return uhmm_spotter_{fixed}flush_(spotter, {upper}_CLASSES - 1, event);
}}

/* How many features the latest push counted as missing. */
static inline size_t {name}_spotter_ignored(const struct {name}_spotter *spotter)
{{
    return uhmm_spotter_ignored_(spotter);
}}
"
    )
}

fn bank(
    words: &Words,
    form: Form,
    (tables, least): (String, Option<String>),
    all_states: usize,
) -> String {
    let (member, filler, least) = match least {
        Some(least) => (
            format!("\n    uint32_t filler_[UHMM_FILLER_WORDS_({all_states})];"),
            "bank ? bank->filler_ : NULL",
            least,
        ),
        None => (String::new(), "NULL", "NULL".into()),
    };
    let Words { name, upper, suffix, parameter, argument, passed } = words;
    let (rows, form) = (form.rows(), form.name().to_lowercase());
    format!(
        "
/* Scores one sequence under every class. Input that is impossible under a class rules that out. */
struct {name}_bank {{
    uint32_t private_[1 + {upper}_CLASSES * UHMM_MEMBER_WORDS_(0, 0) + {rows} * {all_states}];{member}
}};

uhmm_status uhmm_bank_{form}_{suffix}(const uhmm_tables *, void *, {passed}, void *, size_t, void *);

static inline uhmm_status {name}_bank_push(struct {name}_bank *bank, {parameter})
{{
    uint32_t work[{} * {upper}_STATES];
    return uhmm_bank_{form}_{suffix}({tables}, bank, {argument}, work, {upper}_STATES, {filler});
}}

/* The class that best explains the input so far, and whether it fits. If all are ruled out, or the
   input is too short to reach the end of any, it returns UHMM_ERROR_IMPOSSIBLE. */
static inline uhmm_status {name}_bank_pick(const struct {name}_bank *bank, uhmm_pick *pick)
{{
    uint32_t work[{rows} * {upper}_STATES];
    return uhmm_bank_{form}_pick_({tables}, bank, pick, work, {filler}, {least});
}}

/* How many features the latest push counted as missing. */
static inline size_t {name}_bank_ignored(const struct {name}_bank *bank)
{{
    return bank->private_[0];
}}
",
        rows + 1
    )
}
