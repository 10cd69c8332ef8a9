//! The C types of a kernel's arguments. Plain data is 32-bit words with no padding, as on every device.

use std::collections::HashMap;

use super::arithmetic::c_type;
use super::names::Names;
use crate::front::{Form, Ty};
use crate::ir::Type;
use crate::{Buffer, Layout, Members};

/// What a part of an argument gives to a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// This many of the launch's words.
    Words(u32),
    /// The next buffer: a field's `data`, beside which it has its `launches`.
    Cells,
    /// The next buffer: a sparse field's `tree`, beside which it has a `listing` of `listing_words`.
    Tree,
}

impl Slot {
    /// The member of a field that points to the buffer.
    pub fn pointer(self, field: &str) -> String {
        format!("{field}.{}", if self == Self::Tree { "tree" } else { "data" })
    }
}

/// A part of an argument, in the order in which a launch has them.
#[derive(Clone, Debug)]
pub struct Part {
    /// The words, or the field.
    pub lvalue: String,
    /// What it is.
    pub slot: Slot,
}

/// A type that has some size. The lvalues of its parts lack their start.
pub struct Shape {
    pub name: String,
    /// What follows the name in an array's declaration.
    extents: String,
    pub parts: Vec<Part>,
}

impl Shape {
    pub fn holds_fields(&self) -> bool {
        self.parts.iter().any(|part| part.slot == Slot::Cells)
    }

    pub fn parts_of(&self, start: &str) -> Vec<Part> {
        self.parts
            .iter()
            .map(|Part { lvalue, slot }| Part { lvalue: format!("{start}{lvalue}"), slot: *slot })
            .collect()
    }

    /// Plain data is one part.
    fn new(name: String, extents: String, parts: Vec<Part>) -> Self {
        let words = parts.iter().map(|part| if let Slot::Words(count) = part.slot { Some(count) } else { None });
        let parts = words.sum::<Option<u32>>().map_or(parts, |count| vec![part("", Slot::Words(count))]);
        Self { name, extents, parts }
    }
}

fn part(lvalue: &str, slot: Slot) -> Part {
    Part { lvalue: lvalue.into(), slot }
}

/// The buffers that are still to come.
type Buffers<'a, 'b> = &'a mut std::slice::Iter<'b, Buffer>;

pub struct Types {
    pub prefix: String,
    pub names: Names,
    pub definitions: String,
    /// Conditions on their sizes, each after `&&`.
    pub checks: String,
    /// By Rust's name and the definition.
    known: HashMap<(String, String), String>,
}

impl Types {
    pub fn new(prefix: &str) -> Self {
        let mut names = Names::new();
        _ = ["Context", "Message"].map(|name| names.fresh(&format!("{prefix}_{name}")));
        let (definitions, checks, known) = Default::default();
        Self { prefix: prefix.into(), names, definitions, checks, known }
    }

    /// A type that a name alone declares. There is none for a type of no size. A reference is what it refers to.
    pub fn named(&mut self, ty: &Ty, buffers: Buffers) -> Option<Shape> {
        let shape = self.shape(ty, buffers)?;
        if shape.extents.is_empty() { Some(shape) } else { self.structure(ty.referent(), vec![("at".into(), shape)]) }
    }

    fn shape(&mut self, ty: &Ty, buffers: Buffers) -> Option<Shape> {
        let ty = ty.referent();
        if let Some((element, rank)) = ty.as_field() {
            return Some(self.field(ty, element, rank, buffers));
        }
        let members = match ty.form() {
            Form::Scalar(_) if !ty.variant_names().is_empty() => return Some(self.enumeration(ty)),
            Form::Scalar(scalar) => return Some(self.scalar(scalar.ir())),
            Form::Vector(scalar, length) => {
                ["x", "y", "z", "w"][..length].iter().map(|&axis| (axis.into(), self.scalar(scalar.ir()))).collect()
            }
            Form::Matrix(side) => {
                let words = vec![part("", Slot::Words((side * side) as u32))];
                vec![("columns".into(), Shape::new("float".into(), format!("[{side}][{side}]"), words))]
            }
            Form::Array(element, length) => {
                let shapes = Vec::from_iter((0..length).filter_map(|_| self.shape(element, buffers)));
                let Shape { name, extents, .. } = shapes.first()?;
                // Fields of different layouts have different types.
                if shapes.iter().all(|shape| (&shape.name, &shape.extents) == (name, extents)) {
                    let parts = shapes.iter().enumerate().flat_map(|(index, it)| it.parts_of(&format!("[{index}]")));
                    return Some(Shape::new(name.clone(), format!("[{length}]{extents}"), parts.collect()));
                }
                shapes.into_iter().enumerate().map(|(index, shape)| (index.to_string(), shape)).collect()
            }
            Form::Members(members) => {
                members.into_iter().filter_map(|(name, ty)| Some((name, self.shape(ty, buffers)?))).collect()
            }
        };
        self.structure(ty, members)
    }

