//! What host code writes to a drawn field is in the next frame, with no launch.

use super::stage::*;
use super::*;

#[test]
fn indexing_and_pushing_show_in_the_next_frame() {
    for backend in [Backend::Native, Backend::Cpu, Backend::Gpu] {
        let mut stage = Stage::new(backend, default());
        stage.camera(Shape::Disc, None);
        let mut field = Field::with_layout(stage.compute(), 1, &Layout::new().struct_of_arrays()).unwrap();
        let mut list = List::with_capacity(stage.compute(), 2).unwrap();
        let red = Particles::of(stage.compute(), &field, |p: &Vec2| p).color(LinearRgba::RED);
        let green = Particles::of(stage.compute(), &list, |p: &Vec2| p).color(LinearRgba::GREEN);
        for discs in [red, green].map(|particles| particles.radius(3.0).discs().unwrap()) {
            stage.spawn(discs);
        }
        stage.first_picture(0, 0);

        for x in [-20, 20] {
            field[0] = vec2(x as f32, 10.0);
            list.push(vec2(x as f32, -10.0));
            stage.expect(&[(0, 0, BLACK), (x, 10, RED), (-x, 10, BLACK), (x, -10, GREEN)]);
        }
        list.clear();
        stage.expect(&[(20, 10, RED), (20, -10, BLACK), (-20, -10, BLACK)]);
    }
}
