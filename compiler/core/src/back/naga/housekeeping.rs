//! Shaders of one invocation that belong to no task.

use naga::{AddressSpace, BinaryOperator as B, GlobalVariable, Handle, Module, Scalar, StorageAccess, TypeInner};

use super::{Binding, Code, Expr, Shader, Spread, fault, launch};
use crate::ir::Arithmetic;

/// Code with a buffer of words as its first binding.
fn with_buffer(name: &str) -> (Code, Handle<GlobalVariable>) {
    let mut code = Code::default();
    let ty = code.array(TypeInner::Scalar(Scalar::U32), None);
    let space = AddressSpace::Storage { access: StorageAccess::LOAD | StorageAccess::STORE };
    let buffer = code.global(name, space, Some((0, 0)), ty);
    (code, buffer)
}

fn word(code: &mut Code, buffer: Handle<GlobalVariable>, index: usize) -> Expr {
    let index = code.word(index as u32);
    code.element(buffer, index)
}

/// Makes a shader that adds one to the first word of its only binding.
pub fn counter() -> Module {
    let (mut code, buffer) = with_buffer("count");
    let pointer = word(&mut code, buffer, 0);
    let before = code.load(pointer);
    let after = code.with_constant(B::Add, before, 1_u32);
    code.store(pointer, after);
    code.finish(1)
}

/// Makes a shader that moves the second fault record to the first, unless that holds a fault already, and zeroes the
/// second.
///
/// This shader ends a launch that is replayed with the same ticket each time, so that one fault does not stop the next
/// launch too.
pub fn fault_mover() -> Shader {
    let (mut code, records) = with_buffer("faults");
    code.launch_words(launch::VALUES, false);
    let ticket = word(&mut code, records, fault::TICKET);
    let (ticket, zero) = (code.load(ticket), code.word(0));
    let is_free = code.binary(B::Equal, ticket, zero);
    for index in 0..fault::WORDS {
        let [to, from] = [index, fault::WORDS + index].map(|index| word(&mut code, records, index));
        let (old, new) = (code.load(to), code.load(from));
        let kept = code.select(is_free, new, old);
        code.store(to, kept);
        code.store(from, zero);
    }
    let (module, bindings) = (code.finish(1), vec![Binding::Faults]);
    Shader { module, bindings, immediate_words: None, spread: Spread { group_bits: 0, round_bits: 0 } }
}
