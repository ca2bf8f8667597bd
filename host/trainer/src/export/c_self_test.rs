//! The self-test of an exported header.

use super::c::Header;
use super::known_answer::{Calls, Pushes};
use crate::kinds::Part;
use std::fmt::{self, Write};

const COMMENT: &str = "/* Returns 1 if this device gives the same bits as the computer that exported the model, and else 0. */";

impl Header<'_> {
    pub fn test_streams(&mut self, known: &Pushes) -> fmt::Result {
        let (export, name, steps) = (self.export, self.name.clone(), known.input.len());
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
        let stream = if export.file.is_bank() { "bank" } else { "filter" };
        let (mut locals, mut each_step, mut at_end) = ("", String::new(), String::new());
        if export.file.is_bank() {
            locals = "\n    uhmm_pick pick;\n    uint32_t bits;";
            at_end = format!(
                "
    if ({name}_bank_pick(&stream, &pick)) return 0;
    memcpy(&bits, &pick.log_likelihood, sizeof bits);
    wrong |= bits != {:#010x}u;",
                known.answers[0]
            );
        } else if export.image.floats {
            let answers = self.words(
                "test_answers",
                &Vec::from_iter(known.answers.iter().map(|&own| own as u32)),
            );
            locals = "\n    uint32_t bits;";
            each_step = format!(
                "
        const float surprise = {name}_filter_surprise(&stream);
        memcpy(&bits, &surprise, sizeof bits);
        wrong |= bits != {answers}[t];"
            );
        } else {
            let answers = self.integers("int64_t", "test_answers", &known.answers);
            each_step =
                format!("\n        wrong |= {name}_filter_surprise(&stream) != {answers}[t];");
        }
        write!(
            self.text,
            "
{COMMENT}
static inline int {name}_self_test(void)
{{
    struct {name}_{stream} stream;{locals}
    int32_t wrong = 0;
    memset(&stream, 0, sizeof stream);
    for (size_t t = 0; t < {steps}; t++) {{
        wrong |= {name}_{stream}_push(&stream, {reading});{each_step}
    }}{at_end}
    return !wrong;
}}
"
        )
    }

    pub fn test_calls(&mut self, known: &Calls) -> fmt::Result {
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
{COMMENT}
static inline int {name}_self_test(void)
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
