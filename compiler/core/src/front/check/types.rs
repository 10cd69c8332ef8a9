//! From written types to [`Ty`], and the bounds that the library puts on them.

use eddy_syntax::Type;

use super::*;
use crate::front::Link;

impl Checker<'_, '_> {
    /// A type written in the function being checked.
    pub(super) fn ty(&mut self, ty: &Type, span: Span) -> Result<Ty> {
        written(&mut self.table, self.definition, &self.generics, ty).map_err(|message| self.error(span, message))
    }
}

/// Whether a function's generic arguments may meet their bounds.
pub(super) fn may_meet_bounds(table: &Table, definition: &Definition, generics: &[Ty]) -> bool {
    let mut bounded = definition.ast.generics.iter().zip(generics);
    bounded.all(|(generic, ty)| generic.bounds.iter().all(|bound| table.may_meet(ty, bound)))
}

impl Table {
    /// Whether a type may meet one of the library's bounds. All but `Scalar` and `Plain` hold for
    /// a vector when they hold for its components.
    fn may_meet(&self, ty: &Ty, bound: &str) -> bool {
        let ty = self.resolve(ty);
        let scalar = if ty.kind == Kind::Vector { ty.inner() } else { &ty };
        let class = self.class(scalar);
        let is_unsigned = class == Class::Integer && matches!(scalar.kind, Kind::Scalar(it) if !it.ir().is_signed());
        self.is_unknown(scalar)
            || match bound {
                "Plain" => ty.is_plain(),
                "Scalar" => matches!(ty.kind, Kind::Scalar(_) | Kind::Var(_)),
                "Fixed" => class == Class::Integer && scalar.kind != Kind::Scalar(Scalar::Usize),
                "Number" => class != Class::Any,
                "Float" => class == Class::Float,
                "Integer" => class == Class::Integer,
                "Signed" => class != Class::Any && !is_unsigned,
                "Unsigned" => is_unsigned,
                _ => unreachable!("the library has no bound `{bound}`"),
            }
    }
}

/// A type written in `definition`, whose generic parameters are `generics`.
pub(super) fn written(
    table: &mut Table,
    definition: &Definition,
    generics: &[Ty],
    ty: &Type,
) -> std::result::Result<Ty, String> {
    let mut inner = |ty: &Type| written(table, definition, generics, ty);
    Ok(match ty {
        Type::Infer => table.fresh(Class::Any),
        Type::Generic(index) => generics[*index].clone(),
        Type::Owner => inner(definition.ast.owner.as_ref().ok_or("`Self` means nothing here")?)?,
        Type::Number(value) => Ty::number(*value as usize),
        Type::Ref { target, .. } => Ty::reference(inner(target)?),
        Type::Tuple(members) => Ty::tuple(members.iter().map(inner).collect::<std::result::Result<_, _>>()?),
        Type::Array(element, length) => Ty::new(Kind::Array, [inner(element)?, inner(length)?]),
        Type::Link(link) => match &definition.links[link.index()] {
            Link::Type(ty) => ty.clone(),
            Link::Constant(_, words) if let [length] = **words => Ty::number(length as usize),
            _ => return Err("expected a type or a length".into()),
        },
        Type::Named(name, args) => {
            let args: Vec<Ty> = args.iter().map(inner).collect::<std::result::Result<_, _>>()?;
            named(name, &args).ok_or_else(|| {
                format!("in a kernel `{name}` cannot have `_` or a generic parameter in it; name a concrete type")
            })?
        }
    })
}

fn named(name: &str, args: &[Ty]) -> Option<Ty> {
    let vector = |scalar: Ty, length: &Ty| Ty::new(Kind::Vector, [scalar, length.clone()]);
    Some(match (name, args) {
        (_, []) => Scalar::named(name).map(Ty::from).or_else(|| Ty::glam(name))?,
        ("Field", [element]) => Ty::field(element.clone(), 1),
        ("Field2", [element]) => Ty::field(element.clone(), 2),
        ("Field3", [element]) => Ty::field(element.clone(), 3),
        ("Global", [value]) => Ty::global(value.clone()),
        ("NdRange", [corner]) => Ty::new(Kind::NdRange, [corner.clone()]),
        // The library's names for all of glam's vectors and matrices.
        ("GlamVec", [scalar, length]) => vector(scalar.clone(), length),
        ("GlamMat", [size]) => Ty::new(Kind::Matrix, [vector(Scalar::F32.into(), size), size.clone()]),
        _ => return None,
    })
}
