//! The room that sand and the other solids take.

use super::*;

/// The room under the surface over the amount. Each column counts as twice as high as its centre of mass.
fn looseness(tank: &Tank) -> f32 {
    let mut columns = std::collections::BTreeMap::<i32, Vec<f32>>::new();
    let (width, half) = (0.2, 0.5 * tank.state().size().x);
    for position in tank.positions() {
        let column = ((position.x + half).min(2.0 * half - 0.01) / width) as i32;
        columns.entry(column).or_default().push(position.y - tank.floor());
    }
    let area: f32 = columns.into_values().map(|heights| 2.0 * mean(heights.into_iter()) * width).sum();
    area * tank.width() / tank.state().amount()
}

#[test]
fn a_tap_that_buries_itself_makes_room_for_what_it_adds() {
    in_both_at_length(soak(vec3(2.4, 2.0, 0.2), vec3(6.0, 4.0, 0.2)), 0.1, |tank| {
        // The others push out in lumps, with gaps between them.
        let all = [(FluidMaterial::SAND, 0.08), (FluidMaterial::SNOW, 0.3), (FluidMaterial::JELLY, 0.3)];
        for (material, share) in all.into_iter().take(if tank.name == "cpu in 2D" { 3 } else { soak(1, 3) }) {
            tank.get_mut::<FluidState>(tank.fluid).clear();
            let tap = FluidEmitter::new(Cuboid::new(0.3, 0.1, 0.2), material, 0.9 * tank.width());
            let tap = tank.spawn((tank.floor() + 0.2) * Vec3::Y, tap);
            tank.run(soak(0.8, 4.0));
            tank.app.world_mut().despawn(tap);
            tank.run(0.7);
            tank.expect_near(&format!("the room of {:?}", material.kind), looseness(tank), 1.0, share);
        }
    });
}

#[test]
fn sand_that_has_tumbled_is_as_dense_as_it_was_filled() {
    in_both_at_length(vec3(1.6, 2.4, 0.2), 0.1, |tank| {
        tank.spawn([0.0, 0.5, 0.0], FluidFill::new(Cuboid::new(0.8, 1.2, 1.0), FluidMaterial::SAND));
        tank.run(1.6);
        tank.expect_near("its room", looseness(tank), 1.0, 0.08);
    });
}
