//! A type's parts, for code that reads its words outside a kernel.

use super::ty::{Kind, Scalar, Ty};

/// What a plain type is made of. Its words are those of its parts, in order.
pub enum Form<'a> {
    /// A number or a `bool`. An enum is the `u32` position of its variant.
    Scalar(Scalar),
    /// A vector or a quaternion, and its length.
    Vector(Scalar, usize),
    /// A square matrix, by columns.
    Matrix(usize),
    /// An array, and its length.
    Array(&'a Ty, usize),
    /// A struct, a tuple or an `Option`. A member with no name has its position for one.
    Members(Vec<(String, &'a Ty)>),
}

impl Ty {
    /// The type behind any references.
    pub(crate) fn referent(&self) -> &Ty {
        if self.kind == Kind::Ref { self.inner().referent() } else { self }
    }

    /// The element and the rank of a field. A `Global` has the rank 0.
    pub(crate) fn as_field(&self) -> Option<(&Ty, usize)> {
        match self.kind {
            Kind::Field => Some((self.inner(), self.length())),
            Kind::Global => Some((self.inner(), 0)),
            _ => None,
        }
    }

    /// An enum's variants. Any other type has none.
    pub(crate) fn variant_names(&self) -> Vec<&'static str> {
        if let Kind::Struct(info) = self.kind {
            info.variants.iter().map(|&(name, _)| name).collect()
        } else {
            Vec::new()
        }
    }

    /// The parts of a plain type, or of a struct, a tuple or an array that holds fields.
    pub fn form(&self) -> Form<'_> {
        let members = |names: &[&str]| Form::Members(names.iter().map(|&name| name.into()).zip(&*self.args).collect());
        match self.kind {
            Kind::Scalar(scalar) => Form::Scalar(scalar),
            Kind::Vector if let Kind::Scalar(scalar) = self.inner().kind => Form::Vector(scalar, self.length()),
            Kind::Matrix => Form::Matrix(self.length()),
            Kind::Array => Form::Array(self.inner(), self.length()),
            Kind::Struct(info) if !info.variants.is_empty() => Form::Scalar(Scalar::U32),
            Kind::Struct(_) if Self::glam("Quat").as_ref() == Some(self) => Form::Vector(Scalar::F32, 4),
            Kind::Struct(info) => members(info.members),
            Kind::NdRange => Form::Members(["min", "max"].map(|name| (name.into(), self.inner())).into()),
            Kind::Option => members(&["is_some", "value"]),
            _ => Form::Members(self.args.iter().enumerate().map(|(index, ty)| (index.to_string(), ty)).collect()),
        }
    }
}
