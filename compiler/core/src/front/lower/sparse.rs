//! Lowers the operations on sparse fields.
//!
//! The tree of a sparse field is kernel code in the runtime. Where the user's code indexes such a field, loops over it
//! or deactivates it, lowering inlines the tree's methods, so no backend knows of sparse fields.

use super::*;
use crate::front::check::Target;
use crate::front::{LangItem, Link, Scalar};

/// The arguments that the tree's methods take: `self`, whose first members are constants, and the buffer of `words`.
pub struct Tree {
    form: Vec<Value>,
    pub sizes: Vec<LocalId>,
    pub words: BufferId,
    element: Ty,
}

/// The cell that an iteration of a loop over a sparse field is at.
#[derive(Clone)]
pub struct Cursor {
    buffer: BufferId,
    indices: Vec<Value>,
    /// The cell's block, its number in the block, and the block's first index.
    position: Leaves,
}

/// The body of a loop, which takes an element and its indices.
type Visit<'a, 'b> = &'a dyn Fn(&mut Lowerer<'b>, Value, &[Value]) -> Flow;

fn borrowed(buffer: BufferId) -> Leaves {
    vec![Place::value(vec![Leaf::Buffer(buffer)]).borrow()]
}

/// Pads an index with leading zeros, since the tree always has three axes.
fn padded(offsets: &[Value]) -> Leaves {
    leaves(std::iter::repeat_n(0_u32.into(), 3 - offsets.len()).chain(offsets.iter().copied()))
}

impl<'a> Lowerer<'a> {
    fn tree_method(&mut self, name: &str) -> (Arc<Definition>, Ty) {
        let found = self.definitions.associated(name).into_iter().find_map(|method| {
            let Some(eddy_syntax::Type::Link(owner)) = method.ast.owner else { return None };
            let Link::Type(ty) = &method.links[owner.index()] else { return None };
            ty.is(LangItem::SparseTree).then(|| (method.clone(), ty.clone()))
        });
        found.expect("only the runtime makes sparse layouts")
    }

    pub(super) fn tree_argument(&mut self, form: &[u8], element: &Ty) -> Flow<Tree> {
        let sizes = self.tree_method("find").1.leaves() - form.len();
        debug_assert_eq!(sizes, Layout::TREE_SIZES as usize);
        Ok(Tree {
            form: form.iter().map(|&word| u32::from(word).into()).collect(),
            sizes: self.word_arguments(sizes),
            words: self.field_argument(&Scalar::U32.into(), 1)?,
            element: element.clone(),
        })
    }

    fn tree_of(&self, buffer: BufferId) -> Rc<Tree> {
        self.fields[buffer.index()].tree.clone().expect("the field is sparse")
    }

    fn call_tree(&mut self, tree: &Tree, name: &str, args: &[Leaves]) -> Flow<Vec<Value>> {
        let sizes: Vec<Value> = tree.sizes.iter().map(|&size| self.get(size)).collect();
        let this = vec![Place::value(leaves([&*tree.form, &sizes].concat())).borrow()];
        let method = Target::Function(self.tree_method(name).0, Vec::new());
        self.uncounted(|s| s.invoke(&method, [&[this], args].concat())).map(|result| words(&result))
    }

    /// The place of an element. An iteration looks each element up only once, since no cell becomes inactive until its
    /// loop has ended.
    pub(super) fn sparse_element(
        &mut self,
        buffer: BufferId,
        tree: &Tree,
        indices: &[Value],
        activates: bool,
    ) -> Flow<Place> {
        if let Some(element) = self.b.recall(buffer, indices) {
            return Ok(Place::memory(Memory::Buffer(buffer), element));
        }
        let args = [borrowed(tree.words), padded(&self.checked_offsets(buffer, indices))];
        if !activates && let Some(place) = self.beside_cursor(buffer, tree, indices)? {
            return Ok(place);
        }
        let position = self.call_tree(tree, if activates { "activate" } else { "find" }, &args)?[0];
        let element = self.pooled(buffer, position, indices);
        if activates && self.par.is_some() {
            self.b.remember(buffer, indices, element);
        }
        Ok(Place::memory(Memory::Buffer(buffer), element))
    }

    fn pooled(&mut self, buffer: BufferId, position: Value, indices: &[Value]) -> Value {
        let element = self.b.pure(Op::Locate(buffer), Type::U32, &[position, u32::MAX.into()]);
        self.sparse_indices.insert(element, indices.to_vec());
        element
    }

    /// The element at `indices`, if that is a short constant step along one axis from the loop's own.
    fn beside_cursor(&mut self, buffer: BufferId, tree: &Tree, indices: &[Value]) -> Flow<Option<Place>> {
        let cursor = self.par.as_ref().and_then(|par| par.cursor.clone());
        let Some(cursor) = cursor.filter(|cursor| cursor.buffer == buffer) else { return Ok(None) };
        let [axis] = *Vec::from_iter((0..indices.len()).filter(|&axis| indices[axis] != cursor.indices[axis])) else {
            return Ok(None);
        };
        let step = self.b.binary(Binary::Sub, indices[axis], cursor.indices[axis]);
        let constants = step.constant().zip(self.call_tree(tree, "leaf_span", &[])?[0].constant());
        if constants.is_none_or(|(step, span)| (step.word() as i32).unsigned_abs() > 1 << span.word()) {
            return Ok(None);
        }
        let along = [((axis + 3 - indices.len()) as u32).into(), step, self.extents_of(buffer)[axis]];
        let args = [vec![borrowed(tree.words), cursor.position], along.map(|word| leaves([word])).into()].concat();
        let found = self.call_tree(tree, "beside", &args)?;
        let [same, other] =
            [1, 2].map(|side| Place::memory(Memory::Buffer(buffer), self.pooled(buffer, found[side], indices)));
        Ok(Some(Place::Either(found[0], same.into(), other.into())))
    }

