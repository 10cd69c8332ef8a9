//! The text form of the IR. `parse.rs` reads it back.

use std::fmt::{self, Display, Formatter, Result};

use super::*;

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Reg(reg) => write!(f, "%{}", reg.id),
            Self::Const(constant) if constant.ty == Type::Bool => f.write_str(&constant.plain()),
            Self::Const(constant) => write!(f, "{}:{}", constant.plain(), constant.ty),
        }
    }
}

impl Display for Memory {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Local(local) => write!(f, "l{}", local.0),
            Self::Buffer(buffer) => write!(f, "b{}", buffer.0),
            Self::Tile => f.write_str("t0"),
        }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match *self {
            Self::Unary(op) => f.write_str(op.name()),
            Self::Binary(op) => f.write_str(op.name()),
            Self::Locate(buffer) => write!(f, "locate.{}", Memory::Buffer(buffer)),
            Self::Declare(local) => write!(f, "declare.{}", Memory::Local(local)),
            Self::Load(memory) => write!(f, "load.{memory}"),
            Self::Store(memory) => write!(f, "store.{memory}"),
            Self::Atomic(op, memory) => write!(f, "{}.{memory}", op.name()),
            Self::Check(site) => write!(f, "check.{site}"),
            Self::Launch(task) => write!(f, "launch.{task}"),
            Self::Swap(a, b) => write!(f, "swap.{}.{}", Memory::Buffer(a), Memory::Buffer(b)),
            Self::Order(Order { longest, sums_floats }) => write!(f, "order.{longest}.{}", u32::from(sums_floats)),
            Self::Peek(word) => write!(f, "peek.{word}"),
            Self::Fetch(word) => write!(f, "fetch.{word}"),
            _ => f.write_str(&format!("{self:?}").to_lowercase()),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> Result {
        self.block(f, &self.body, 0)?;
        writeln!(f)
    }
}

impl Function {
    fn block(&self, f: &mut Formatter, block: &Block, depth: usize) -> Result {
        let Block { params, insts, counters, yields } = block;
        let indent = "  ".repeat(depth + 1);
        writeln!(f, "{{{}", spaced(params.iter().map(definition)))?;
        for Inst { id: _, op, args, results, blocks } in insts {
            f.write_str(&indent)?;
            if !results.is_empty() {
                write!(f, "{} = ", spaced(results.iter().map(definition)).trim_start())?;
            }
            write!(f, "{op}{}", spaced(args))?;
            if let Op::Declare(local) = op {
                f.write_str(&spaced(&self.locals[local.index()]))?;
            }
            for block in blocks {
                f.write_str(" ")?;
                self.block(f, block, depth + 1)?;
            }
            writeln!(f)?;
        }
        for Counter { count, first, limit, test } in counters {
            writeln!(f, "{indent}counter {count} from {first} below {limit} by {test}")?;
        }
        if !yields.is_empty() {
            writeln!(f, "{indent}yield{}", spaced(yields))?;
        }
        write!(f, "{}}}", &indent[2..])
    }
}

fn definition(reg: &Reg) -> String {
    format!("%{}:{}", reg.id, reg.ty)
}

fn spaced(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| format!(" {item}")).collect()
}
