//! A plain type's parts, for code that reads its words outside a kernel.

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
    /// The parts of a plain type.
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
            Kind::Option => members(&["is_some", "value"]),
            _ => Form::Members(self.args.iter().enumerate().map(|(index, ty)| (index.to_string(), ty)).collect()),
        }
    }
}
