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
            Kind::Global => vec![Place::memory(Memory::Buffer(self.buffer(ty.inner())), 0_u32.into()).borrow()],
            Kind::Field => {
                let buffer = Leaf::Buffer(self.buffer(ty.inner()));
                [buffer].into_iter().chain((0..ty.length()).map(|_| Leaf::Word(word(&mut self.b, Type::U32)))).collect()
            }
            _ => (0..ty.parts()).flat_map(|index| self.unpack(ty.part(index), word)).collect(),
        }
    }

    fn buffer(&mut self, element: &Ty) -> BufferId {
        self.buffers.push(Buffer { element_words: element.size(), written: false });
        BufferId(self.buffers.len() as u32 - 1)
    }
}
