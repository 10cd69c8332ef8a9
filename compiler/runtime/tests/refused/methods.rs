//! Calls that Rust resolves to something else than a kernel would.

mod number {
    use eddy_runtime::{Field, kernel};

    trait Between {
        fn lerp(self, a: f32, b: f32) -> f32;
    }

    impl Between for f32 {
        fn lerp(self, a: f32, b: f32) -> f32 {
            a + (b - a) * self
        }
    }

    #[kernel]
    fn between(cells: &mut Field<f32>) {
        cells[0] = cells[1].lerp(10.0, 20.0);
    }

    #[kernel]
    fn by_path<const N: usize>(cells: &mut Field<[f32; N]>) {
        cells[0][0] = f32::lerp(cells[1][0], 10.0, 20.0);
    }
}

mod earlier {
    use eddy_runtime::prelude::*;

    trait Sizes {
        fn len(self) -> usize;
    }

    impl Sizes for [i32; 2] {
        fn len(self) -> usize {
            0
        }
    }

    #[kernel]
    fn length(cells: &mut Field<[i32; 2]>) {
        cells[0][0] = cells[1].len() as i32;
    }
}

mod open {
    use eddy_runtime::prelude::*;

    trait Odd {
        fn signum(self) -> Self;
    }

    impl Odd for i8 {
        fn signum(self) -> Self {
            5
        }
    }

    #[kernel]
    fn sign(cells: &mut Field<i8>) {
        let number = -3;
        cells[0] = number.signum();
        cells[1] = number;
    }
}

mod two_traits {
    use eddy_runtime::prelude::*;

    macro_rules! give {
        ($name:ident) => {
            pub trait $name {
                fn size(self) -> i32;
            }

            #[func]
            impl $name for IVec2 {
                fn size(self) -> i32 {
                    self.x
                }
            }
        };
    }

    give!(Near);

    mod elsewhere {
        use eddy_runtime::prelude::*;

        give!(Far);
    }

    #[kernel]
    fn measure(cells: &Field<IVec2>) -> i32 {
        cells[0].size()
    }
}

mod out_of_scope {
    use eddy_runtime::prelude::*;

    mod marked {
        pub trait Grow {
            fn bump(&mut self);
        }

        #[eddy_runtime::func]
        impl Grow for i32 {
            fn bump(&mut self) {
                *self += 1;
            }
        }
    }

    trait Shrink {
        fn bump(&mut self);
    }

    impl Shrink for i32 {
        fn bump(&mut self) {
            *self -= 1;
        }
    }

    #[kernel]
    fn change(cells: &mut Field<i32>) {
        cells[0].bump();
    }
}

mod shadows {
    use eddy_runtime::{Field, kernel};

    macro_rules! assert {
        ($condition:expr) => {
            _ = $condition
        };
    }

    #[kernel]
    fn unchecked(cells: &mut Field<i32>) {
        assert!(cells[0] > 0);
    }
}

mod serial {
    use eddy_runtime::{Field, kernel};

    fn par(range: std::ops::Range<i32>) -> std::ops::Range<i32> {
        0..range.end / 2
    }

    #[kernel]
    fn half(cells: &mut Field<i32>) {
        for i in par(0..4) {
            cells[i] = 1;
        }
    }
}

fn main() {}
