//! Lowers `assert!`, `panic!` and `println!`. The text stays on the host as a [`Site`], and the device records only the
//! number of the site and the words of the values. The text around an enum's data depends on its variant, so such a
//! message branches on that, and has a site for each case.

use eddy_syntax::{Format, Message};

use super::*;
use crate::front::Scalar;
use crate::ir::{Atomic, MAX_FAULT_WORDS};
use crate::log;

/// A message whose values have been split into scalars.
#[derive(Default)]
struct Flat {
    text: Vec<String>,
    holes: Vec<Hole>,
    words: Vec<Value>,
    /// The variant that each of some enums is in this case, by the value that holds its position.
    variants: Vec<(Value, usize)>,
    /// An enum that is not among those, and the number of its variants.
    undecided: Option<(Value, usize)>,
}

/// The most enums with data in one message. The number of cases is the product of theirs.
const MOST_ENUMS: usize = 6;

/// What a message needs in each of its cases.
struct Report<'a, 'b> {
    message: &'a Message,
    values: Vec<Vec<Value>>,
    most_words: usize,
    /// Emits the code that records a site and its words.
    record: &'a dyn Fn(&mut Lowerer<'b>, u32, Vec<Value>) -> Flow,
}

impl Flat {
    fn write(&mut self, text: &str) {
        self.text.last_mut().expect("there is always one").push_str(text);
    }

    fn hole(&mut self, shown: Shown, Format { style, plus, zeros, width, precision }: Format, words: &[Value]) {
        let format = crate::program::Format { style, plus, zeros, width, precision };
        self.holes.push(Hole { shown, format });
        self.text.push(String::new());
        self.words.extend(words);
    }
}

impl<'a> Lowerer<'a> {
    /// Lowers an assertion or, with no condition, a panic. The message's values are evaluated only if it fails.
    pub(super) fn assert(&mut self, condition: Option<ExprId>, message: &Message) -> Flow {
        let holds = condition.map_or(Ok(false.into()), |condition| self.scalar(condition))?;
        let fault = |s: &mut Self| {
            s.report(message, MAX_FAULT_WORDS, &|s, site, values| {
                s.b.check(site, false.into(), &values);
                Err(Stop::Diverged)
            })
        };
        self.branch(holds, |_| Ok(()), fault)
    }

    /// Lowers `println!` to stores that append a record to one more buffer, so that no backend needs to know of
    /// printing.
    pub(super) fn print(&mut self, message: &Message) -> Flow {
        self.report(message, log::RECORD_WORDS - 1, &Self::log)
    }

    fn log(&mut self, site: u32, values: Vec<Value>) -> Flow {
        let (log, zero) = (Memory::Buffer(self.helper_buffer(Role::Log)), Value::from(0_u32));
        let line = self.b.atomic(Atomic::Add, log, vec![zero, zero, 1_u32.into()], &[Type::U32])[0];
        let fits = self.b.binary(Binary::Lt, line, log::LINES as u32);
        let record = |s: &mut Self| {
            let start = s.b.binary(Binary::Mul, line, log::RECORD_WORDS as u32);
            for (word, value) in (1_u32..).zip([site.into()].into_iter().chain(values)) {
                s.b.store(log, start, word.into(), value);
            }
            Ok(())
        };
        self.branch(fits, record, |_| Ok(()))
    }

    fn report(
        &mut self,
        message: &Message,
        most_words: usize,
        record: &dyn Fn(&mut Self, u32, Vec<Value>) -> Flow,
    ) -> Flow {
        let values = message.values.iter().map(|&value| self.operand(value)).collect::<Flow<Vec<_>>>()?;
        self.case(&Report { message, values, most_words, record }, Vec::new())
    }

    /// Branches over the variants of the enum whose position is `tag`, from `first` to before `count`.
    fn cases(
        &mut self,
        report: &Report<'_, 'a>,
        known: &[(Value, usize)],
        tag: Value,
        first: usize,
        count: usize,
    ) -> Flow {
        let position = self.b.cast(tag, Type::U32);
        let is_first = if first + 1 == count { true.into() } else { self.b.binary(Binary::Eq, position, first as u32) };
        let this = |s: &mut Self| s.case(report, [known, &[(tag, first)]].concat());
        self.branch(is_first, this, |s| s.cases(report, known, tag, first + 1, count))
    }

