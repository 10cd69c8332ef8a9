//! The types of the kernel language.
//!
//! A [`Ty`] is a [`Kind`] with a list of arguments, so that unification treats all types alike. `[Vec2; 3]` is an array
//! whose arguments are a vector and the number 3. A *plain* type holds only numbers and `bool`s.

use std::fmt;
use std::sync::Arc;

use super::marks::{Twin, View};
use crate::ir::Type;

/// A type, or the value of a const generic argument.
#[derive(Clone, Debug)]
pub struct Ty {
    pub(super) kind: Kind,
    pub(super) args: Arc<[Ty]>,
    pub(super) twin: Twin,
    /// This mark is meaningful only within one function, so `==` ignores it.
    pub(super) view: View,
}

impl PartialEq for Ty {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, &self.args) == (other.kind, &other.args) && (self.twin == other.twin || !self.has_twin())
    }
}

impl Eq for Ty {}

impl std::hash::Hash for Ty {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.kind, &self.args).hash(state);
    }
}

/// The constructor of a [`Ty`]. The comment on each variant lists its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Scalar(Scalar),
    /// The scalar and the length.
    Vector,
    /// The column, and the number of columns.
    Matrix,
    /// The element and the length.
    Array,
    /// The element. A slice is always behind a reference.
    Slice,
    /// The members.
    Tuple,
    /// The members, and then the generic arguments. An enum is a struct too, as [`super::enums`] describes.
    Struct(Struct),
    /// `bool` and the value.
    Option,
    /// The parameters, and last the result.
    Closure,
    /// The item. All ranges and adapters with one type of item are one type, as all closures of one signature are.
    Iterator,
    /// The target. `&` and `&mut` are one type, since rustc has checked mutability.
    Ref,
    /// The element and the number of axes.
    Field,
    /// The value.
    Global,
    /// The type of the corners.
    NdRange,
    Number(u32),
    /// An inference variable, which has no arguments.
    Var(u32),
}

impl Kind {
    /// Whether a value of this kind exists only while a kernel is compiled, so that it has no words.
    pub fn is_opaque(self) -> bool {
        matches!(self, Self::Ref | Self::Field | Self::Global | Self::Closure | Self::Iterator | Self::Slice)
    }
}

/// Declares [`Scalar`] from a table of its variants and their types in the IR.
macro_rules! scalars {
    ($($name:ident: $ir:ident),*) => {
        /// A number or a `bool`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, reason = "these are Rust's types")]
        pub enum Scalar { $($name),* }

        impl Scalar {
            /// The scalar that Rust calls `name`.
            pub(super) fn named(name: &str) -> Option<Self> {
                [$(Self::$name),*].into_iter().find(|scalar| format!("{scalar:?}").to_lowercase() == name)
            }

            pub(super) fn ir(self) -> Type {
                match self { $(Self::$name => Type::$ir),* }
            }
        }
    };
}

scalars! {
    Bool: Bool, F16: F16, F32: F32, F64: F64,
    I8: I8, I16: I16, I32: I32, I64: I64,
    U8: U8, U16: U16, U32: U32, U64: U64, Usize: U32
}

/// A struct of the runtime that the compiler treats specially. The runtime marks it with `#[eddy_item(List)]`, as
/// Rust's standard library marks its lang items, so the compiler does not know which module it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LangItem {
    /// `List<T>`, whose second member is its length.
    List,
    /// `ShortList<T, N>`, which has a spelling of its own in snapshot files.
    ShortList,
    /// The tree of a sparse field, whose methods lowering calls by name.
    SparseTree,
    /// A quantised number, whose one member is an integer, and whose first generic argument is that integer's width in bits.
    BitField,
    /// A struct of an extension that dereferences to its one member.
    Wrapper,
    /// The empty stand-in for a member that only the host can use.
    HostOnly,
}

/// What is known of the traits and the methods of a struct or an enum, apart from those that have `#[func]`.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// Gives the words of `Default::default()`, if the type has one.
    pub default: Option<fn() -> Vec<u32>>,
    /// The standard traits that the type derives.
    pub derives: &'static [&'static str],
    /// Whether the type has an inherent member with a given name. Only names that the standard traits have can be
    /// asked.
    pub has_member: fn(&str) -> bool,
    /// Whether the type implements `Drop`.
    pub drops: bool,
    /// The line and the column of the declaration, since two types in one function can have the same full name.
    pub position: (u32, u32),
    /// The special role that the runtime has given the type, if any.
    pub lang_item: Option<LangItem>,
}

