//! The self-test of an exported header.

use super::Export;
use super::c::Header;
use super::known_answer::KnownAnswer;
use crate::model_file::Emission;
use anyhow::Result;
use std::fmt::Write;

impl Header {
    pub fn self_test(&mut self, export: &Export, known: &KnownAnswer) -> Result<()> {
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
        let (model, reading) = (pick("model", "models"), format!("{input} + t * {upper}_FEATURES"));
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
/* Returns 1 if this device gives the same bits as the computer that exported the model, and else 0. */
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
