//! The examples that show fluids, for longer than the others run.

use super::*;
use crate::example::{NO_ADAPTER, Run, run, watch};

/// The resident KiB of the program that `timeout` runs, without the pages of files, which the system takes and gives.
fn memory_under(timeout: u32) -> Option<f32> {
    let child = std::fs::read_to_string(format!("/proc/{timeout}/task/{timeout}/children")).ok()?;
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.trim().parse::<u32>().ok()?)).ok()?;
    status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse().ok())
}

/// The amount and the depth of the water that a run has saved.
fn saved_water(run: &Run) -> Vec2 {
    let mut tank = Tank::new(Backend::Cpu, Fluid::new_2d(Vec2::ONE, 0.5), |_| {});
    let snapshot = Snapshot::load(run.folder.join("save/water.snapshot")).unwrap();
    tank.get_mut::<FluidState>(tank.fluid).restore(&snapshot).unwrap();
    vec2(tank.state().particles().iter().map(|it| it.mass / 1000.0).sum(), tank.depth())
}

/// Runs the basin, and checks that it needs no more memory in the end than when it was first full.
fn basin_in_flat_memory(name: &str, ticks: u32) -> Run {
    let (mut memory, args) = (Vec::new(), format!("--frames {ticks} --cell 0.12 --save save"));
    let run = watch("basin", name, false, &[NO_ADAPTER], &args, |process, log| {
        memory.extend(memory_under(process).filter(|_| log.contains("the door opens")));
    });
    run.ended("cpu", ticks);
    let openings = run.err.matches("the door opens").count() as u32;
    assert!(openings > ticks / 2000 && !run.err.contains("WARN bevy_eddy"), "{}", run.err);
    if cfg!(target_os = "linux") {
        let [early, late] = [2, 9].map(|tenth| memory[tenth * memory.len() / 10]);
        assert!(late < early + 4096.0, "it grew from {early} to {late} KiB");
    }
    run
}

#[test]
fn the_basin_runs_in_flat_memory_and_goes_on_from_a_save() {
    if soak(false, true) {
        basin_in_flat_memory("soak", 10_000);
    }
    // The water is then half way out. Near the levels at which the door turns, a GPU's late sensor would tell.
    let long = basin_in_flat_memory("long", 600);

    let before = saved_water(&long);
    let mut on_cpu = None;
    for (backend, api) in
        [("cpu", None), ("gpu", None), ("gpu", Some(("WGPU_BACKEND", "gl")))].into_iter().take(soak(2, 3))
    {
        let env = Vec::from_iter(api.into_iter().chain([("EDDY_BACKEND", backend)]));
        let args = "--frames 2 --headless --width 128 --load ../basin_long/save --save save";
        let short = run("basin", "loaded", false, &env, args);
        short.ended(backend, 2);
        assert!(api.is_none() || short.err.contains("on gl"), "{}", short.err);
        let after = saved_water(&short);
        assert!(
            before.x > 2.5 && before != after && before.abs_diff_eq(after, 0.15),
            "{before} and {after} with {env:?}"
        );
        let on_cpu = *on_cpu.get_or_insert(after);
        assert!(after.distance(on_cpu) < 0.1 * before.distance(on_cpu), "{before}, {on_cpu} and {after} with {env:?}");
        let level = |run: &Run| {
            let (snapshot, mut place) = (Snapshot::load(run.folder.join("save/level.snapshot")).unwrap(), 0.0_f32);
            snapshot.restore_member("gap", &mut place).map(|()| place).unwrap()
        };
        assert!((level(&long) - level(&short)).abs() < 0.05, "the door has jumped on {backend}");
    }
    run("basin", "bad", false, &[NO_ADAPTER], "--frames 2 --load nowhere").fails_with("nowhere/water.snapshot");
    run("basin", "bad", false, &[NO_ADAPTER], "--frames 2 --cell -1").fails_with("its cell must be from");
}

#[test]
fn the_benchmark_simulates_what_it_says() {
    let run = run("fluid_speed", "short", false, &[], "--particles 2000 --seconds 1");
    let particles =
        run.out.split(r#""particles": "#).nth(1).and_then(|rest| rest.split(',').next()?.parse::<f32>().ok());
    assert!(
        run.succeeded && particles.is_some_and(|count| (2000.0..2150.0).contains(&count)),
        "{}{}",
        run.out,
        run.err
    );
}

#[test]
fn the_readme_has_water_in_fifteen_lines() {
    let (_, program) = include_str!("../../../examples/water.rs").split_once('\n').unwrap();
    assert!(program.lines().count() <= 15 && include_str!("../../../README.md").contains(program));
}