impl Traits {
    /// The traits of a type from glam or the standard library, which behaves as if it derived `derives`.
    pub(super) const fn built_in(default: Option<fn() -> Vec<u32>>, derives: &'static [&'static str]) -> Self {
        Self { default, derives, has_member: |_| false, drops: false, position: (0, 0), lang_item: None }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Struct {
    pub name: &'static str,
    pub members: &'static [&'static str],
    pub traits: Traits,
    /// An enum's names and discriminants.
    pub variants: &'static [(&'static str, i64)],
}

impl Struct {
    pub fn derives(&self, name: &str) -> bool {
        self.traits.derives.contains(&name)
    }
}

impl PartialEq for Struct {
    fn eq(&self, other: &Self) -> bool {
        (self.name, self.members, self.traits.position) == (other.name, other.members, other.traits.position)
    }
}

impl Eq for Struct {}

impl std::hash::Hash for Struct {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Self {
        Self::new(Kind::Scalar(scalar), [])
    }
}

impl Ty {
    pub(super) fn new(kind: Kind, args: impl Into<Arc<[Ty]>>) -> Self {
        Self { kind, args: args.into(), twin: Twin::Plain, view: View::Concrete }
    }

    /// This type with each of its arguments changed.
    pub(super) fn map(&self, change: impl FnMut(&Ty) -> Ty) -> Self {
        Self { args: self.args.iter().map(change).collect(), ..*self }
    }

    /// A const generic argument.
    pub fn number(value: usize) -> Self {
        Self::new(Kind::Number(u32::try_from(value).unwrap_or(u32::MAX)), [])
    }

    /// One of glam's vectors.
    pub fn vector(scalar: Ty, length: usize) -> Self {
        Self::new(Kind::Vector, [scalar, Self::number(length)])
    }

    /// One of glam's square matrices.
    pub fn matrix(size: usize) -> Self {
        Self::new(Kind::Matrix, [Self::vector(Scalar::F32.into(), size), Self::number(size)])
    }

    /// `[element; length]`.
    pub fn array(element: Ty, length: usize) -> Self {
        Self::new(Kind::Array, [element, Self::number(length)])
    }

    /// A tuple.
    pub fn tuple(members: Vec<Ty>) -> Self {
        Self::new(Kind::Tuple, members)
    }

