//! Counting particles: those in each sensor, and what their materials need.

use super::*;

#[kernel(lazy)]
pub(super) fn gauge<P: Carrier>(stage: &mut Stage, particles: &List<P>) {
    for i in par(&particles) {
        let Parcel { position, velocity, matter, .. } = particles[i].parcel();
        for row in 0..stage.sensors.len() {
            if stage.sensors[row].contains(position, &stage.samples) {
                let gauge = &mut stage.gauges[row];
                gauge.count += 1;
                gauge.density += matter.density;
                gauge.flow += matter.density * velocity;
            }
        }
    }
}

#[kernel(lazy)]
pub(super) fn census<P: Carrier>(needs: &mut Global<Needs>, particles: &List<P>) {
    for i in par(&particles) {
        let matter = particles[i].parcel().matter;
        needs.wave_speed = needs.wave_speed.max(matter.wave_speed());
        needs.viscosity = needs.viscosity.max(matter.viscosity);
        needs.tension = needs.tension.max(matter.tension());
    }
}
