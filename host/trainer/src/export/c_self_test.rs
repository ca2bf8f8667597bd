//! The self-tests of an exported header.
//!
//! A stream's takes the checksum of the tables that it reads, and then of its answers to a short input.

use super::c::{Array, Header};
use super::known_answer::{Calls, KnownAnswer};
use crate::kinds::Part;
use std::fmt::{self, Write};
use uhmm::raw::{Job, Section, checksum};

/// How a stream's self-test gets its answers.
#[derive(Default)]
struct Answers {
    locals: String,
    /// A push's arguments after the input.
    outputs: &'static str,
    after_push: String,
    at_end: String,
}

impl Header<'_> {
    /// Lines that return 0 unless some arrays are as they were printed.
    fn check_arrays(&mut self, arrays: &[Array]) -> String {
        let sum = self.sum();
        let each = arrays.iter().map(|Array { name, words }| {
            format!("\n    sum = {sum}(sum, {name}, {});", words.len())
        });
        let expected = arrays.iter().fold(0, |before, own| checksum(before, &own.words));
        format!("{}\n    if (sum != {expected:#010x}u) return 0;", String::from_iter(each))
    }

    fn sum(&mut self) -> String {
        self.declare("uint32_t", "checksum", "uint32_t, const void *, size_t")
    }

    /// Those that a stream reads.
    fn arrays_of(&mut self, job: Job) -> Vec<Array> {
        let names = match self.export.is_updatable {
            true => vec![self.built_in()],
            false => {
                self.export.sections_of(job).into_iter().map(|own| self.section(own)).collect()
            }
        };
        self.arrays.iter().filter(|own| names.contains(&own.name)).cloned().collect()
    }

    fn answers(&mut self, job: Job) -> Answers {
        let sum = self.sum();
        let Self { name, upper, .. } = self;
        let add = |value: &str| format!("sum = {sum}(sum, &{value}, 1);");
        match job {
            Job::Filter => Answers {
                after_push: format!("sum = {sum}(sum, stream.belief, {upper}_STATES);"),
                ..Answers::default()
            },
            Job::Decoder => Answers {
                locals: format!("uint8_t states[{upper}_LAG + 1];\n    uhmm_decided decided;"),
                outputs: ", states, &decided",
                after_push: format!(
                    "for (size_t k = 0; !wrong && k < decided.count; k++) {{
            const uint32_t state = states[k];
            {}
        }}",
                    add("state")
                ),
                ..Answers::default()
            },
            Job::Monitor => Answers {
                locals: "uhmm_alarm alarm;".into(),
                outputs: ", &alarm",
                after_push: format!("if (!wrong) {}", add("alarm.score")),
                ..Answers::default()
            },
            Job::Spotter => {
                let after_push = format!("if (!wrong && event.found) {}", add("event.score"));
                Answers {
                    locals: "uhmm_event event;".into(),
                    outputs: ", &event",
                    at_end: format!(
                        "wrong |= {name}_spotter_flush(&stream, &event);\n    {after_push}"
                    ),
                    after_push,
                }
            }
            _ => Answers {
                locals: "uhmm_pick pick;".into(),
                at_end: format!(
                    "wrong |= {name}_bank_pick(&stream, &pick);\n    if (!wrong) {}",
                    add("pick.log_likelihood")
                ),
                ..Answers::default()
            },
        }
    }

    /// `reading` is the input at step `t`.
    fn test_stream(&mut self, job: Job, reading: &str, steps: usize, expected: u32) -> fmt::Result {
        let arrays = self.arrays_of(job);
        let (check, Answers { locals, outputs, after_push, at_end }) =
            (self.check_arrays(&arrays), self.answers(job));
        let line = |text: String, indent: &str| {
            if text.is_empty() { text } else { format!("\n{indent}{text}") }
        };
        let (locals, after_push, at_end) =
            (line(locals, "    "), line(after_push, "        "), line(at_end, "    "));
        let (opening, model, stream) =
            (self.opening(), self.owner(), format!("{job:?}").to_lowercase());
        let end = self.offset(Section::ALL.len());
        let Self { name, upper, text, export, .. } = self;
        let other = match export.is_updatable {
            true => format!(
                "{opening}
    if ({model} != {upper}_MODEL_) return {name}_check(image, 4 * (size_t)(1 + {end})) == UHMM_OK;"
            ),
            false => String::new(),
        };
        write!(
            text,
            "
/* Returns 1 if the {stream}'s tables are whole and it gives the exporting computer's bits, and else 0. */
static inline int {name}_{stream}_self_test(void)
{{{other}
    struct {name}_{stream} stream;{locals}
    uint32_t sum = 0;{check}
    memset(&stream, 0, sizeof stream);
    int32_t wrong = 0;
    sum = 0;
    for (size_t t = 0; !wrong && t < {steps}; t++) {{
        wrong |= {name}_{stream}_push(&stream, {reading}{outputs});{after_push}
    }}{at_end}
    return !wrong && sum == {expected:#010x}u;
}}
"
        )
    }

    pub fn self_tests(&mut self, known: &KnownAnswer) -> fmt::Result {
        let (export, name) = (self.export, self.name.clone());
        self.text += "\n";
        let (item, width) = (export.observation.item.c, known.input[0].len());
        let suffix = if item == "float" { "f" } else { "" };
        let input = self.table(
            item,
            "test_input",
            known.input.concat().into_iter().map(|own| own + suffix),
        );
        let reading = if export.takes_symbols() {
            format!("{input}[t]")
        } else {
            format!("{input} + t * {width}")
        };
        let (arrays, mut each) = (self.arrays.clone(), Vec::new());
        for (&job, &expected) in export.jobs().iter().zip(&known.checksums) {
            self.test_stream(job, &reading, known.input.len(), expected)?;
            each.push(format!("{name}_{}_self_test()", format!("{job:?}").to_lowercase()));
        }
        let check = self.check_arrays(&arrays);
        write!(
            self.text,
            "
/* The same for every stream and every table, all of which it links. */
static inline int {name}_self_test(void)
{{
    uint32_t sum = 0;{check}
    return {};
}}
",
            each.join(" && ")
        )?;
        known.calls.as_ref().map_or(Ok(()), |calls| self.test_calls(calls))
    }

    fn test_calls(&mut self, known: &Calls) -> fmt::Result {
        let export = self.export;
        let (name, upper, count) =
            (self.name.clone(), self.upper.clone(), export.image.models.len());
        let (fixed, emission, steps) =
            (!export.image.floats, export.file.emission(), known.input.len());
        self.text += "\n";
        let input = match emission.only() {
            Some(Part::Categorical(_)) => {
                self.integers("uint8_t", "test_input", &known.input.concat())
            }
            _ => self.floats("test_input", &known.input.concat()),
        };
        let path = self.integers("uint8_t", "test_path", &known.path);
        let answer = |&answer: &i64| match answer {
            i64::MIN => "UHMM_FIXED_IMPOSSIBLE".to_owned(),
            _ if fixed => answer.to_string(),
            bits => format!("{bits:#010x}u"),
        };
        let bits = if fixed { "int64_t" } else { "uint32_t" };
        let answers = self.table(bits, "test_answers", known.log_likelihoods.iter().map(answer));

        let own = if export.file.is_bank() { "[m]" } else { "" };
        let model = format!("&{name}_model{}{own}", if export.file.is_bank() { "s" } else { "" });
        let reading = format!("{input} + t * {}", known.input[0].len());
        let scores = format!("{reading},\n                input + t * model->states");
        let encode = match emission.only() {
            Some(Part::Categorical(_)) => format!("input[t] = {input}[t]"),
            Some(Part::Codebook(_)) => {
                format!("wrong |= uhmm_codebook_symbol(&{name}_codebook, {reading}, input + t)")
            }
            Some(Part::Gaussian(_)) => {
                format!("wrong |= uhmm_gaussians_scores(&{name}_gaussians{own}, {scores})")
            }
            Some(Part::Classifier(_)) => {
                format!("wrong |= uhmm_classifier_scores(&{name}_classifier, {scores})")
            }
            _ => format!(
                "wrong |= uhmm_parts_scores({name}_parts{own}, {upper}_PARTS, {scores}, NULL)"
            ),
        };
        let (buffer, suffix) = match emission.symbol_count() {
            0 => (format!("float input[{steps} * {upper}_STATES]"), "_scores"),
            _ => (format!("uint8_t input[{steps}]"), ""),
        };
        let (prefix, result) = (if fixed { "uhmm_fixed" } else { "uhmm" }, export.log_prob().c);
        write!(
            self.text,
            "
/* The same for the general calls, on the built-in model. */
static inline int {name}_model_self_test(void)
{{
    uint8_t work[UHMM_LIKELIHOOD_BYTES({upper}_STATES) + {upper}_STATES * {steps}], path[{steps}];
    {buffer};
    int32_t wrong = 0;
    for (size_t m = 0; m < {count}; m++) {{
        const {prefix}_model *model = {model};
        {result} result = 0;
        {bits} bits;
        for (size_t t = 0; t < {steps}; t++) {{
            {encode};
        }}
        wrong |= {prefix}_log_likelihood{suffix}(model, input, {steps}, work, sizeof work, &result);
        memcpy(&bits, &result, sizeof bits);
        wrong |= bits != {answers}[m];
        if (m == 0) {{
            wrong |= {prefix}_viterbi{suffix}(model, input, {steps}, work, sizeof work, path, &result);
            wrong |= wrong || memcmp(path, {path}, {steps}) != 0;
        }}
    }}
    return !wrong;
}}
"
        )
    }
}
