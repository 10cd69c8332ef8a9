//! Declares the C types of a kernel's arguments from its signature. Plain data is 32-bit words with no padding, and the
//! elements of a field are packed as on every device.

use std::collections::HashMap;

use super::arithmetic::c_type;
use super::names::Names;
use crate::ir::Type;
use crate::program::packing::{self, Contents};
use crate::{Buffer, DataType, Layout, Members, Packing, Structure};

/// What a part of an argument gives to a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// This many of the launch's words.
    Words(u32),
    /// The next buffer, which is a field's member `data`. The field also has the counter `launches`.
    Cells,
    /// The next buffer, which is a sparse field's member `tree`. The field also has a `listing` of `listing_words`
    /// words.
    Tree,
}

impl Slot {
    /// The expression for the member of `field` that points to the buffer.
    pub fn pointer(self, field: &str) -> String {
        format!("{field}.{}", if self == Self::Tree { "tree" } else { "data" })
    }
}

/// A run of words or a buffer in an argument. Parts come in the order in which a launch takes them.
#[derive(Clone, Debug)]
pub struct Part {
    /// The C expression for the words, or for the field.
    pub lvalue: String,
    /// What the part gives to a launch.
    pub slot: Slot,
}

/// A C type whose size is not zero. The lvalues of its parts are suffixes such as `.grid[0]`, to follow a value's name.
pub struct CType {
    pub name: String,
    /// The text that follows the variable's name in the declaration of an array, such as `[3][3]`.
    extents: String,
    pub parts: Vec<Part>,
}

impl CType {
    pub fn holds_fields(&self) -> bool {
        self.parts.iter().any(|part| part.slot == Slot::Cells)
    }

    pub fn parts_of(&self, start: &str) -> Vec<Part> {
        self.parts.iter().map(|Part { lvalue, slot }| part(&format!("{start}{lvalue}"), *slot)).collect()
    }

    /// Joins the parts into one if they are all plain data.
    fn new(name: String, extents: String, parts: Vec<Part>) -> Self {
        let words = parts.iter().map(|part| if let Slot::Words(count) = part.slot { Some(count) } else { None });
        let parts = words.sum::<Option<u32>>().map_or(parts, |count| vec![part("", Slot::Words(count))]);
        Self { name, extents, parts }
    }
}

fn part(lvalue: &str, slot: Slot) -> Part {
    Part { lvalue: lvalue.into(), slot }
}

/// The program's buffers that no field has been matched with yet.
type Buffers<'a, 'b> = &'a mut std::slice::Iter<'b, Buffer>;

pub struct Types {
    pub prefix: String,
    pub names: Names,
    pub definitions: String,
    /// The conditions that check the size of each type, each preceded by `&&`.
    pub checks: String,
    /// The C name of each type that has been defined, by its Rust name and its body.
    known: HashMap<(String, String), String>,
}

impl Types {
    pub fn new(prefix: &str) -> Self {
        let mut names = Names::new();
        _ = ["Context", "Message"].map(|name| names.fresh(&format!("{prefix}_{name}")));
        let (definitions, checks, known) = Default::default();
        Self { prefix: prefix.into(), names, definitions, checks, known }
    }

    /// The C type of `ty`, or `None` if its size is zero. An array is wrapped in a struct, so that a name alone
    /// declares it.
    pub fn named(&mut self, ty: &DataType, buffers: Buffers) -> Option<CType> {
        let shape = self.c_type_of(ty, buffers)?;
        self.wrapped(ty, shape, None)
    }

    fn wrapped(&mut self, ty: &DataType, shape: CType, bytes: Option<u32>) -> Option<CType> {
        if shape.extents.is_empty() { Some(shape) } else { self.structure(ty, vec![("at".into(), shape)], bytes) }
    }

