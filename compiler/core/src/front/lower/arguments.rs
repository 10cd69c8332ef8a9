//! Values that arrive as words: a kernel's arguments, and constants.

use super::*;
use crate::front::Scalar;
use crate::ir::Const;

impl Lowerer<'_> {
    /// Gives the function its parameters and its buffers, in the order that the runtime packs them.
    pub(super) fn kernel_arguments(&mut self, kernel: &Instance) -> Result<Vec<Leaves>, Error> {
        let (definition, mut args) = (&kernel.definition, Vec::new());
        let has_f64 = |ty: &Ty| ty.any(&|kind| kind == Kind::Scalar(Scalar::F64));
        for (param, ty) in definition.ast.params.iter().zip(&kernel.params) {
            if has_f64(ty) && !self.allows_f64 {
                return Err(definition.location(definition.ast[param.pat].span).error(F64_MESSAGE));
            }
            args.push(self.unpack(ty, &mut |b, ty| b.param(ty)));
        }
        self.random = Some(random::Counters::new(&mut self.b));
        self.arguments = self.b.size();
        Ok(args)
    }

    pub(super) fn constant(&mut self, ty: &Ty, words: &[u32]) -> Leaves {
        let mut words = words.iter().copied();
        self.unpack(ty, &mut |_, ty| Value::Const(Const::from_words(ty, &mut words)))
    }

    fn unpack(&mut self, ty: &Ty, word: &mut impl FnMut(&mut Builder, Type) -> Value) -> Leaves {
        match ty.kind {
            Kind::Scalar(scalar) => vec![Leaf::Word(word(&mut self.b, scalar.ir()))],
            Kind::Ref => vec![Place::value(self.unpack(ty.inner(), word)).borrow()],
            Kind::Global => {
                vec![Place::memory(Memory::Buffer(self.buffer(ty.inner().size())), 0_u32.into()).borrow()]
            }
            Kind::Field => {
                let buffer = self.buffer(ty.inner().size());
                for _ in 0..ty.length() {
                    let extent = word(&mut self.b, Type::U32);
                    let extent = self.flag(extent);
                    self.extents[buffer.index()].push(extent);
                }
                vec![Leaf::Buffer(buffer)]
            }
            _ => (0..ty.parts()).flat_map(|index| self.unpack(ty.part(index), word)).collect(),
        }
    }

    pub(super) fn buffer(&mut self, element_words: u32) -> BufferId {
        self.extents.push(Vec::new());
        self.buffers.push(Buffer { element_words, written: false });
        BufferId(self.buffers.len() as u32 - 1)
    }
}
