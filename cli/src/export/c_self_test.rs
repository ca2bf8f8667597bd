//! The self-test of an exported header.

use super::Export;
use super::c::Header;
use super::known_answer::{Calls, Pushes};
use crate::model_file::Emission;
use anyhow::Result;
use std::fmt::Write;

const COMMENT: &str = "/* Returns 1 if this device gives the same bits as the computer that exported the model, and else 0. */";

impl Header {
    pub fn test_streams(&mut self, export: &Export, known: &Pushes) -> Result<()> {
        self.text += "\n";
        let input = self.integers(export.streams.item.0, "test_input", &known.input.concat());
        let (name, steps) = (self.name.clone(), known.input.len());
        let (stream, more, each, last) = match export.file.is_bank() {
            true => (
                "bank",
                "\n    uhmm_pick pick;\n    uint32_t bits;",
                String::new(),
                format!(
                    "\n    if ({name}_bank_pick(&stream, &pick)) return 0;\n    memcpy(&bits, &pick.log_likelihood, sizeof bits);\n    wrong |= bits != {:#010x}u;",
                    known.answers[0]
                ),
            ),
            false => {
                let answers = self.integers("int64_t", "test_answers", &known.answers);
                (
                    "filter",
                    "",
                    format!("\n        wrong |= {name}_filter_surprise(&stream) != {answers}[t];"),
                    String::new(),
                )
            }
        };
        let upper = &self.upper;
        Ok(write!(
            self.text,
            "
{COMMENT}
static inline int {name}_self_test(void)
{{
    struct {name}_{stream} stream;{more}
    int32_t wrong = 0;
    memset(&stream, 0, sizeof stream);
    for (size_t t = 0; t < {steps}; t++) {{
        wrong |= {name}_{stream}_push(&stream, {input} + t * {upper}_FEATURES);{each}
    }}{last}
    return !wrong;
}}
"
        )?)
    }

    pub fn test_calls(&mut self, export: &Export, known: &Calls) -> Result<()> {
        let (name, upper, count) = (self.name.clone(), self.upper.clone(), export.models.len());
        let (fixed, emission, steps) =
            (!export.fixed.is_empty(), export.file.emission(), known.input.len());
        self.text += "\n";
        let input = match emission {
            Emission::Categorical { .. } => {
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
        let answers = self.table(
            if fixed { "int64_t" } else { "uint32_t" },
            "test_answers",
            known.log_likelihoods.iter().map(answer),
        );

        let pick = |one: &str, many: &str| {
            if export.file.is_bank() {
                format!("&{name}_{many}[m]")
            } else {
                format!("&{name}_{one}")
            }
        };
        let (model, reading) =
            (pick("model", "models"), format!("{input} + t * {}", known.input[0].len()));
        let scores = (format!("float input[{steps} * {upper}_STATES]"), "_scores");
        let ((buffer, suffix), encode) = match emission {
            Emission::Categorical { .. } => {
                ((format!("uint8_t input[{steps}]"), ""), format!("input[t] = {input}[t]"))
            }
            Emission::Codebook { .. } => (
                (format!("uint8_t input[{steps}]"), ""),
                format!("wrong |= uhmm_codebook_symbol(&{name}_codebook, {reading}, input + t)"),
            ),
            Emission::Gaussian { .. } => (
                scores,
                format!(
                    "wrong |= uhmm_gaussians_scores({}, {reading},\n                input + t * model->states)",
                    pick("gaussians", "gaussians")
                ),
            ),
            Emission::Poisson { .. } | Emission::Mixture { .. } | Emission::Product { .. } => (
                scores,
                format!(
                    "wrong |= uhmm_parts_scores({name}_parts{}, {upper}_PARTS, {reading},\n                input + t * model->states, NULL)",
                    if export.file.is_bank() { "[m]" } else { "" }
                ),
            ),
            Emission::Classifier { .. } => (
                scores,
                format!(
                    "wrong |= uhmm_classifier_scores(&{name}_classifier, {reading},\n                input + t * model->states)"
                ),
            ),
        };
        let (prefix, result, bits) = if fixed {
            ("uhmm_fixed", "int64_t", "int64_t")
        } else {
            ("uhmm", "float", "uint32_t")
        };
        write!(
            self.text,
            "
{COMMENT}
static inline int {name}_self_test(void)
{{
    uint8_t work[UHMM_VITERBI_BYTES({upper}_STATES, {steps})], path[{steps}];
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
        )?;
        Ok(())
    }
}
