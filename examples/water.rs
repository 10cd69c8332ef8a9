//! The least that it takes to have water.
use bevy::prelude::*;
use bevy_eddy_fluid::prelude::*;

fn main() {
    let plugins = (DefaultPlugins.fit_to_machine(), EddyPlugin::default(), FluidPlugin::default());
    App::new().add_plugins(plugins).add_systems(Startup, setup).run();
}

fn setup(mut commands: Commands) {
    commands.spawn((Camera2d, Transform::from_scale(Vec3::splat(1.0 / 160.0)))); // 160 pixels to a metre
    commands.spawn(Fluid::new_2d(vec2(8.0, 4.5), 0.06));
    commands.spawn(FluidFill::new(Circle::new(1.8), FluidMaterial::WATER));
}