    /// Whether two elements of one buffer have the same index. A sparse field's are compared by index, since activation
    /// moves them.
    pub(super) fn same_element(&mut self, a: Value, b: Value) -> Value {
        let pairs = match (self.sparse_indices.get(&a), self.sparse_indices.get(&b)) {
            (Some(a), Some(b)) => a.iter().copied().zip(b.iter().copied()).collect(),
            _ => vec![(a, b)],
        };
        let equal: Vec<Value> = pairs.into_iter().map(|(a, b)| self.b.binary(Binary::Eq, a, b)).collect();
        self.all(equal)
    }

    pub(super) fn is_active(&mut self, buffer: BufferId, indices: &[Value]) -> Flow<Leaves> {
        let (offsets, in_range) = self.offsets(buffer, indices);
        let in_range = self.all(in_range);
        let Some(tree) = self.fields[buffer.index()].tree.clone() else { return Ok(leaves([in_range])) };
        let ask = |s: &mut Self| s.call_tree(&tree, "is_active", &[borrowed(tree.words), padded(&offsets)]).map(leaves);
        self.choose(in_range, &Scalar::Bool.into(), ask, |_| Ok(leaves([false.into()])))
    }

    /// Lowers a `par` loop over the cells that are active now, or over those of them that are marked. Returns the
    /// number of blocks that it has listed.
    fn over_cells(
        &mut self,
        buffer: BufferId,
        tree: &Tree,
        marked: bool,
        run: random::Counters,
        visit: Visit<'_, 'a>,
    ) -> Flow<Value> {
        let listing = borrowed(self.helper_buffer(Role::Listing));
        let counts = self.call_tree(tree, "list", &[borrowed(tree.words), listing.clone(), leaves([marked.into()])])?;
        self.par_loop(&counts, &|s, at| {
            let found = s.call_tree(tree, "listed", &[listing.clone(), leaves([at[0]]), leaves([at[1]])])?;
            let (&[block, number, is_listed, x, y, z], offsets) = found.split_first_chunk().expect("and an index");
            let origin = s.origin_of(buffer);
            let index = |(&offset, &origin): (&Value, &Value)| {
                let offset = s.b.bitcast(offset, Type::I32);
                s.b.binary(Binary::Add, origin, offset)
            };
            let indices: Vec<Value> = offsets[3 - origin.len()..].iter().zip(&origin).map(index).collect();
            let mut conditions = s.offsets(buffer, &indices).1;
            conditions.push(is_listed);
            let is_active = s.all(conditions);
            // The position in the list adds nothing to the address, but it shows that no other iteration has this
            // element.
            let args = [at[0], block, at[1], counts[0], 0_u32.into(), counts[1]];
            let element = s.b.pure(Op::Locate(buffer), Type::U32, &args);
            s.b.remember(buffer, &indices, element);
            s.sparse_indices.insert(element, indices.clone());
            let cursor = Cursor { buffer, indices: indices.clone(), position: leaves([block, at[1], x, y, z]) };
            s.par.as_mut().expect("this is its body").cursor = Some(cursor);
            s.branch(is_active, |s| s.in_iteration(run, number, |s| visit(s, element, &indices)), |_| Ok(()))
        })?;
        Ok(counts[0])
    }

    /// Lowers `par(&field)`.
    pub(super) fn over_active(&mut self, buffer: BufferId, iteration: &dyn Fn(&mut Self, &[Value]) -> Flow) -> Flow {
        let (tree, run) = (self.tree_of(buffer), self.start_run());
        self.over_cells(buffer, &tree, false, run, &|s, _, indices| iteration(s, indices)).map(drop)
    }

    /// Deactivates one cell. In a `par` loop this only marks the cell, for [`Self::sweep`] after the loop.
    pub(super) fn deactivate_cell(&mut self, buffer: BufferId, indices: &[Value]) -> Flow {
        let tree = self.tree_of(buffer);
        let args = [borrowed(tree.words), padded(&self.checked_offsets(buffer, indices))];
        if let Some(par) = &mut self.par {
            par.marks.insert(buffer);
            return self.call_tree(&tree, "mark", &args).map(drop);
        }
        self.unmark(buffer)?;
        self.call_tree(&tree, "mark", &args)?;
        self.sweep(buffer, true)
    }

    /// Clears the marks that a launch which faulted may have left.
    pub(super) fn unmark(&mut self, buffer: BufferId) -> Flow {
        let tree = self.tree_of(buffer);
        self.call_tree(&tree, "unmark", &[borrowed(tree.words)]).map(drop)
    }

    /// Zeroes and deactivates the marked cells, or all, and frees the blocks that this empties.
    pub(super) fn sweep(&mut self, buffer: BufferId, marked: bool) -> Flow {
        let tree = self.tree_of(buffer);
        let zero = |s: &mut Self, element, _: &[Value]| s.zero(buffer, element, &tree.element);
        let listed = self.over_cells(buffer, &tree, marked, self.counters(), &zero)?;
        let args = [
            borrowed(tree.words),
            borrowed(self.helper_buffer(Role::Listing)),
            leaves([listed]),
            leaves([marked.into()]),
        ];
        self.call_tree(&tree, "release", &args).map(drop)
    }
}
