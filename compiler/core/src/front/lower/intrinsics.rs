//! Lowers the intrinsics: the operations that the library cannot write in the kernel language.

use super::*;
use crate::front::check::Target;
use crate::ir::Atomic;

impl Lowerer<'_> {
    pub(super) fn intrinsic(&mut self, name: &str, instance: &Instance, args: Vec<Leaves>) -> Flow<Leaves> {
        let result = &instance.result;
        if let Some(value) = self.size_intrinsic(name, instance, &args)? {
            return Ok(value);
        } else if let Some(value) = self.chain_intrinsic(name, instance, &args)? {
            return Ok(value);
        } else if name == "signed_index" {
            return self.checked_indices(&args[0], &instance.params[0]).map(leaves);
        } else if name == "contains" {
            return self.contains(&Place::value(args[0].clone()).deref(), &args[1], &instance.params[1]);
        }
        let mut narrow = |leaf| if let Leaf::Size(size) = leaf { Leaf::Word(self.narrow(size)) } else { leaf };
        let args = Vec::from_iter(args.into_iter().map(|arg| Leaves::from_iter(arg.into_iter().map(&mut narrow))));
        let operands: Vec<Vec<Value>> = args.iter().map(|arg| words(arg)).collect();
        let target = || Place::value(args[0].clone()).deref();
        if let Some(op) = Atomic::named(name) {
            // A compare-exchange takes the expected value first, and the IR takes it last.
            return self.atomic(op, &target(), &operands[1..].iter().rev().map(Vec::as_slice).collect::<Vec<_>>());
        }
        let op = match name {
            "concat" => return Ok(args.concat().into_iter().cycle().take(result.leaves()).collect()),
            "default" => return self.default(result),
            "zeros" => return Ok(user_types::zeros(result)),
            "ones" => {
                return result.words().into_iter().map(|ty| self.cast(1_u32.into(), ty).map(Leaf::Word)).collect();
            }
            // Rust starts a sum of floats at −0, and glam one of vectors at 0.
            "empty_sum" if matches!(result.kind, Kind::Scalar(it) if it.ir().is_float()) => {
                return self.cast((-0.0_f32).into(), result.words()[0]).map(|zero| leaves([zero]));
            }
            "empty_sum" => return Ok(user_types::zeros(result)),
            "into_error" if instance.params[0] == *result => return Ok(args.concat()),
            "into_error" => {
                let into = Definitions::library("into").next().expect("the library has it");
                return self.invoke(&Target::Function(into, instance.generics.clone()), args);
            }
            "from_fn" => {
                let element = chains::Operand { value: args[0].clone(), ty: instance.params[0].clone() };
                let elements =
                    (0..result.length() as u32).map(|index| self.apply(&element, vec![leaves([index.into()])]));
                return elements.collect::<Flow<Vec<_>>>().map(|elements| elements.concat());
            }
            "len" => return self.len(&target(), instance.params[0].inner()).map(|len| leaves([len])),
            "draw" => return Ok(self.draw()),
            "swap" => {
                let other = Place::value(args[1].clone()).deref();
                return self.swap(&target(), &other, instance.params[0].inner()).map(|()| Vec::new());
            }
            "shape" => {
                let extents = self.extents(&target())?;
                return Ok(leaves(extents.into_iter().map(|extent| self.b.bitcast(extent, Type::I32))));
            }
            "origin" => return self.origin(&target()).map(leaves),
            "is_active" => return self.with_buffer(&target(), &|s, buffer| s.is_active(buffer, &operands[1])),
            "deactivate" => {
                let (element, indices) = (instance.params[0].inner().inner(), operands[1..].concat());
                return self.with_buffer(&target(), &|s, id| s.deactivate(id, element, &indices).map(|()| Vec::new()));
            }
            "unchecked" => {
                let buffer = Memory::Buffer(fields::candidates(&target())[0]);
                return Ok(vec![Place::memory(buffer, operands[1][0]).borrow()]);
            }
            "overflow" => {
                self.count_overflow();
                return Ok(Vec::new());
            }
            "bits_of" => return Ok(leaves([instance.params[0].words()[0].bits().into()])),
            "cast" => {
                let pairs = operands[0].iter().zip(result.words());
                return pairs.map(|(&x, ty)| self.cast(x, ty).map(Leaf::Word)).collect();
            }
            "bitcast" => Op::Bitcast,
            "select" => Op::Select,
            "fma" => Op::Fma,
            _ => {
                let op = Unary::named(name).map(Op::Unary).or(Binary::named(name).map(Op::Binary));
                op.unwrap_or_else(|| unreachable!("the library has no intrinsic `{name}`"))
            }
        };
        let component = |(index, ty): (usize, Type)| {
            let args: Vec<Value> = operands.iter().map(|operand| operand[index % operand.len()]).collect();
            self.pure(op, ty, &args).map(Leaf::Word)
        };
        result.words().into_iter().enumerate().map(component).collect()
    }
}
