//! The offers of operators that are called by name, as in `a.mul(b)`. Rust finds those only where the trait of
//! `std::ops` is in scope.

use std::marker::PhantomData;
use std::ops;

use super::Lent;

/// The offer of the operator whose trait `T` stands for, for the types in the class `C`.
pub struct OfOperator<T, C>(PhantomData<(T, C)>);

macro_rules! operators {
    ($($name:ident $($assigning:ident)?;)*) => {$(
        pub struct $name;

        impl<C> OfOperator<$name, C> {
            pub fn witness<S, N>(self, _: S, _: N) -> impl ops::$name {
                0_f32
            }
        }

        $(
            pub struct $assigning;

            impl<C> OfOperator<$assigning, C> {
                pub fn witness<S, N>(self, _: S, nobody: N) -> N {
                    nobody
                }

                pub fn mutable_witness<S, N>(&self, _: S, _: N) -> Lent<impl ops::$assigning + use<C, S, N>> {
                    Lent(0_f32)
                }
            }
        )?
    )*};
}

operators! {
    Add AddAssign;
    Sub SubAssign;
    Mul MulAssign;
    Div DivAssign;
    Neg;
}
