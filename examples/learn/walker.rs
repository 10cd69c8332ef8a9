//! A soft body on four muscles, simulated by the material point method (MPM), and the gradient descent that trains it.

use super::*;

pub const STEPS: i32 = 1024;
const DT: f32 = 1e-3;
/// The cells of the grid along each side of the unit square, and the height of the floor among them.
pub const CELLS: f32 = 128.0;
pub const FLOOR: i32 = 3;

#[derive(Element, Clone, Copy, Default)]
pub struct Point {
    pub position: Vec2,
    velocity: Vec2,
    /// How the velocity changes around the point, and how the material there is deformed.
    affine: Mat2,
    strain: Mat2,
    /// The number of its muscle, or 4 for the trunk, and how hard that pulls.
    muscle: usize,
    pub effort: f32,
}

/// Each muscle follows four sine waves and a constant. Their weights are what is learnt.
pub type Brain = [[f32; 5]; 4];

/// The body at rest: a trunk of 108 × 36 points, on two legs of two muscles each.
pub fn body() -> Vec<Point> {
    let places = (0..108).flat_map(|x| (0..72).map(move |y| ivec2(x, y)));
    let point = |at: IVec2| {
        let muscle = if at.y < 36 { [0, 1, 9, 9, 2, 3][at.x as usize / 18] } else { 4 };
        let position = vec2(0.1, 0.03) + (at.as_vec2() + 0.5) / 360.0;
        (muscle <= 4).then(|| Point { position, muscle, affine: Mat2::ZERO, ..Point::default() })
    };
    places.filter_map(point).collect()
}

/// Visits the nine nodes around a position, each with its offset from there and its weight.
#[func]
fn for_each_node(position: Vec2, mut visit: impl FnMut(IVec2, Vec2, f32)) {
    let corner = (position * CELLS - 0.5).as_ivec2();
    let at = position * CELLS - corner.as_vec2();
    let weights = [0.5 * (1.5 - at) * (1.5 - at), 0.75 - (at - 1.0) * (at - 1.0), 0.5 * (at - 0.5) * (at - 0.5)];
    for node in ndrange(IVec2::ZERO, IVec2::splat(3)) {
        visit(corner + node, (node.as_vec2() - at) / CELLS, weights[node.x as usize].x * weights[node.y as usize].y);
    }
}

/// One time step. A node of `grid` has a momentum or a velocity, and a mass.
#[kernel]
pub fn advance(points: &mut Field<Point>, grid: &mut Field2<(Vec2, f32)>, brain: &Global<Brain>, step: i32) {
    let wave = |n: f32| (20.0 * DT * step as f32 + n * std::f32::consts::FRAC_PI_2).sin();
    let effort =
        |w: [f32; 5]| (w[0] * wave(0.0) + w[1] * wave(1.0) + w[2] * wave(2.0) + w[3] * wave(3.0) + w[4]).tanh();
    let efforts = [effort(brain[0]), effort(brain[1]), effort(brain[2]), effort(brain[3]), 0.0];
    grid.deactivate_all();
    for i in par(&points) {
        let p = &mut points[i];
        (p.strain, p.effort) = (p.strain + DT * p.affine * p.strain, efforts[p.muscle]);
        let (f, volume) = (p.strain, p.strain.determinant());
        let elastic = 20.0 * (f - f.polar().0) * f.transpose() + Mat2::IDENTITY * (10.0 * (volume - 1.0) * volume);
        let stress = elastic + 4.0 * p.effort * f.y_axis.outer(f.y_axis);
        let (velocity, affine) = (p.velocity, p.affine - 4.0 * DT * CELLS * CELLS * stress);
        for_each_node(p.position, |node, offset, weight| {
            grid[node].0 += weight * (velocity + affine * offset);
            grid[node].1 += weight;
        });
    }
    for at in par(&grid) {
        let velocity = grid[at].0 / (grid[at].1 + 1e-10) - vec2(0.0, 3.8 * DT);
        let hits = at.cmplt(IVec2::splat(FLOOR)) & velocity.cmplt(Vec2::ZERO)
            | at.cmpgt(grid.shape() - FLOOR) & velocity.cmpgt(Vec2::ZERO);
        grid[at].0 = if hits.any() { Vec2::ZERO } else { velocity };
    }
    for i in par(&points) {
        let (mut velocity, mut affine) = (Vec2::ZERO, Mat2::ZERO);
        for_each_node(points[i].position, |node, offset, weight| {
            velocity += weight * grid[node].0;
            affine += 4.0 * CELLS * CELLS * weight * grid[node].0.outer(offset);
        });
        (points[i].velocity, points[i].affine) = (velocity, affine);
        points[i].position += DT * velocity;
    }
}

/// The loss is lower the further the trunk has come.
#[kernel]
pub fn judge(points: &Field<Point>, loss: &mut Global<f32>) {
    **loss = 0.0;
    for i in par(&points) {
        **loss -= if points[i].muscle == 4 { points[i].position.x / (108.0 * 36.0) } else { 0.0 };
    }
}

#[kernel]
pub fn descend(brain: &mut Global<Brain>, gradient: &Global<Brain>) {
    for at in ndrange(IVec2::ZERO, ivec2(4, 5)) {
        brain[at.x as usize][at.y as usize] -= 0.3 * gradient[at.x as usize][at.y as usize];
    }
}
