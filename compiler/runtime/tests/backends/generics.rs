//! One MPM source for two and three dimensions.

use std::ops::{Add, AddAssign, Div, Index, IndexMut, Mul, Sub};

use eddy_runtime::NdRange;

use super::*;

const SIDE: i32 = 8;
const DT: f32 = 1e-3;

#[func]
trait Space:
    Element
    + Default
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<f32, Output = Self>
    + Div<f32, Output = Self>
    + AddAssign
    + Index<usize, Output = f32>
{
    type Cell: Element + Add<Output = Self::Cell>;
    type Matrix: Element + AddAssign + Mul<Self, Output = Self>;
    type Grid: KernelArg + IndexMut<Self::Cell, Output = Node<Self>>;
    const AXES: usize;
    const UP: Self;
    const STILL: Self::Matrix;

    fn cells(min: i32, max: i32) -> NdRange<Self::Cell>;
    fn of(cell: Self::Cell) -> Self;
    fn corner(self) -> Self::Cell;
    fn outer(self, other: Self) -> Self::Matrix;

    fn weight(self) -> f32 {
        let mut weight = 1.0;
        for axis in 0..Self::AXES {
            let d = self[axis].abs();
            weight *= if d < 0.5 { 0.75 - d * d } else { 0.5 * (1.5 - d) * (1.5 - d) };
        }
        weight
    }
}

macro_rules! space {
    ($vector:ident, $cell:ident, $matrix:ident, $grid:ident, $axes:literal, $as_cell:ident, $as_vector:ident) => {
        #[func]
        impl Space for $vector {
            type Cell = $cell;
            type Matrix = $matrix;
            type Grid = $grid<Node<Self>>;
            const AXES: usize = $axes;
            const UP: Self = Self::Y;
            const STILL: $matrix = $matrix::ZERO;

            fn cells(min: i32, max: i32) -> NdRange<$cell> {
                ndrange($cell::splat(min), $cell::splat(max))
            }

            fn of(cell: $cell) -> Self {
                cell.$as_vector()
            }

            fn corner(self) -> $cell {
                (self - 0.5).$as_cell()
            }

            /// Not what the method of the same name on glam's types does.
            fn outer(self, other: Self) -> $matrix {
                let mut product = $matrix::ZERO;
                (product.x_axis, product.y_axis) = (self * other.x * 4.0, self * other.y * 4.0);
                product
            }
        }
    };
}

space!(Vec2, IVec2, Mat2, Field2, 2, as_ivec2, as_vec2);
space!(Vec3, IVec3, Mat3, Field3, 3, as_ivec3, as_vec3);

#[derive(Element, Clone, Copy, Debug)]
struct Particle<V: Space> {
    position: V,
    velocity: V,
    affine: V::Matrix,
}

#[derive(Element, Clone, Copy, Default)]
struct Node<V> {
    momentum: V,
    mass: f32,
}

#[derive(KernelArg)]
struct Mpm<V: Space> {
    particles: Field<Particle<V>>,
    grid: V::Grid,
}

#[func]
impl<V: Space> Mpm<V>
where
    NdRange<V::Cell>: Iterator<Item = V::Cell>,
{
    const FALL: f32 = 9.8 * DT;

    fn around(position: V, mut visit: impl FnMut(V::Cell, V, f32)) {
        for offset in V::cells(0, 3) {
            let cell = position.corner() + offset;
            let way = V::of(cell) - position;
            visit(cell, way, way.weight());
        }
    }

    fn step(&mut self) {
        let Self { particles, grid } = self;
        for cell in par(V::cells(0, SIDE)) {
            grid[cell] = Node::default();
        }
        for i in par(&particles) {
            let p = particles[i];
            Self::around(p.position, |cell, way, weight| {
                grid[cell].momentum += (p.velocity + p.affine * way) * weight;
                grid[cell].mass += weight;
            });
        }
        for i in par(&particles) {
            let (mut velocity, mut affine): (V, V::Matrix) = (V::default(), <V as Space>::STILL);
            Self::around(particles[i].position, |cell, way, weight| {
                let share = (grid[cell].momentum / grid[cell].mass.max(1e-9) - V::UP * Self::FALL) * weight;
                velocity += share;
                affine += share.outer(way);
            });
            particles[i] = Particle { position: particles[i].position + velocity * DT, velocity, affine };
        }
    }
}

#[kernel]
fn step_both(flat: &mut Mpm<Vec2>, solid: &mut Mpm<Vec3>) {
    flat.step();
    solid.step();
}

