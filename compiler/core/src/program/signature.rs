//! The types of a kernel's parameters and result, as far as a caller needs them to lay out a launch.
//!
//! Generic parameters, traits and references are gone. A `&mut Field<Vec2>` is a [`Structure::Field`] of rank 1, whose
//! element is a [`Structure::Vector`] of two `f32`s.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::ir::Type;
use crate::{Buffer, Packing};

/// What a kernel takes and returns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signature {
    /// The names and types of the parameters that the body uses, and then one parameter for each `host!`.
    pub params: Vec<(String, DataType)>,
    /// The result, which holds no field.
    pub result: DataType,
}

/// A type in a [`Signature`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DataType {
    /// The name as error messages show it, such as `Field2<Particle>`.
    pub name: String,
    /// What the type is made of.
    pub structure: Structure,
}

/// What a [`DataType`] is made of. Its words and its buffers are those of its parts, in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Structure {
    /// A number or a `bool`.
    Scalar(Type),
    /// An integer of this type that has only this many bits.
    BitField(Type, u32),
    /// The names of an enum's variants. A value is the position of its variant, as a `u32`.
    Enum(Vec<String>),
    /// A vector or a quaternion, and its length.
    Vector(Type, usize),
    /// A square matrix of `f32`s that is stored by columns, and the length of its side.
    Matrix(usize),
    /// An array's element and length.
    Array(Box<DataType>, usize),
    /// The members of a struct, a tuple or an `Option`. A member that has no name is named by its position.
    Members(Vec<(String, DataType)>),
    /// A field's element and rank. A `Global` has the rank 0.
    Field(Box<DataType>, usize),
}

impl Signature {
    /// For each buffer that is an argument, its path, such as `fluid.grid`, and the type of its elements. The tree of a
    /// sparse field has no type.
    pub(crate) fn fields(&self, buffers: &[Buffer]) -> Vec<(String, Option<&DataType>)> {
        let mut fields = Vec::new();
        for (path, element) in self.params.iter().flat_map(|(name, ty)| ty.fields(name.clone())) {
            let tree = buffers[fields.len()].layout.tree.map(|_| (format!("{path}.tree"), None));
            fields.extend([(path, Some(element))].into_iter().chain(tree));
        }
        fields
    }

    /// How each buffer that is an argument is packed.
    pub(crate) fn packings(&self, buffers: &[Buffer]) -> Vec<Option<Packing>> {
        self.fields(buffers).into_iter().map(|(_, element)| Packing::of(element?)).collect()
    }

    /// The words and the type of the parameter or member at a path such as `material.stiffness`, if it holds no field.
    pub(crate) fn plain_argument(&self, path: &str, buffers: &[Buffer]) -> Option<(Range<usize>, &DataType)> {
        let (mut members, mut buffers, mut first, mut found) = (&*self.params, buffers.iter(), 0, None);
        for name in path.split('.') {
            let (before, [(_, ty), ..]) = members.split_at(members.iter().position(|(it, _)| it == name)?) else {
                return None;
            };
            first += before.iter().map(|(_, ty)| ty.words(&mut buffers)).sum::<usize>();
            members = if let Structure::Members(inner) = &ty.structure { inner } else { &[] };
            found = Some(ty);
        }
        found.filter(|ty| ty.fields(String::new()).is_empty()).map(|ty| (first..first + ty.words(&mut buffers), ty))
    }
}

impl DataType {
    /// The number of words that a value takes among a kernel's arguments. This consumes the buffers of its fields.
    fn words(&self, buffers: &mut std::slice::Iter<Buffer>) -> usize {
        match &self.structure {
            Structure::Scalar(ty) | Structure::BitField(ty, _) => ty.size() as usize,
            Structure::Enum(_) => 1,
            Structure::Vector(ty, length) => ty.size() as usize * length,
            Structure::Matrix(side) => side * side,
            Structure::Array(element, length) => (0..*length).map(|_| element.words(buffers)).sum(),
            Structure::Members(members) => members.iter().map(|(_, ty)| ty.words(buffers)).sum(),
            Structure::Field(_, rank) => {
                let layout = buffers.next().expect("each field has a buffer").layout;
                layout.tree.inspect(|_| _ = buffers.next());
                layout.argument_words(*rank)
            }
        }
    }

    /// The path and the element of each field in a value that is called `path`.
    fn fields(&self, path: String) -> Vec<(String, &Self)> {
        match &self.structure {
            Structure::Field(element, _) => vec![(path, element)],
            Structure::Members(members) => {
                members.iter().flat_map(|(name, ty)| ty.fields(format!("{path}.{name}"))).collect()
            }
            Structure::Array(element, length) if !element.fields(String::new()).is_empty() => {
                (0..*length).flat_map(|index| element.fields(format!("{path}.{index}"))).collect()
            }
            _ => Vec::new(),
        }
    }
}
