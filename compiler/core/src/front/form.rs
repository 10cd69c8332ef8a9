//! Describes the parts of a type, for code that reads or writes its words outside a kernel.

use super::ty::{Kind, LangItem, Scalar, Ty};
use crate::{DataType, Packing, Structure};

/// What a plain type is made of. Its words are those of its parts, in order.
pub enum Form<'a> {
    /// A number or a `bool`. An enum without data is the `u32` position of its variant.
    Scalar(Scalar),
    /// A vector or a quaternion, and its length.
    Vector(Scalar, usize),
    /// A square matrix that is stored by columns, and the length of its side.
    Matrix(usize),
    /// An array's element and length.
    Array(&'a Ty, usize),
    /// A struct, a tuple, an `Option` or an enum with data. A member that has no name is named by its position. An enum
    /// has `variant`, and then members such as `Circle_0`.
    Members(Vec<(String, &'a Ty)>),
}

impl Ty {
    /// This type as a program's signature has it. A reference is described by its target.
    pub(super) fn data_type(&self) -> DataType {
        let structure = match (self.kind, self.form()) {
            (Kind::Ref, _) => return self.inner().data_type(),
            (Kind::Field, _) => Structure::Field(self.inner().data_type().into(), self.length()),
            (Kind::Global, _) => Structure::Field(self.inner().data_type().into(), 0),
            _ if self.is(LangItem::BitField) => Structure::BitField(self.words()[0], self.args[1].value() as u32),
            (Kind::Struct(_), Form::Scalar(_)) => Structure::Enum(self.variant_names()),
            (_, Form::Scalar(scalar)) => Structure::Scalar(scalar.ir()),
            (_, Form::Vector(scalar, length)) => Structure::Vector(scalar.ir(), length),
            (_, Form::Matrix(side)) => Structure::Matrix(side),
            (_, Form::Array(element, length)) => Structure::Array(element.data_type().into(), length),
            (_, Form::Members(members)) => {
                Structure::Members(members.into_iter().map(|(name, ty)| (name, ty.data_type())).collect())
            }
        };
        DataType { name: self.to_string(), structure }
    }

    /// How a field packs elements of this type, if it does.
    pub fn packing(&self) -> Option<Packing> {
        let is_small = |kind| match kind {
            Kind::Scalar(scalar) => scalar == Scalar::Bool || scalar.ir().is_narrow(),
            Kind::Struct(info) => info.traits.lang_item == Some(LangItem::BitField),
            _ => false,
        };
        self.any(&is_small).then(|| Packing::of(&self.data_type()))?
    }

    /// For each word of a plain type, whether it is an `f32`.
    pub fn float_words(&self) -> Vec<bool> {
        self.words().into_iter().flat_map(|ty| vec![ty == crate::ir::Type::F32; ty.size() as usize]).collect()
    }

    /// The parts of a plain type, or of a struct, a tuple or an array that holds fields.
    pub fn form(&self) -> Form<'_> {
        let spelled = |name: &&str| name.replace('#', "variant").replace('.', "_");
        let members = |names: &[&str]| Form::Members(names.iter().map(spelled).zip(&*self.args).collect());
        match self.kind {
            Kind::Scalar(scalar) => Form::Scalar(scalar),
            Kind::Vector if let Kind::Scalar(scalar) = self.inner().kind => Form::Vector(scalar, self.length()),
            Kind::Matrix => Form::Matrix(self.length()),
            Kind::Array => Form::Array(self.inner(), self.length()),
            Kind::Struct(_) if self.is_enum() && self.parts() == 1 => Form::Scalar(Scalar::U32),
            Kind::Struct(_) if Self::glam("Quat").as_ref() == Some(self) => Form::Vector(Scalar::F32, 4),
            Kind::Struct(info) => members(info.members),
            Kind::NdRange => Form::Members(["min", "max"].map(|name| (name.into(), self.inner())).into()),
            Kind::Option => members(&["is_some", "value"]),
            _ => Form::Members(self.args.iter().enumerate().map(|(index, ty)| (index.to_string(), ty)).collect()),
        }
    }
}
