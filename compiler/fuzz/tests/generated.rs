//! A short run of the generator. `eddy_fuzz --count N` makes a long one.

use std::ops::Range;
use std::process::Command;

use eddy_compiler::ir::{Block, Function, Memory, Op};
use eddy_fuzz::{Fuzzer, USUAL_SIZE};
use eddy_runtime::{Backend, Device};

fn show(seed: u64) -> String {
    eddy_fuzz::show(seed, USUAL_SIZE, Backend::Cpu)
}

fn agrees(fuzzer: &Fuzzer, seeds: Range<u64>) {
    for seed in seeds {
        fuzzer.test(seed).unwrap_or_else(|failure| panic!("{failure}"));
    }
}

#[test]
fn the_cpu_agrees_with_the_oracle() {
    agrees(&Fuzzer::cpu().unwrap(), 0..105);
    agrees(&Fuzzer::cpu().unwrap().with_size(12), 200..214);
}

#[test]
fn the_gpu_agrees_with_the_oracle() {
    agrees(&Fuzzer::gpu().unwrap(), 1000..1024);
}

#[test]
fn derivatives_agree_with_finite_differences() {
    for (fuzzer, seeds) in [(Fuzzer::cpu(), 0..5), (Fuzzer::gpu(), 9..12), (Fuzzer::native(), 13..50)] {
        let fuzzer = fuzzer.unwrap();
        seeds.for_each(|seed| fuzzer.test_derivatives(seed).unwrap_or_else(|failure| panic!("{failure}")));
    }
}

#[test]
fn exported_c_agrees_with_the_oracle() {
    let fuzzer = Fuzzer::on(eddy_foreign::all_toolchains());
    agrees(&fuzzer, 2000..2036);
    // gcc can tell that a negative number is shifted here.
    agrees(&fuzzer, 194..195);
}

#[test]
fn code_for_arm64_agrees_with_the_oracle() {
    agrees(&Fuzzer::on(vec![eddy_foreign::arm64().unwrap()]), 3000..3020);
}

/// Takes an atomic on a field for dead code when nothing uses its old value.
fn drop_unused_atomics(mut function: Function) -> Function {
    fn sweep(block: &mut Block) {
        block.insts.retain(|inst| !(matches!(inst.op, Op::Atomic(_, Memory::Buffer(_))) && inst.results.is_empty()));
        block.insts.iter_mut().flat_map(|inst| &mut inst.blocks).for_each(sweep);
    }
    sweep(&mut function.body);
    function
}

#[test]
fn a_broken_pass_is_caught_and_shrunk() {
    for fuzzer in [Fuzzer::cpu(), Fuzzer::gpu()] {
        let fuzzer = fuzzer.unwrap().with_pass(drop_unused_atomics);
        let failure = (0..20).find_map(|seed| fuzzer.test(seed).err()).expect("the broken pass went unnoticed");
        assert!(failure.details.contains(", not "), "a wrong value was expected: {failure}");
        // The attribute, the signature, `tally`, a `par` loop around one atomic, the result and the end.
        let lines = failure.source.lines().count();
        assert!(lines <= 9 && failure.source.contains("par("), "{failure}");
        assert!(failure.source.len() < show(failure.seed).len() * 3 / 4, "{failure}");
    }
}

/// A backend that runs on after a failed assertion.
fn drop_checks(mut function: Function) -> Function {
    fn sweep(block: &mut Block) {
        block.insts.retain(|inst| !matches!(inst.op, Op::Check(..)));
        block.insts.iter_mut().flat_map(|inst| &mut inst.blocks).for_each(sweep);
    }
    sweep(&mut function.body);
    function
}

#[test]
fn a_launch_that_goes_on_after_a_fault_is_caught() {
    // wgpu keeps a shader inside its buffers without those checks too.
    let fuzzer = Fuzzer::on(vec![Device::new(Backend::Gpu).unwrap()]).with_pass(drop_checks);
    let failure = (1..50).step_by(5).find_map(|seed| fuzzer.test(seed).err()).expect("it went unnoticed");
    assert!(failure.details.contains(", not ") && failure.source.contains("assert!("), "{failure}");
}

#[test]
fn a_seed_always_gives_the_same_kernel() {
    assert_eq!(show(7), show(7));
    assert_ne!(show(7), show(8));
}

#[test]
fn the_kernels_cover_the_language() {
    let all: String = (0..300).map(show).collect();
    let constructs = "while ,loop {,break ',continue ',return ,match ,.rev(),step_by,ndrange,helper0(,; 33],.slots[,\
        ] = cells[,.min(,atomic_add,atomic_max,atomic_xor,atomic_exchange,atomic_compare_exchange,new * new,**total,\
        _i8,_u16,as i64,as u64,assert!(,from_bits(,e-45_f32,tiny.floor(),bytes[,smalls[,; 140],par(0..140_i32)";
    for construct in constructs.split(',') {
        assert!(all.contains(construct), "no kernel has `{construct}`");
    }
}

#[test]
fn the_program_counts_its_kernels_and_refuses_bad_arguments() {
    let run = |args: &str| {
        let output = Command::new(env!("CARGO_BIN_EXE_eddy_fuzz")).args(args.split(' ')).output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (code, printed) = run("--backend cpu --seed 5 --count 3 --size 2");
    assert!(code == Some(0) && printed.starts_with("3 kernels ran on the cpu and 0 mismatched"), "{printed}");
    for args in ["--backend native", "--count many", "--size 0", "--seed 18446744073709551615", "--fast"] {
        let (code, printed) = run(args);
        assert!(code == Some(2) && printed.contains("usage:"), "{args}: {printed}");
    }
}