    /// The C type of a `part` of a packed element that has no bit field. `attribute` goes before its first member.
    fn packed(&mut self, ty: &DataType, part: &packing::Part, attribute: &str) -> Option<CType> {
        let plain = |name: String, extents: String| CType { name, extents, parts: Vec::new() };
        let is_unpacked = |part: &packing::Part| part.size == 32 * part.words;
        if !part.any(&|part| !is_unpacked(part)) {
            return self.c_type_of(ty, &mut [].iter());
        }
        let mut members: Vec<(String, CType)> = match (&ty.structure, &part.contents) {
            (Structure::Array(ty, length), Contents::Array { element, .. }) => {
                let CType { name, extents, .. } = self.packed(ty, element, "").filter(|_| *length > 0)?;
                return Some(plain(format!("{attribute}{name}"), format!("[{length}]{extents}")));
            }
            (&Structure::Vector(scalar, length), Contents::Array { element, .. }) => {
                let ty = DataType { name: String::new(), structure: Structure::Scalar(scalar) };
                ["x", "y", "z", "w"][..length]
                    .iter()
                    .filter_map(|&axis| Some((axis.into(), self.packed(&ty, element, "")?)))
                    .collect()
            }
            (Structure::Members(types), Contents::Members(parts)) => {
                // A 64-bit number is two words in C, so the compiler would not align it by itself.
                let padding = |bits: u32| {
                    let bytes = plain("uint8_t".into(), format!("[{}]", bits / 8));
                    (part.alignment == 64 && bits > 0).then(|| ("padding".into(), bytes))
                };
                let (mut members, mut end) = (Vec::new(), 0);
                for ((name, ty), (offset, part)) in types.iter().zip(parts) {
                    members.extend(padding(offset - std::mem::replace(&mut end, offset + part.size)));
                    members.extend(self.packed(ty, part, "").map(|shape| (name.clone(), shape)));
                }
                members.into_iter().chain(padding(part.size - end)).collect()
            }
            (_, Contents::Number(ty)) => {
                return Some(plain(
                    format!("{}int{}_t", if ty.is_signed() { "" } else { "u" }, part.size),
                    String::new(),
                ));
            }
            _ => unreachable!("a part has the structure of its type"),
        };
        members.first_mut()?.1.name.insert_str(0, attribute);
        self.structure(ty, members, Some(part.size / 8))
    }

    /// The C type of a field's elements. C does not say where bit fields lie, so an element that has one is only bytes.
    fn element(&mut self, ty: &DataType) -> Option<CType> {
        let Some(packing) = Packing::of(ty) else { return self.named(ty, &mut [].iter()) };
        let has_bit_field = |part: &packing::Part| part.alignment == 1 && part.size > 0;
        let (is_bytes, word_bytes) = (packing.element.any(&has_bit_field), packing.word_bytes());
        // The compiler's built-in atomics work on whole words, which can need more alignment than the members do.
        let attribute = match word_bytes > if is_bytes { 1 } else { packing.element.alignment / 8 } {
            true => format!("#ifdef __GNUC__\n    __attribute__((aligned({word_bytes})))\n    #endif\n    "),
            false => String::new(),
        };
        let shape = match is_bytes {
            true => CType { name: attribute + "uint8_t", extents: format!("[{}]", packing.bytes()), parts: Vec::new() },
            false => self.packed(ty, &packing.element, &attribute)?,
        };
        self.wrapped(ty, shape, Some(packing.bytes()))
    }

