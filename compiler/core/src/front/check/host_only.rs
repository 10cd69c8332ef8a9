//! Keeps kernels from the members of an argument that only the host can use, such as a `String`.

use super::*;
use crate::front::{LangItem, Traits};

impl Ty {
    /// Stands for a member of a struct that only the host can use. It has no leaves. `name` is its type's full name.
    pub fn host_only(name: &'static str) -> Self {
        let traits = Traits { lang_item: Some(LangItem::HostOnly), ..Traits::built_in(None, &[]) };
        Self::structure(name, &[], Vec::new(), traits)
    }
}

impl Checker<'_, '_> {
    /// Refuses an expression whose type `ty` is that of a member which only the host can use, or a reference to one.
    pub(super) fn refuse_host_only(&self, id: ExprId, ty: &Ty) -> Result {
        let ty = self.table.resolve(ty);
        if !ty.autoderef().is(LangItem::HostOnly) {
            return Ok(());
        }
        let message = format!(
            "this member is a `{}`, which only the host can use; take what the kernel needs from it in `host!(..)`, or \
             if the type is your own, derive `Element` or `KernelArg`",
            ty.autoderef()
        );
        Err(self.error(self.ast[id].span, message))
    }
}
