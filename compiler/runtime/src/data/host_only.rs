//! The members of a `#[derive(KernelArg)]` struct that only the host can use, which are those that are no `KernelArg`.
//!
//! The derive cannot tell them from the others, so it reaches every member through `(&PhantomData::<T>).view()`. Method
//! lookup finds [`IsSeen`] if `T` is a `KernelArg`, and otherwise [`IsHidden`], which gives an empty stand-in.

use std::marker::PhantomData;

use eddy_compiler::front::Ty;

use crate::data::arguments::Arguments;
use crate::data::snapshot::{Restorer, Saver};
use crate::{Error, KernelArg};

/// For a member that kernels can use.
pub trait IsSeen<T> {
    /// The view that gives the member itself.
    fn view(&self) -> Seen<T> {
        Seen(PhantomData)
    }
}

impl<T: KernelArg> IsSeen<T> for PhantomData<T> {}

/// For any other member.
pub trait IsHidden<T: ?Sized> {
    /// The view that gives a stand-in.
    fn view(&self) -> Hidden<T> {
        Hidden(PhantomData)
    }
}

impl<T: ?Sized> IsHidden<T> for &PhantomData<T> {}

/// The view of a member that kernels can use.
pub struct Seen<T>(PhantomData<T>);

#[allow(missing_docs, reason = "they mirror those of `Hidden`")]
impl<T: KernelArg> Seen<T> {
    pub fn member_ty(self) -> Ty {
        T::ty()
    }

    pub fn shared(self, member: &T) -> &T {
        member
    }

    pub fn exclusive(self, member: &mut T) -> &mut T {
        member
    }
}

/// The view of a member that only the host can use, and also its stand-in.
pub struct Hidden<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Hidden<T> {
    /// The member's type in a kernel.
    pub fn member_ty(self) -> Ty {
        Self::ty()
    }

    /// What is packed or saved for the member.
    pub fn shared(self, _: &T) -> &Self {
        &Self(PhantomData)
    }

    /// What is packed or restored for the member. The box has no bytes, so nothing leaks.
    pub fn exclusive(self, _: &mut T) -> &mut Self {
        Box::leak(Box::new(self))
    }

    fn problem() -> String {
        format!("is a `{}`, which a snapshot cannot hold; mark it `#[snapshot(skip)]` to leave it out", Self::ty())
    }
}

impl<T: ?Sized> KernelArg for Hidden<T> {
    fn ty() -> Ty {
        Ty::host_only(std::any::type_name::<T>())
    }

    fn pack<'a>(&'a self, _: &mut Arguments<'a>) {}

    fn snapshot_into(&self, saver: &mut Saver) -> Result<(), Error> {
        Err(saver.refuse(&Self::problem()))
    }

    fn restore_from<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        Err(restorer.refuse(&Self::problem()))
    }
}