    /// A struct. `types` holds the types of its members, and then its generic arguments.
    pub fn structure(name: &'static str, members: &'static [&'static str], types: Vec<Ty>, traits: Traits) -> Self {
        Self::new(Kind::Struct(Struct { name, members, traits, variants: &[] }), types)
    }

    /// `Option<value>`.
    pub fn option(value: Ty) -> Self {
        Self::new(Kind::Option, [Scalar::Bool.into(), value])
    }

    /// The first struct or enum in this type, itself included, that does not derive the trait `name`.
    pub(super) fn not_deriving(&self, name: &str) -> Option<&Ty> {
        match self.kind {
            Kind::Struct(info) if !info.derives(name) => Some(self),
            Kind::Struct(info) => self.args[..info.members.len()].iter().find_map(|member| member.not_deriving(name)),
            Kind::Iterator => None,
            _ => self.args.iter().find_map(|arg| arg.not_deriving(name)),
        }
    }

    /// Whether `<` compares the words in turn, until two differ.
    pub(super) fn orders_by_words(&self) -> bool {
        match self.kind {
            Kind::Scalar(_) | Kind::Var(_) | Kind::Number(_) => true,
            Kind::Tuple | Kind::Array | Kind::Option => self.args.iter().all(Self::orders_by_words),
            // An enum is ordered by its discriminants, and stored as its variant's position.
            Kind::Struct(info) if info.derives("PartialOrd") => {
                info.variants.is_sorted_by_key(|&(_, discriminant)| discriminant)
                    && self.args.iter().all(Self::orders_by_words)
            }
            _ => false,
        }
    }

    /// `&target` or `&mut target`.
    pub fn reference(target: Ty) -> Self {
        Self::new(Kind::Ref, [target])
    }

    /// A field with `rank` axes.
    pub fn field(element: Ty, rank: usize) -> Self {
        Self::new(Kind::Field, [element, Self::number(rank)])
    }

    /// `Global<value>`.
    pub fn global(value: Ty) -> Self {
        Self::new(Kind::Global, [value])
    }

    /// `NdRange<corner>`.
    pub fn nd_range(corner: Ty) -> Self {
        Self::new(Kind::NdRange, [corner])
    }

    pub(super) fn slice(element: Ty) -> Self {
        Self::new(Kind::Slice, [element])
    }

    pub(super) fn iterator(item: Ty) -> Self {
        Self::new(Kind::Iterator, [item])
    }

    pub(super) fn unit() -> Self {
        Self::tuple(Vec::new())
    }

    /// The element of an array or a field, the column of a matrix, the target of a reference.
    pub(super) fn inner(&self) -> &Ty {
        &self.args[0]
    }

    /// The length of an array, a vector or a matrix, or a field's rank. Inference must have found it already.
    pub(super) fn length(&self) -> usize {
        self.args[1].value()
    }

    pub(super) fn is(&self, item: LangItem) -> bool {
        matches!(self.kind, Kind::Struct(info) if info.traits.lang_item == Some(item))
    }

    /// The type of a field's indices.
    pub(super) fn index(&self) -> Ty {
        if self.length() == 1 { Scalar::I32.into() } else { Self::vector(Scalar::I32.into(), self.length()) }
    }

    /// What a `for` loop over a value of this type yields, if a loop can run over it.
    pub(super) fn loop_item(&self) -> Option<Ty> {
        let ty = self.autoderef();
        let element = |ty: &Ty| Some(if self.is_pointer() { Self::reference(ty.clone()) } else { ty.clone() });
        match ty.kind {
            Kind::Array | Kind::Slice => element(ty.inner()),
            Kind::Option => element(ty.part(1)),
            Kind::NdRange => Some(ty.inner().clone()),
            Kind::Iterator if !self.is_pointer() => Some(ty.inner().clone()),
            Kind::Field => Some(ty.index()),
            _ => ty.is(LangItem::List).then(|| Scalar::I32.into()),
        }
    }

    /// The type that this one also serves as: a slice for an array, and an iterator for an `ndrange`.
    pub(super) fn converted(&self) -> Option<Ty> {
        let kind = match self.kind {
            Kind::Array => Kind::Slice,
            Kind::NdRange => Kind::Iterator,
            _ => return None,
        };
        Some(Self::new(kind, [self.inner().clone()]))
    }

    /// The value of a const generic argument.
    pub(super) fn value(&self) -> usize {
        if let Kind::Number(value) = self.kind { value as usize } else { 0 }
    }

    /// Whether the operator `*` can dereference this type.
    pub(super) fn is_pointer(&self) -> bool {
        matches!(self.kind, Kind::Ref | Kind::Global)
    }

    /// What is left after following every reference and `Global`.
    pub(super) fn autoderef(&self) -> &Ty {
        if self.is_pointer() { self.inner().autoderef() } else { self }
    }

    pub(super) fn is_sequence(&self) -> bool {
        matches!(self.kind, Kind::Vector | Kind::Matrix | Kind::Array)
    }

    pub(super) fn any(&self, test: &impl Fn(Kind) -> bool) -> bool {
        test(self.kind) || self.args.iter().any(|arg| arg.any(test))
    }

    /// Whether this type holds only numbers and `bool`s.
    pub(super) fn is_plain(&self) -> bool {
        !self.any(&Kind::is_opaque)
    }

    /// The index and the type of a named member.
    pub(super) fn member(&self, name: &str) -> Option<(usize, Ty)> {
        let index = match self.kind {
            Kind::Struct(info) => info.members.iter().position(|&member| member == name)?,
            Kind::Tuple => name.parse().ok().filter(|&index| index < self.args.len())?,
            Kind::Vector => ["x", "y", "z", "w"].iter().position(|&axis| axis == name)?,
            Kind::Matrix => ["x_axis", "y_axis", "z_axis", "w_axis"].iter().position(|&axis| axis == name)?,
            _ => return None,
        };
        Some((index, self.part(index).clone()))
    }

    /// The number of members or elements.
    pub(super) fn parts(&self) -> usize {
        match self.kind {
            Kind::Struct(info) => info.members.len(),
            Kind::NdRange => 2,
            _ if self.is_sequence() => self.length(),
            _ => self.args.len(),
        }
    }

    pub(super) fn part(&self, index: usize) -> &Ty {
        &self.args[if self.is_sequence() || self.kind == Kind::NdRange { 0 } else { index }]
    }

    /// How many leaves come before a member or an element.
    pub(super) fn offset(&self, index: usize) -> usize {
        match self.is_sequence() {
            true => index.saturating_mul(self.inner().leaves()),
            false => self.args[..index].iter().fold(0, |sum, ty| sum.saturating_add(ty.leaves())),
        }
    }

    /// The size of a flattened value: a leaf for each scalar, reference, field, closure and iterator.
    pub(super) fn leaves(&self) -> usize {
        match self.kind {
            Kind::Scalar(_) => 1,
            kind if kind.is_opaque() => 1,
            Kind::NdRange => 2 * self.inner().leaves(),
            _ => self.offset(self.parts()),
        }
    }

    /// The words of memory that the first `leaves` scalars of a plain type take.
    pub(super) fn size_of_first(&self, leaves: usize) -> u32 {
        match self.any(&|kind| matches!(kind, Kind::Scalar(scalar) if scalar.ir().is_wide())) {
            true => self.words().iter().take(leaves).map(|ty| ty.size()).sum(),
            false => leaves as u32,
        }
    }

    /// The words of memory that a plain type takes.
    pub(super) fn size(&self) -> u32 {
        self.size_of_first(self.leaves())
    }

    /// The words of memory that each scalar of a plain type takes.
    pub fn scalar_sizes(&self) -> impl Iterator<Item = usize> + use<> {
        self.words().into_iter().map(|ty| ty.size() as usize)
    }

    /// The IR type of each scalar of a plain type.
    pub(super) fn words(&self) -> Vec<Type> {
        match self.kind {
            Kind::Scalar(scalar) => vec![scalar.ir()],
            Kind::NdRange => self.inner().words().repeat(2),
            _ if self.is_sequence() => self.inner().words().repeat(self.length()),
            _ => self.args[..self.parts()].iter().flat_map(Self::words).collect(),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.twin == Twin::Aligned && self.has_twin() {
            return write!(f, "{}A", self.as_twin(Twin::Plain));
        }
        match (self.kind, &*self.args) {
            (Kind::Scalar(scalar), _) => f.write_str(&format!("{scalar:?}").to_lowercase()),
            (Kind::Vector, [scalar, length]) => {
                let name = scalar.to_string().to_uppercase();
                let prefix = match name.as_str() {
                    "F32" | "_" => "",
                    "F64" => "D",
                    "BOOL" | "I32" | "U32" => &name[..1],
                    _ => &name,
                };
                write!(f, "{prefix}Vec{length}")
            }
            (Kind::Matrix, [_, size]) => write!(f, "Mat{size}"),
            (Kind::Array, [element, length]) => write!(f, "[{element}; {length}]"),
            (Kind::Tuple, members) => {
                write!(f, "({})", members.iter().map(Ty::to_string).collect::<Vec<_>>().join(", "))
            }
            (Kind::Struct(info), _) => {
                let path = info.name.split('<').next().unwrap_or_default();
                let generics: Vec<_> =
                    self.args[self.parts().min(self.args.len())..].iter().map(Ty::to_string).collect();
                f.write_str(&info.name[path.rfind(':').map_or(0, |colon| colon + 1)..])?;
                if generics.is_empty() { Ok(()) } else { write!(f, "<{}>", generics.join(", ")) }
            }
            (Kind::Option, [_, value]) => write!(f, "Option<{value}>"),
            (Kind::Closure, _) => f.write_str("closure"),
            (Kind::Iterator, [item]) => write!(f, "impl Iterator<Item = {item}>"),
            (Kind::Slice, [element]) => write!(f, "[{element}]"),
            (Kind::Ref, [target]) => write!(f, "&{target}"),
            (Kind::Field, [element, rank]) => write!(f, "Field{}<{element}>", rank.to_string().trim_matches('1')),
            (Kind::Global, [value]) => write!(f, "Global<{value}>"),
            (Kind::NdRange, [corner]) => write!(f, "NdRange<{corner}>"),
            (Kind::Number(value), _) => write!(f, "{value}"),
            _ => f.write_str("_"),
        }
    }
}
