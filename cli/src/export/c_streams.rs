//! The streams of an exported header: plain structs, and thin calls with no arithmetic.

use super::Export;
use super::c::Header;
use super::streams::{Form, Streams};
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
    /// Defines the tables of one stream, and returns their name.
    pub fn stream_tables(&mut self, export: &Export, stream: &str) -> String {
        let logs = stream == "decoder" || export.streams.form == Form::Fixed;
        let count = if stream == "decoder" { export.streams.lag } else { export.models.len() };
        let each: Vec<_> = (0..export.models.len())
            .map(|index| self.tables(export, index, logs, Some(count)))
            .collect();
        self.table("uhmm_tables", stream, each)
    }

    pub fn streams(&mut self, export: &Export) -> fmt::Result {
        let (streams @ Streams { form, input, item: (item, _), lag, .. }, models) =
            (&export.streams, &export.models);
        let states = models[0].states();
        let alike = models.iter().all(|model| model.states() == states);
        let size = if alike && states <= SPECIALISED && matches!(form, Form::Mixing | Form::Guarded)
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
            true => bank(
                &words,
                *form,
                &tables("bank"),
                models.iter().map(|model| model.states()).sum(),
            ),
            false => {
                filter(&words, *form, &tables("filter"))
                    + &decoder(&words, streams.decoder, &tables("decoder"), *lag)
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
            if streams.takes_symbols() {
                "UHMM_MISSING is a gap."
            } else {
                "In a reading, NaN is missing."
            }
        )
    }
}

fn filter(words: &Words, form: Form, tables: &str) -> String {
    let (Words { name, upper, suffix, parameter, argument, passed }, rows) = (words, form.rows());
    let (belief, log, unit) = match form {
        Form::Fixed => ("int32_t", "int64_t", ", out of UHMM_FIXED_ONE"),
        _ => ("float", "float", ""),
    };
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

fn bank(words: &Words, form: Form, tables: &str, all_states: usize) -> String {
    let Words { name, upper, suffix, parameter, argument, passed } = words;
    let (rows, form) = (form.rows(), form.name().to_lowercase());
    format!(
        "
/* Scores one sequence under every class. Input that is impossible under a class rules that out. */
struct {name}_bank {{
    uint32_t private_[1 + {upper}_CLASSES * UHMM_MEMBER_WORDS_(0, 0) + {rows} * {all_states}];
}};

uhmm_status uhmm_bank_{form}_{suffix}(const uhmm_tables *, void *, {passed}, void *, size_t);

static inline uhmm_status {name}_bank_push(struct {name}_bank *bank, {parameter})
{{
    uint32_t work[{} * {upper}_STATES];
    return uhmm_bank_{form}_{suffix}({tables}, bank, {argument}, work, {upper}_STATES);
}}

/* The class that best explains the input so far, or UHMM_ERROR_IMPOSSIBLE if all are ruled out. */
static inline uhmm_status {name}_bank_pick(const struct {name}_bank *bank, uhmm_pick *pick)
{{
    uint32_t work[{rows} * {upper}_STATES];
    return uhmm_bank_{form}_pick_({tables}, bank, pick, work);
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
