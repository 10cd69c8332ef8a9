//! What a type carries besides its structure. Unification ignores it, and only the choice among
//! methods of one name looks at it.

use super::ty::{Kind, Scalar, Ty};

/// How rustc saw a type, which the checker knows with its generic parameters already chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum View {
    /// As itself, with its own methods.
    Concrete,
    /// As a generic parameter or an associated type of one, with only the methods of traits.
    Generic,
    /// Either: it came from a trait's member, whose declaration may say `Self` or name the type.
    Unsure,
}

/// Which of a pair such as `Vec3` and `Vec3A` a type is. On other types it means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Twin {
    Plain,
    Aligned,
    /// The library, which has one function for both, does not say.
    Unsure,
}

impl Ty {
    /// The aligned twin of one of glam's types.
    pub fn aligned(self) -> Self {
        self.as_twin(Twin::Aligned)
    }

    /// This type, with all in it that has been spelt out marked as `twin`.
    pub(super) fn as_twin(&self, twin: Twin) -> Self {
        match self.kind {
            Kind::Scalar(_) | Kind::Number(_) | Kind::Var(_) => self.clone(),
            _ => Self { twin, ..self.map(|arg| arg.as_twin(twin)) },
        }
    }

    /// This type as `view`. Only a trait can show what is inside a generic type.
    pub(super) fn seen_as(&self, view: View) -> Self {
        let inner = if view == View::Concrete { view } else { View::Unsure };
        Self { view, ..self.map(|arg| arg.seen_as(inner)) }
    }

    /// Whether glam has this type both plain and aligned.
    pub(super) fn has_twin(&self) -> bool {
        match self.kind {
            Kind::Vector => matches!(
                (self.inner().kind, self.length()),
                (Kind::Scalar(Scalar::F32), 3) | (Kind::Scalar(Scalar::Bool), 3 | 4)
            ),
            Kind::Matrix => self.inner().has_twin(),
            Kind::Struct(info) => info.name == "glam::Affine3",
            _ => false,
        }
    }

    /// Whether it is, or holds, what may be an aligned type.
    pub(super) fn may_be_aligned(&self) -> bool {
        (self.twin != Twin::Plain && self.has_twin()) || self.args.iter().any(Self::may_be_aligned)
    }

    /// Whether it is, or holds, what may be generic.
    pub(super) fn may_be_generic(&self) -> bool {
        self.view != View::Concrete || self.args.iter().any(Self::may_be_generic)
    }
}
