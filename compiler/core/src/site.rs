//! The messages of faults and of `println!`, which the host completes with values from the device.

use eddy_syntax::Format;

use crate::Location;
use crate::ir::{Const, Type};

/// A place where a kernel can fault or print.
#[derive(Clone, Debug)]
pub struct Site {
    /// The user's code.
    pub location: Location,
    /// The pieces of the message, between which the values go.
    pub(crate) text: Vec<String>,
    pub(crate) holes: Vec<Hole>,
}

/// How one value is shown.
#[derive(Clone, Debug)]
pub(crate) struct Hole {
    pub shown: Shown,
    pub format: Format,
}

/// What a value's words mean.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shown {
    Word(Type),
    /// The position of one of these variants.
    Variant(&'static [(&'static str, i64)]),
}

impl Site {
    /// The most words that a fault carries.
    pub const MAX_VALUES: usize = 8;

    /// The message of a full list, around the number of pushes that were dropped.
    pub const OVERFLOW: [&str; 2] =
        ["the list is full, and the pushes that it dropped number ", "; give it more capacity"];

    /// What follows a `usize` that kernels cannot hold.
    pub(crate) const OVERSIZED: &str = " does not fit in a kernel's 32-bit `usize`; reduce it first, or use `u64`";

    /// The message for such a `usize`.
    pub fn oversized(value: usize) -> String {
        format!("{value}{}", Self::OVERSIZED)
    }

    /// The message, with `{}` for each value.
    pub fn template(&self) -> String {
        self.text.join("{}")
    }

    /// The message, given the words of the values.
    pub fn message(&self, words: &[u32]) -> String {
        let mut words = words.iter().copied();
        let values = self.holes.iter().map(|hole| hole.show(&mut words)).chain([String::new()]);
        self.text.iter().zip(values).map(|(text, value)| text.clone() + &value).collect()
    }
}

impl Hole {
    /// Takes its words off the front.
    fn show(&self, words: &mut impl Iterator<Item = u32>) -> String {
        let Format { style, plus, zeros, width, precision } = self.format;
        macro_rules! float {
            ($value:expr) => {
                match (style, precision) {
                    (Some('e'), Some(precision)) => format!("{:.precision$e}", $value),
                    (Some('e'), None) => format!("{:e}", $value),
                    (_, Some(precision)) => format!("{:.precision$}", $value),
                    (Some(_), None) => format!("{:?}", $value),
                    (None, None) => $value.to_string(),
                }
            };
        }
        let value = match self.shown {
            Shown::Variant(variants) => {
                return variants.get(words.next().unwrap_or(0) as usize).unwrap_or(&variants[0]).0.to_owned();
            }
            Shown::Word(ty) => Const::from_words(ty, words),
        };
        let (plain, bits) = (value.plain(), value.bits & u64::MAX >> (64 - value.ty.bits()));
        let number = match (value.ty, style) {
            (Type::Bool, _) => return format!("{plain:width$}"),
            (Type::F64, _) => float!(f64::from_bits(value.bits)),
            (Type::F32 | Type::F16, _) => float!(plain.parse::<f32>().unwrap_or(f32::NAN)),
            (_, Some('x')) => format!("{bits:x}"),
            (_, Some('X')) => format!("{bits:X}"),
            (_, Some('b')) => format!("{bits:b}"),
            (_, Some('e')) => float!(plain.parse::<i128>().unwrap_or(0)),
            _ => plain,
        };
        let (sign, digits) = number
            .strip_prefix('-')
            .map_or((if plus && number != "NaN" { "+" } else { "" }, &*number), |digits| ("-", digits));
        match zeros {
            true => format!("{sign}{digits:0>0$}", width.saturating_sub(sign.len())),
            false => format!("{:>width$}", sign.to_owned() + digits),
        }
    }
}

/// The layout of the buffer that `println!` writes: a count, and then a record for each line.
pub mod log {
    /// The most lines that one launch prints. It counts the rest.
    pub const LINES: usize = 256;
    /// A record is the site, and then the values.
    pub const RECORD_WORDS: usize = 32;
    /// The size of the buffer.
    pub const WORDS: usize = 1 + LINES * RECORD_WORDS;
}