#[test]
fn one_source_serves_two_and_three_dimensions() {
    let run = |device: &Device| {
        let start = |i: i32| (vec3(0.37, 0.61, 0.83) * i as f32).fract() * 3.0 + 2.0;
        let flat =
            (0..30).map(|i| Particle { position: start(i).xy(), velocity: start(i).zx() - 3.0, affine: Mat2::ZERO });
        let solid =
            (0..30).map(|i| Particle { position: start(i), velocity: start(i).zxy() - 3.0, affine: Mat3::ZERO });
        let mut flat =
            Mpm { particles: field(device, &Vec::from_iter(flat)), grid: Field2::zeros(device, [SIDE; 2]).unwrap() };
        let mut solid =
            Mpm { particles: field(device, &Vec::from_iter(solid)), grid: Field3::zeros(device, [SIDE; 3]).unwrap() };
        (0..5).for_each(|_| step_both(&mut flat, &mut solid));
        (0..30)
            .flat_map(|i| {
                [flat.particles[i].velocity.extend(flat.particles[i].affine.y_axis.x), solid.particles[i].velocity]
            })
            .collect()
    };
    let velocities = as_native_by(run, |found: &Vec3, expected| found.abs_diff_eq(*expected, 1e-4));
    assert!(velocities.iter().all(|velocity| velocity.is_finite() && velocity.length() > 0.01));
}

#[test]
fn const_generics_size_structs() {
    #[derive(Element, Clone, Copy)]
    struct Ring<T, const N: usize> {
        items: [T; N],
        next: usize,
    }
    #[func]
    impl<T: Copy, const N: usize> Ring<T, N> {
        fn filled(value: T) -> Self {
            Self { items: [value; N], next: 0 }
        }

        fn push(&mut self, value: T) {
            self.items[self.next] = value;
            self.next = (self.next + 1) % N;
        }
    }
    everywhere(|device| {
        let found = mapped!(device, [1, 5], |count, i32| -> [i32; 3] {
            let mut ring = Ring::<i32, 3>::filled(-1);
            for k in 0..count {
                ring.push(k);
            }
            ring.items
        });
        assert_eq!(found, [[0, -1, -1], [3, 4, 2]]);
    });
}

#[test]
fn a_qualified_path_means_the_member_of_its_trait() {
    #[derive(Element, Clone, Copy)]
    struct Tile(i32);
    trait Measured {
        fn measure(&self) -> i32;
    }
    #[func]
    impl Tile {
        fn measure(&self) -> i32 {
            self.0
        }
    }
    #[func]
    impl Measured for Tile {
        fn measure(&self) -> i32 {
            10 * self.0
        }
    }
    everywhere(|device| {
        let found = mapped!(device, [Tile(3)], |tile, Tile| -> [i32; 2] {
            [Tile::measure(&tile), <Tile as Measured>::measure(&tile)]
        });
        assert_eq!(found, [[3, 30]]);
    });
}

mod shapes {
    use eddy_runtime::prelude::*;

    #[derive(Clone, Copy, Debug, Default, Element, PartialEq)]
    pub struct Span<T> {
        pub ends: [T; 2],
        pub turn: Mat2,
    }

    #[func]
    impl<T: Copy> Span<T> {
        pub fn at(point: T) -> Self {
            Span { ends: [point; 2], turn: Mat2::ZERO }
        }
    }

    #[derive(Element, Clone, Copy, Debug, PartialEq)]
    pub struct Counted<T>(pub T, pub i32);

    #[func]
    impl<T: Default> Default for Counted<T> {
        fn default() -> Self {
            Counted(T::default(), 1)
        }
    }
}

use shapes::{Counted, Span};

#[test]
fn a_generic_structs_arguments_are_inferred() {
    everywhere(|device| {
        let found = mapped!(device, [2], |n, u8| -> (u8, f32, bool) {
            let Span { ends: [low, high], turn } = shapes::Span { ends: [n, 255], ..Span::at(0) };
            let Counted(half, _) = Counted(0.5, 2);
            (low ^ high, half + turn.x_axis.x, Span::at(n) == Span::at(2))
        });
        assert_eq!(found, [(253, 0.5, true)]);
    });
}

#[test]
fn a_generic_struct_has_its_default() {
    let found = as_native(|device| {
        mapped!(device, [5], |n, i32| -> (Span<Counted<Quat>>, Counted<i32>, Counted<i32>) {
            let mut taken = Counted(n, n);
            _ = std::mem::take(&mut taken);
            (Span::default(), Counted::<i32>::default(), taken)
        })
    });
    assert_eq!(found[0].0, Span { ends: [Counted(Quat::IDENTITY, 1); 2], turn: Mat2::IDENTITY });
}

#[test]
fn a_const_parameter_has_its_declared_type() {
    #[func]
    fn mask<const BITS: u8, const SHIFT: i8, const INVERTED: bool>() -> i32 {
        if INVERTED { !BITS as i32 } else { BITS.pow(2) as i32 + SHIFT as i32 }
    }
    everywhere(|device| {
        let found = mapped!(device, [0], |n, i32| -> [i32; 2] { [mask::<3, 0, true>(), n + mask::<3, -2, false>()] });
        assert_eq!(found, [[252, 7]]);
    });
}