    fn c_type_of(&mut self, ty: &DataType, buffers: Buffers) -> Option<CType> {
        let members = match ty.structure {
            Structure::Field(ref element, rank) => return Some(self.field(ty, element, rank, buffers)),
            Structure::Enum(ref variants) => return Some(self.enumeration(&ty.name, variants)),
            Structure::Scalar(scalar) | Structure::BitField(scalar, _) => return Some(self.scalar(scalar)),
            Structure::Vector(scalar, length) => {
                ["x", "y", "z", "w"][..length].iter().map(|&axis| (axis.into(), self.scalar(scalar))).collect()
            }
            Structure::Matrix(side) => {
                let words = vec![part("", Slot::Words((side * side) as u32))];
                vec![("columns".into(), CType::new("float".into(), format!("[{side}][{side}]"), words))]
            }
            Structure::Array(ref element, length) => {
                let shapes = Vec::from_iter((0..length).filter_map(|_| self.c_type_of(element, buffers)));
                let CType { name, extents, .. } = shapes.first()?;
                // Fields of different layouts have different types.
                if shapes.iter().all(|shape| (&shape.name, &shape.extents) == (name, extents)) {
                    let parts = shapes.iter().enumerate().flat_map(|(index, it)| it.parts_of(&format!("[{index}]")));
                    return Some(CType::new(name.clone(), format!("[{length}]{extents}"), parts.collect()));
                }
                shapes.into_iter().enumerate().map(|(index, shape)| (index.to_string(), shape)).collect()
            }
            Structure::Members(ref members) => {
                members.iter().filter_map(|(name, ty)| Some((name.clone(), self.c_type_of(ty, buffers)?))).collect()
            }
        };
        self.structure(ty, members, None)
    }

    fn scalar(&mut self, ty: Type) -> CType {
        let name = match ty {
            _ if ty.is_wide() => self.define(&format!("{ty:?}"), "    uint32_t low, high;\n".into(), Some(8)),
            _ if ty.is_signed() => "int32_t".into(),
            Type::F32 => c_type(ty).into(),
            _ => "uint32_t".into(),
        };
        CType::new(name, String::new(), vec![part("", Slot::Words(ty.size()))])
    }

    fn enumeration(&mut self, name: &str, variants: &[String]) -> CType {
        self.known.entry((name.into(), variants.join(" "))).or_insert_with(|| {
            let constant = |variant: &String| self.names.fresh(&format!("{}_{name}_{variant}", self.prefix));
            self.definitions +=
                &format!("\nenum {{ {} }};\n", Vec::from_iter(variants.iter().map(constant)).join(", "));
            String::new()
        });
        self.scalar(Type::U32)
    }

    /// `bytes` is the size of a struct that is packed.
    fn structure(&mut self, ty: &DataType, members: Vec<(String, CType)>, bytes: Option<u32>) -> Option<CType> {
        members.first()?;
        let (mut names, mut body, mut parts) = (Names::new(), String::new(), Vec::new());
        for (name, shape) in &members {
            let name = names.fresh(name);
            body += &format!("    {} {name}{};\n", shape.name, shape.extents);
            parts.extend(shape.parts_of(&format!(".{name}")));
        }
        let shape = CType::new(String::new(), String::new(), parts);
        let words = if let [Part { slot: Slot::Words(count), .. }] = *shape.parts { Some(count) } else { None };
        let name = ty.name.replace('(', "Tuple ").replace('[', "Array ");
        Some(CType { name: self.define(&name, body, bytes.or(words.map(|words| 4 * words))), ..shape })
    }

    /// Defines the struct of a field, whose members are the words that its [`Layout`] needs.
    fn field(&mut self, ty: &DataType, element: &DataType, rank: usize, buffers: Buffers) -> CType {
        let layout = buffers.next().expect("each field has a buffer").layout;
        let element = self.element(element).map_or("void".into(), |shape| shape.name);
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
        CType::new(self.define(&ty.name, body + "    uint64_t launches;\n", None), String::new(), parts)
    }

    fn define(&mut self, name: &str, body: String, bytes: Option<u32>) -> String {
        let define = |(name, body): &(String, String)| {
            let name = self.names.fresh(&format!("{}_{name}", self.prefix));
            self.definitions += &format!("\ntypedef struct {name} {{\n{body}}} {name};\n");
            self.checks.extend(bytes.map(|bytes| format!("\n    && sizeof({name}) == {bytes}")));
            name
        };
        self.known.entry((name.into(), body)).or_insert_with_key(define).clone()
    }
}

/// A comment that describes a layout. It also makes the types of fields with different layouts differ.
fn describe(Layout { members, order, tile, tree, .. }: &Layout) -> String {
    let tree = tree.map_or(String::new(), |form| format!(", in the tree {form:?}"));
    format!("For kernels only: {members:?}, axes {order:?}, tiles of {}{tree}.", 1 << tile)
}