    fn scalar(&mut self, ty: Type) -> Shape {
        let name = match ty {
            _ if ty.is_wide() => self.define(&format!("{ty:?}"), "    uint32_t low, high;\n".into(), Some(2)),
            _ if ty.is_signed() => "int32_t".into(),
            Type::F32 => c_type(ty).into(),
            _ => "uint32_t".into(),
        };
        Shape::new(name, String::new(), vec![part("", Slot::Words(ty.size()))])
    }

    fn enumeration(&mut self, ty: &Ty) -> Shape {
        let variants = ty.variant_names();
        self.known.entry((ty.to_string(), variants.join(" "))).or_insert_with(|| {
            let constant = |variant: &&str| self.names.fresh(&format!("{}_{ty}_{variant}", self.prefix));
            self.definitions +=
                &format!("\nenum {{ {} }};\n", Vec::from_iter(variants.iter().map(constant)).join(", "));
            String::new()
        });
        self.scalar(Type::U32)
    }

    fn structure(&mut self, ty: &Ty, members: Vec<(String, Shape)>) -> Option<Shape> {
        members.first()?;
        let (mut names, mut body, mut parts) = (Names::new(), String::new(), Vec::new());
        for (name, shape) in &members {
            let name = names.fresh(name);
            body += &format!("    {} {name}{};\n", shape.name, shape.extents);
            parts.extend(shape.parts_of(&format!(".{name}")));
        }
        let shape = Shape::new(String::new(), String::new(), parts);
        let words = if let [Part { slot: Slot::Words(count), .. }] = *shape.parts { Some(count) } else { None };
        let name = ty.to_string().replace('(', "Tuple ").replace('[', "Array ");
        Some(Shape { name: self.define(&name, body, words), ..shape })
    }

    /// The members follow [`Layout`].
    fn field(&mut self, ty: &Ty, element: &Ty, rank: usize, buffers: Buffers) -> Shape {
        let layout = buffers.next().expect("each field has a buffer").layout;
        let element = self.named(element, &mut [].iter()).map_or("void".into(), |shape| shape.name);
        let mut body = match layout.is_in_order() && layout.tree.is_none() {
            true => format!("    {element} *data;\n"),
            false => format!("    uint32_t *data; /* {} */\n", describe(&layout)),
        };
        let mut parts = vec![part("", Slot::Cells)];
        let mut words = |ty: &str, name: &str, count: u32, parts: &mut Vec<Part>| {
            body += &format!("    {ty} {name}[{count}];\n");
            parts.push(part(&format!(".{name}"), Slot::Words(count)));
        };
        if rank > 0 {
            words("int32_t", "shape", rank as u32, &mut parts);
        }
        if layout.has_origin {
            words("int32_t", "origin", rank as u32, &mut parts);
        }
        if layout.members == Members::Arrays {
            words("uint32_t", "stride", 1, &mut parts);
        }
        if layout.tree.is_some() {
            buffers.next();
            words("uint32_t", "sizes", Layout::TREE_SIZES, &mut parts);
            parts.push(part("", Slot::Tree));
            words("uint32_t", "tree_words", 1, &mut parts);
            body += "    uint32_t *tree, *listing, listing_words;\n";
        }
        Shape::new(self.define(&ty.to_string(), body + "    uint64_t launches;\n", None), String::new(), parts)
    }

    fn define(&mut self, name: &str, body: String, words: Option<u32>) -> String {
        let define = |(name, body): &(String, String)| {
            let name = self.names.fresh(&format!("{}_{name}", self.prefix));
            self.definitions += &format!("\ntypedef struct {name} {{\n{body}}} {name};\n");
            self.checks.extend(words.map(|words| format!("\n    && sizeof({name}) == {}", 4 * words)));
            name
        };
        self.known.entry((name.into(), body)).or_insert_with_key(define).clone()
    }
}

/// It also keeps the types of two layouts apart.
fn describe(Layout { members, order, tile, tree, .. }: &Layout) -> String {
    let tree = tree.map_or(String::new(), |form| format!(", in the tree {form:?}"));
    format!("For kernels only: {members:?}, axes {order:?}, tiles of {}{tree}.", 1 << tile)
}