    fn case(&mut self, report: &Report<'_, 'a>, variants: Vec<(Value, usize)>) -> Flow {
        self.step()?;
        let (instance, &Report { message, ref values, most_words, record }) = (self.instance(), report);
        let mut flat = Flat { text: vec![message.text[0].clone()], variants, ..Flat::default() };
        for (&(index, format), after) in message.holes.iter().zip(&message.text[1..]) {
            self.flatten(&mut flat, instance.ty(message.values[index]).autoderef(), &values[index], format)?;
            flat.write(after);
        }
        if let Some((tag, count)) = flat.undecided {
            if flat.variants.len() == MOST_ENUMS {
                return self.fail(format!("a message can show {MOST_ENUMS} enums with data or `Option`s; show fewer"));
            }
            return self.cases(report, &flat.variants, tag, 0, count);
        }
        if flat.words.len() > most_words {
            return self.fail(format!(
                "this message can show {most_words} numbers, a 64-bit one counting as two, but it has {}; show fewer",
                flat.words.len()
            ));
        }
        self.sites.push(Site { location: self.at.clone(), text: flat.text, holes: flat.holes });
        record(self, self.sites.len() as u32 - 1, flat.words)
    }

    /// Splits a value into scalars, with the text that glam, the standard library or a derived `Debug` puts around
    /// them.
    fn flatten(&mut self, flat: &mut Flat, ty: &Ty, words: &[Value], mut format: Format) -> Flow {
        let is_debug = format.style == Some('?');
        let record = |name: String, names: Vec<&'static str>| match names.first() {
            None => (name, names, ""),
            Some(&"0") => (name + "(", Vec::new(), ")"),
            Some(_) => (name + " { ", names, " }"),
        };
        let mut parts = 0..ty.parts();
        let (open, names, close): (String, Vec<&str>, _) = match ty.kind {
            Kind::Scalar(Scalar::Usize) => {
                flat.hole(Shown::Word(Type::U64), format, &self.widen(words[0]).halves());
                return Ok(());
            }
            Kind::Struct(info) if is_debug && !info.derives("Debug") => {
                return self.fail(format!(
                    "a kernel's message can show only a derived `Debug`; show the parts of this `{ty}`"
                ));
            }
            Kind::Scalar(scalar) => {
                flat.hole(Shown::Word(scalar.ir()), format, &self.b.words(words));
                return Ok(());
            }
            Kind::Struct(_) if is_debug && ty.is_enum() && ty.parts() == 1 => {
                flat.hole(Shown::Variant(ty.variant_names()), format, words);
                return Ok(());
            }
            _ if is_debug && ty.is_plain() && (ty.is_enum() || ty.kind == Kind::Option) => {
                let mut variants = if ty.is_enum() { ty.variant_names() } else { vec!["None".into(), "Some".into()] };
                let Some(&(_, variant)) = flat.variants.iter().find(|&&(tag, _)| tag == words[0]) else {
                    flat.undecided.get_or_insert((words[0], variants.len()));
                    return Ok(());
                };
                parts = user_types::payload(ty, variant);
                record(
                    variants.swap_remove(variant),
                    if ty.is_enum() { ty.names_in(Some(variant)) } else { vec!["0"; variant] },
                )
            }
            Kind::Vector | Kind::Matrix if !is_debug => {
                format = Format { precision: format.precision, ..Format::default() };
                ("[".into(), vec![], "]")
            }
            Kind::Array if ty.is_plain() => ("[".into(), vec![], "]"),
            Kind::Tuple if ty.is_plain() => ("(".into(), vec![], if ty.parts() == 1 { ",)" } else { ")" }),
            Kind::Vector => (format!("{ty}("), vec![], ")"),
            Kind::Matrix => (format!("{ty} {{ "), vec!["x_axis", "y_axis", "z_axis", "w_axis"], " }"),
            Kind::Struct(_) if is_debug && ty.is_plain() => {
                record(ty.to_string().split('<').next().unwrap_or_default().to_owned(), ty.names_in(None))
            }
            _ => return self.fail(format!("a kernel's message cannot show this `{ty}`; show its parts")),
        };
        flat.write(&open);
        for (position, index) in parts.enumerate() {
            flat.write(if position > 0 { ", " } else { "" });
            flat.write(&names.get(position).map_or(String::new(), |name| format!("{name}: ")));
            self.flatten(flat, ty.part(index), &words[ty.offset(index)..][..ty.part(index).leaves()], format)?;
        }
        flat.write(close);
        Ok(())
    }
}
