//! Fields: their extents, their elements, and swapping them.

use super::*;

impl Lowerer<'_> {
    /// Runs `each` on the buffer of a field, or of whichever field a place turns out to be.
    fn with_buffer(&mut self, field: &Place, each: &dyn Fn(&mut Self, BufferId) -> Flow<Leaves>) -> Flow<Leaves> {
        match field {
            Place::Value { leaves, start } if let Leaf::Buffer(buffer) = leaves[*start] => each(self, buffer),
            Place::Either(condition, a, b) => {
                self.choose_any(*condition, |s| s.with_buffer(a, each), |s| s.with_buffer(b, each))
            }
            _ => unreachable!("a field is never stored in memory"),
        }
    }

    /// They are variables, since a swap exchanges them.
    fn extents_of(&mut self, buffer: BufferId) -> Vec<Value> {
        self.extents[buffer.index()].clone().into_iter().map(|extent| self.get(extent)).collect()
    }

    pub(super) fn extents(&mut self, field: &Place) -> Flow<Vec<Value>> {
        Ok(words(&self.with_buffer(field, &|s, buffer| Ok(leaves(s.extents_of(buffer))))?))
    }

    pub(super) fn field_element(&mut self, field: &Place, indices: &[Value]) -> Flow<Place> {
        let holes = vec!["{}"; indices.len()].join(", ");
        let holes = if indices.len() == 1 { holes } else { format!("[{holes}]") };
        let message = format!("index {holes} is out of range for a field of shape {holes}");
        let element = self.with_buffer(field, &|s, buffer| {
            let (mut args, extents) = (Vec::new(), s.extents_of(buffer));
            for (&index, &extent) in indices.iter().zip(&extents) {
                args.push(s.b.bitcast(index, Type::U32));
                let in_range = s.b.binary(Binary::Lt, args[args.len() - 1], extent);
                s.require(in_range, &message.split("{}").collect::<Vec<_>>(), &[indices, &extents].concat());
            }
            args.extend(extents);
            Ok(vec![Place::memory(Memory::Buffer(buffer), s.b.pure(Op::Locate(buffer), Type::U32, &args)).borrow()])
        })?;
        Ok(Place::value(element).deref())
    }

    /// `mem::swap`. Two fields or `Global`s exchange their buffers, which only the host can do.
    pub(super) fn swap(&mut self, a: &Place, b: &Place, ty: &Ty) -> Flow {
        let (old_a, old_b) = (self.read(a, ty)?, self.read(b, ty)?);
        let buffer = |leaves: &[Leaf]| match leaves {
            [Leaf::Buffer(buffer)] => Some(*buffer),
            [Leaf::Pointer(target)] if let Place::Memory(Address { memory: Memory::Buffer(buffer), .. }) = **target => {
                Some(buffer)
            }
            _ => None,
        };
        let (Kind::Field | Kind::Global, Some(a), Some(b)) = (ty.kind, buffer(&old_a), buffer(&old_b)) else {
            return self.write(a, &old_b).and_then(|()| self.write(b, &old_a));
        };
        if self.par.is_some() {
            return self.fail("fields cannot be swapped inside a `par` loop; swap them before or after it");
        }
        for (x, y) in self.extents[a.index()].clone().into_iter().zip(self.extents[b.index()].clone()) {
            let (old_x, old_y) = (self.get(x), self.get(y));
            self.set(x, old_y);
            self.set(y, old_x);
        }
        [a, b].into_iter().for_each(|buffer| self.buffers[buffer.index()].written = true);
        self.b.swap(a, b);
        Ok(())
    }
}
