//! Model files of the right shape, with awkward names and extreme numbers. Changes to a file's text
//! seldom get that far.

use arbitrary::{Result, Unstructured};
use serde_json::{Value, json};

const NAMES: [&str; 16] = [
    "a", "A", "state", "1", "1.0", "-1", "NA", "=1+1", "'=1", "a,b", "a;b", "\"", "\\", "??/",
    "<script>", "é\n",
];
const SIZES: [f32; 8] = [1.0, 0.3, 1234.5, 1e-36, 1e-45, 1e17, 1e36, f32::MAX];

fn list<T>(len: usize, item: impl FnMut(usize) -> Result<T>) -> Result<Vec<T>> {
    (0..len).map(item).collect()
}

struct Recipe<'a>(Unstructured<'a>);

impl Recipe<'_> {
    fn names(&mut self, len: usize) -> Result<Vec<String>> {
        list(len, |index| match self.0.int_in_range(0..=3)? {
            0 => Ok(format!("n{index}")),
            1 => Ok(String::from_utf8_lossy(&self.0.arbitrary::<[u8; 3]>()?).into()),
            _ => Ok(self.0.choose(&NAMES)?.to_string()),
        })
    }

    fn positive(&mut self, len: usize) -> Result<Vec<f32>> {
        list(len, |_| Ok(self.0.choose(&SIZES)? / f32::from(self.0.int_in_range(1..=3_u8)?)))
    }

    fn signed(&mut self, len: usize) -> Result<Vec<f32>> {
        list(len, |_| Ok(self.0.choose(&SIZES)? * self.0.choose(&[1.0, 0.0, -1.0])?))
    }

    fn probabilities(&mut self, len: usize) -> Result<Vec<f32>> {
        let weights = list(len, |_| self.0.choose(&[1.0, 0.0, 0.01, 1e-20, 1e-44]).copied())?;
        let sum: f32 = weights.iter().sum();
        Ok(weights.iter().map(|weight| weight / sum).collect())
    }

    fn emission(&mut self, states: usize) -> Result<Value> {
        let (symbols, width) = (self.0.int_in_range(1..=4)?, self.0.int_in_range(1..=3)?);
        Ok(match self.0.int_in_range(0..=7)? {
            0 => json!({
            "kind": "categorical", "columns": self.names(1)?, "symbols": self.names(symbols)?,
                "probabilities": list(states, |_| self.probabilities(symbols))?,
            }),
            1 => json!({
                "kind": "gaussian", "columns": self.names(width)?,
                "means": list(states, |_| self.signed(width))?,
                "variances": list(states, |_| self.positive(width))?,
            }),
            2 => json!({
                "kind": "codebook", "columns": self.names(width)?, "weights": self.positive(width)?,
                "centres": list(symbols, |_| self.signed(width))?,
                "probabilities": list(states, |_| self.probabilities(symbols))?,
            }),
            4 => json!({
                "kind": "poisson", "columns": self.names(width)?,
                "rates": list(states, |_| list(width, |_| self.0.choose(&[1.0, 1e-30, 40.0, 1e9]).copied()))?,
            }),
            kind @ (5 | 6) => {
                let spread = |this: &mut Self| {
                    let (variances, shared) =
                        (this.positive(width)?, *this.0.choose(&[0.0, 0.5, 0.9999])?);
                    let entry = |i: usize, j: usize| {
                        variances[i].sqrt()
                            * variances[j].sqrt()
                            * if i == j { 1.0 } else { shared }
                    };
                    Ok(if kind == 5 {
                        json!(variances)
                    } else {
                        json!(list(width, |i| list(width, |j| Ok(entry(i, j))))?)
                    })
                };
                json!({
                    "kind": "mixture", "columns": self.names(width)?,
                    "weights": list(states, |_| self.probabilities(symbols.min(2)))?,
                    "means": list(states, |_| list(symbols.min(2), |_| self.signed(width)))?,
                    (["variances", "covariances"][kind - 5]): list(states, |_| list(symbols.min(2), |_| spread(self)))?,
                })
            }
            7 => json!(list(2, |_| self.emission(states))?),
            _ => json!({
                "kind": "classifier", "columns": self.names(states)?,
                "priors": self.probabilities(states)?, "floor": self.0.choose(&[0.001, 0.0, 1.0])?,
            }),
        })
    }

    fn file(&mut self) -> Result<Value> {
        let (states, classes) = (self.0.int_in_range(1..=5)?, self.0.int_in_range(0..=2)?);
        let emission = self.emission(states)?;
        let mut models = list(classes.max(1), |_| {
            Ok(json!({
                "format": 1, "states": self.names(states)?, "start": self.probabilities(states)?,
                "transition": list(states, |_| self.probabilities(states))?, "emission": emission,
            }))
        })?;
        Ok(match classes {
            0 => models.remove(0),
            _ => json!({ "format": 1, "classes": self.names(classes)?, "models": models }),
        })
    }
}

pub fn model_file(recipe: &[u8]) -> String {
    let file = Recipe(Unstructured::new(recipe)).file();
    file.expect("a recipe that runs out goes on with zeros").to_string()
}
