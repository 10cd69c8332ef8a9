//! Reads what `print.rs` writes, so that tests can state IR as text. It panics on bad text.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::*;

pub fn parse(text: &str) -> Function {
    let lines = text.trim().lines().flat_map(|line| line.split_whitespace().chain(["\n"]));
    let mut parser = Parser { tokens: lines.collect(), types: FxHashMap::default(), locals: Vec::new() };
    let body = parser.block();
    Function::new(parser.types.keys().max().map_or(0, |id| id + 1), parser.locals, body)
}

struct Parser<'a> {
    tokens: VecDeque<&'a str>,
    types: FxHashMap<u32, Type>,
    locals: Vec<Vec<Type>>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.tokens.pop_front_if(|next| *next == token).is_some()
    }

    /// The tokens up to the end of the line or the start of a block.
    fn words(&mut self) -> Vec<&'a str> {
        std::iter::from_fn(|| self.tokens.pop_front_if(|next| !["\n", "{"].contains(next))).collect()
    }

    fn block(&mut self) -> Block {
        assert!(self.eat("{"), "expected a block at {:?}", self.tokens.front());
        let params = self.words().into_iter().map(|word| self.definition(word)).collect();
        let mut block = Block { params, ..Block::default() };
        while self.eat("\n") && !self.eat("}") {
            match self.words().as_slice() {
                ["yield", values @ ..] => block.yields = values.iter().map(|word| self.value(word)).collect(),
                &["counter", count, "from", first, "below", limit, "by", test] => {
                    let [count, first, limit, test] = [count, first, limit, test].map(|word| self.value(word));
                    block.counters.push(Counter { count, first, limit, test });
                }
                words => block.insts.push(self.inst(words)),
            }
        }
        block
    }

    fn inst(&mut self, words: &[&str]) -> Inst {
        let (results, words) = match words.iter().position(|&word| word == "=") {
            Some(equals) => (&words[..equals], &words[equals + 1..]),
            None => (&words[..0], words),
        };
        let results = Vec::from_iter(results.iter().map(|word| self.definition(word)));
        let mut inst = Inst::new(op(words[0]), &[], &results, Vec::new());
        if let Op::Declare(local) = inst.op {
            self.locals.resize(self.locals.len().max(local.index() + 1), Vec::new());
            self.locals[local.index()] = words[1..].iter().map(|word| ty(word)).collect();
        } else {
            inst.args = words[1..].iter().map(|word| self.value(word)).collect();
        }
        while self.tokens.front() == Some(&"{") {
            inst.blocks.push(self.block());
        }
        inst
    }

    fn definition(&mut self, word: &str) -> Reg {
        let (id, name) = word[1..].split_once(':').expect("a definition has a type");
        let reg = Reg { id: id.parse().unwrap(), ty: ty(name) };
        self.types.insert(reg.id, reg.ty);
        reg
    }

    fn value(&self, word: &str) -> Value {
        if let Some(id) = word.strip_prefix('%') {
            let id = id.parse().unwrap();
            return Reg { id, ty: self.types[&id] }.into();
        }
        let (text, name) = word.split_once(':').unwrap_or((word, "bool"));
        match ty(name) {
            Type::Bool => text.parse::<bool>().unwrap().into(),
            Type::I32 => text.parse::<i32>().unwrap().into(),
            Type::U32 => text.parse::<u32>().unwrap().into(),
            Type::F32 => text.parse::<f32>().unwrap().into(),
            Type::I64 => text.parse::<i64>().unwrap().into(),
            Type::U64 => text.parse::<u64>().unwrap().into(),
            Type::F64 => text.parse::<f64>().unwrap().into(),
            narrow => panic!("no pass sees an `{narrow}`"),
        }
    }
}

fn ty(name: &str) -> Type {
    let all = [Type::Bool, Type::I32, Type::U32, Type::F32, Type::I64, Type::U64, Type::F64];
    all.into_iter().find(|ty| ty.to_string() == name).expect("a type")
}

fn op(word: &str) -> Op {
    let (name, suffix) = word.split_once('.').unwrap_or((word, "0"));
    let numbers: Vec<u32> =
        suffix.split('.').map(|part| part.trim_start_matches(['l', 'b', 't']).parse().unwrap()).collect();
    let (number, swap) = (numbers[0], Op::Swap(BufferId(numbers[0]), BufferId(numbers[numbers.len() - 1])));
    let (local, buffer) = (LocalId(number), BufferId(number));
    let memory = match &suffix[..1] {
        "l" => Memory::Local(local),
        "t" => Memory::Tile,
        _ => Memory::Buffer(buffer),
    };
    let plain = [
        Op::Fma,
        Op::Select,
        Op::Convert,
        Op::Bitcast,
        Op::Join,
        Op::Low,
        Op::High,
        Op::If,
        Op::Loop,
        Op::Par,
        Op::InnerPar,
        Op::Barrier,
        Op::Hint,
        Op::Order(Order { longest: number, sums_floats: numbers.last() == Some(&1) }),
        swap,
    ];
    let accesses = [Op::Locate(buffer), Op::Declare(local), Op::Load(memory), Op::Store(memory)];
    let numbered = [Op::Check(number), Op::Launch(number), Op::Fetch(number), Op::Peek(number)];
    let named = [
        Unary::named(name).map(Op::Unary),
        Binary::named(name).map(Op::Binary),
        Atomic::named(name).map(|op| Op::Atomic(op, memory)),
    ];
    let mut all = plain.into_iter().chain(accesses).chain(numbered).chain(named.into_iter().flatten());
    all.find(|op| op.to_string() == word).unwrap_or_else(|| panic!("no operation `{word}`"))
}
