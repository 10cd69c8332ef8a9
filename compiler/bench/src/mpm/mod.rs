//! One MLS-MPM step of 65,536 particles, on a 256² grid and on a 64³ one. Both use `solver.rs`.
#![allow(clippy::duplicate_mod, reason = "the solver is compiled once for each dimension")]

#[path = "."]
pub mod plane {
    use eddy_runtime::prelude::{Field2 as Grid, IVec2 as Cell, Mat2 as Matrix, Vec2 as Vector, func};

    const AXES: usize = 2;
    pub const SIDE: i32 = 256;

    #[func]
    fn truncate(position: Vector) -> Cell {
        position.as_ivec2()
    }

    #[func]
    fn position_of(cell: Cell) -> Vector {
        cell.as_vec2()
    }

    pub mod solver;
}

#[path = "."]
pub mod space {
    use eddy_runtime::prelude::{Field3 as Grid, IVec3 as Cell, Mat3 as Matrix, Vec3 as Vector, func};

    const AXES: usize = 3;
    pub const SIDE: i32 = 64;

    #[func]
    fn truncate(position: Vector) -> Cell {
        position.as_ivec3()
    }

    #[func]
    fn position_of(cell: Cell) -> Vector {
        cell.as_vec3()
    }

    pub mod solver;
}
