//! `assert!`, `panic!` and `println!`.

use eddy_syntax::{Format, Message};

use super::*;
use crate::front::Scalar;
use crate::ir::Atomic;
use crate::log;

/// A message whose values have been split into scalars.
struct Flat {
    text: Vec<String>,
    holes: Vec<Hole>,
    words: Vec<Value>,
}

impl Flat {
    fn write(&mut self, text: &str) {
        self.text.last_mut().expect("there is always one").push_str(text);
    }

    fn hole(&mut self, shown: Shown, format: Format, words: &[Value]) {
        self.holes.push(Hole { shown, format });
        self.text.push(String::new());
        self.words.extend(words);
    }
}

impl Lowerer<'_> {
    /// The message's values are evaluated only when it is needed.
    pub(super) fn assert(&mut self, condition: Option<ExprId>, message: &Message) -> Flow {
        let holds = condition.map_or(Ok(false.into()), |condition| self.scalar(condition))?;
        let fault = |s: &mut Self| {
            let (site, values) = s.site(message, Site::MAX_VALUES)?;
            s.b.check(site, false.into(), &values);
            Err(Stop::Diverged)
        };
        self.branch(holds, |_| Ok(()), fault)
    }

    /// Appends a record to one more buffer, so that no backend needs to know of printing.
    pub(super) fn print(&mut self, message: &Message) -> Flow {
        let (site, values) = self.site(message, log::RECORD_WORDS - 1)?;
        if self.log.is_none() {
            self.log = Some(self.buffer(1, Role::Log));
        }
        let (log, zero) = (Memory::Buffer(self.log.expect("just made")), Value::from(0_u32));
        let line = self.b.atomic(Atomic::Add, log, vec![zero, zero, 1_u32.into()], &[Type::U32])[0];
        let fits = self.b.binary(Binary::Lt, line, log::LINES as u32);
        let record = |s: &mut Self| {
            let start = s.b.binary(Binary::Mul, line, log::RECORD_WORDS as u32);
            (1_u32..)
                .zip([site.into()].into_iter().chain(values))
                .for_each(|(word, value)| s.b.store(log, start, word.into(), value));
            Ok(())
        };
        self.branch(fits, record, |_| Ok(()))
    }

    fn site(&mut self, message: &Message, most_words: usize) -> Flow<(u32, Vec<Value>)> {
        let instance = self.instance();
        let values = message.values.iter().map(|&value| self.operand(value)).collect::<Flow<Vec<_>>>()?;
        let mut flat = Flat { text: vec![message.text[0].clone()], holes: Vec::new(), words: Vec::new() };
        for (&(index, format), after) in message.holes.iter().zip(&message.text[1..]) {
            self.flatten(&mut flat, instance.ty(message.values[index]).autoderef(), &values[index], format)?;
            flat.write(after);
        }
        if flat.words.len() > most_words {
            return self.fail(format!(
                "this message can show {most_words} numbers, a 64-bit one counting as two, but it has {}; show fewer",
                flat.words.len()
            ));
        }
        self.sites.push(Site { location: self.at, text: flat.text, holes: flat.holes });
        Ok((self.sites.len() as u32 - 1, flat.words))
    }

    /// Lays a value out as glam, the standard library or a derived `Debug` would.
    fn flatten(&mut self, flat: &mut Flat, ty: &Ty, words: &[Value], mut format: Format) -> Flow {
        let is_debug = format.style == Some('?');
        let (open, names, close): (String, &[&str], _) = match ty.kind {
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
            Kind::Struct(info) if is_debug && !info.variants.is_empty() => {
                flat.hole(Shown::Variant(info.variants), format, words);
                return Ok(());
            }
            Kind::Vector | Kind::Matrix if !is_debug => {
                format = Format { precision: format.precision, ..Format::default() };
                ("[".into(), &[], "]")
            }
            Kind::Array if ty.is_plain() => ("[".into(), &[], "]"),
            Kind::Tuple if ty.is_plain() => ("(".into(), &[], if ty.parts() == 1 { ",)" } else { ")" }),
            Kind::Vector => (format!("{ty}("), &[], ")"),
            Kind::Matrix => (format!("{ty} {{ "), &["x_axis", "y_axis", "z_axis", "w_axis"], " }"),
            Kind::Struct(info) if is_debug && ty.is_plain() => {
                let name = ty.to_string().split('<').next().unwrap_or_default().to_owned();
                match info.members.first() {
                    None => (name, &[], ""),
                    Some(&"0") => (name + "(", &[], ")"),
                    Some(_) => (name + " { ", info.members, " }"),
                }
            }
            _ => return self.fail(format!("a kernel's message cannot show this `{ty}`; show its parts")),
        };
        flat.write(&open);
        for index in 0..ty.parts() {
            flat.write(if index > 0 { ", " } else { "" });
            flat.write(&names.get(index).map_or(String::new(), |name| format!("{name}: ")));
            self.flatten(flat, ty.part(index), &words[ty.offset(index)..][..ty.part(index).leaves()], format)?;
        }
        flat.write(close);
        Ok(())
    }
}
