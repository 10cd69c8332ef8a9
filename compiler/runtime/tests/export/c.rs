//! A C program that uses a library through its header alone.

use eddy_foreign::{Toolchain, run};

use super::*;

#[derive(Element, Clone, Copy, Debug, PartialEq)]
enum Mood {
    Calm,
    Wild,
}

/// Its members have names that C has taken.
#[derive(Element, Clone, Copy)]
struct Spore {
    cell: IVec2,
    int: u8,
    default: Mood,
}

#[derive(KernelArg)]
struct Colony {
    mould: Field2<u32>,
    spores: List<Spore>,
    total: Global<u64>,
    reach: i32,
}

#[kernel]
fn grow(colony: &mut Colony, count: i32) {
    for i in par(0..count) {
        let cell = (random::<Vec2>() * colony.reach as f32).as_ivec2();
        colony.spores.push(Spore { cell, int: i as u8, default: if random() { Mood::Wild } else { Mood::Calm } });
    }
    colony.spores.retain(|spore| spore.default == Mood::Wild);
    for i in par(&colony.spores) {
        colony.mould[colony.spores[i].cell] += u32::from(colony.spores[i].int);
    }
    for cell in par(&colony.mould) {
        *colony.total += u64::from(colony.mould[cell]) << (cell.x % 30);
    }
}

#[kernel]
fn shift<T: Element>(now: &mut Field<T>, next: &mut Field<T>, by: i32) -> (T, i32) {
    for i in par(&next) {
        next[i] = now[(i + by).min(by.max(now.len() - 1))];
    }
    std::mem::swap(now, next);
    (now[0], now.len())
}

#[kernel]
fn report(values: &Field<f32>, mood: Mood) {
    println!(
        "{:?} é 100% {:+.2} {} {:04x} {:08b} {:+5} {}",
        mood,
        values[0],
        -7_i64,
        255,
        5_u8,
        9_u32,
        values[0] > 0.0
    );
}

const MAIN: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include "life.h"

int main(void)
{
    static life_Context context;
    life_Colony colony;
    float a[] = {1.5f, 2.5f, 3.5f, 4.5f}, b[2] = {0};
    life_Field_f32 now = {a, {4}, 0}, next = {b, {2}, 0};
    life_Tuple_f32_i32 result;
    life_Field_f32 spare;
    life_init_next(&spare, b);
    life_init_colony(&colony, malloc(LIFE_INIT_COLONY_BYTES));
    context.seed = 99;
    if (life_grow(&context, &colony, 300) || life_grow(&context, &colony, 200)) return 1;
    printf("%ld %lu %lu\n", (long)*colony.spores.len.data, (unsigned long)colony.total.data->high, (unsigned long)colony.total.data->low);

    if (life_shift(&context, &now, &next, 2, &result) || life_report(&context, &now, life_Mood_Wild)) return 1;
    printf("%.1f %ld %d\n", result.m0, (long)result.m1, now.data == b && next.shape[0] == 4);
    if (!life_shift(&context, &now, &next, 7, &result) || result.m1 != 0) return 1;
    printf("%s:%lu: %s: %s\n", context.fault.file, (unsigned long)context.fault.line, context.fault.kernel, context.fault.text);
    return 0;
}
"#;

#[test]
fn a_program_gets_what_rust_does_under_every_toolchain() {
    let device = Device::new(Backend::Native).unwrap();
    device.set_seed(99);
    let mut colony = Colony {
        mould: Field2::with_layout(&device, [500, 500], &Layout::new().pointer(8).bitmasked(4).capacity(700)).unwrap(),
        spores: List::with_layout(&device, 500, &Layout::new().struct_of_arrays()).unwrap(),
        total: Global::new(&device, 0).unwrap(),
        reach: 500,
    };
    let [mut now, mut next] = [(); 2].map(|()| Field::<f32>::zeros(&device, 1).unwrap());
    let [mut whole, mut other] = [(); 2].map(|()| Field::<i64>::zeros(&device, 1).unwrap());
    let export = Export::of(|| {
        [300, 200].into_iter().for_each(|count| grow(&mut colony, count));
        shift(&mut now, &mut next, 7);
        shift(&mut whole, &mut other, 0);
        device.capture_output(|| report(&now, Mood::Calm))
    });
    let (export, folder) = (export.unwrap(), empty_folder("life"));
    assert_eq!(format!("{export:?}"), r#"["grow", "shift", "shift", "report"]"#);
    export.write_c(&folder, "life").unwrap();
    let Err(Error::Fault(fault)) = device.sync() else { panic!("the first `shift` faults") };

    let expected = [
        format!("{} {} {}", colony.spores.len(), *colony.total >> 32, *colony.total as u32),
        "Wild é 100% +3.50 -7 00ff 00000101    +9 true".into(),
        "3.5 2 1".into(),
        format!("{}:{}: shift: index 7 is out of range for a field of shape 2", file!(), fault.location.line),
    ];
    assert!(*colony.total >> 32 > 0);
    let [header, source] = ["life.h", "life.c"].map(|name| std::fs::read(folder.join(name)).unwrap());
    for toolchain in Toolchain::ALL {
        let program = toolchain.build(&[("life.h", &header), ("life.c", &source), ("main.c", MAIN.as_bytes())]);
        let printed = run(&mut toolchain.runner(&program.unwrap_or_else(|error| panic!("{error}")))).unwrap();
        assert_eq!(Vec::from_iter(printed.lines()), expected, "{toolchain:?}");
    }
    run(std::process::Command::new("clang").current_dir(folder).args("-x c++ -fsyntax-only -Werror life.h".split(' ')))
        .unwrap();
}

#[test]
fn an_element_of_bytes_is_aligned_for_atomics_on_its_words() {
    #[derive(Element, Clone, Copy)]
    struct Flags(UBits<20>, UBits<12>);
    #[kernel]
    fn paint(pixels: &mut Field<(u8, u8, u8, u8)>, pairs: &mut Field<[u8; 2]>, flags: &mut Field<Flags>) {
        (pixels[0].1, pairs[0][1], flags[0].1) = (1, 2, UBits::new(flags[0].0.get()));
    }
    let (device, folder) = (Device::new(Backend::Native).unwrap(), empty_folder("paint"));
    let mut fields =
        (Field::zeros(&device, 1).unwrap(), Field::zeros(&device, 1).unwrap(), Field::zeros(&device, 1).unwrap());
    Export::of(|| paint(&mut fields.0, &mut fields.1, &mut fields.2)).unwrap().write_c(&folder, "art").unwrap();
    let main = r#"
        #include <stdio.h>
        #include "art.h"
        #define ALIGNMENT(field) (int)__alignof__(*((field *)0)->data)
        int main(void)
        {
            printf("%d %d %d", ALIGNMENT(art_Field_u8_u8_u8_u8), ALIGNMENT(art_Field_u8_2), ALIGNMENT(art_Field_Flags));
            return 0;
        }
    "#;
    let header = std::fs::read(folder.join("art.h")).unwrap();
    let program = Toolchain::GCC.build(&[("art.h", &header), ("main.c", main.as_bytes())]);
    assert_eq!(run(&mut Toolchain::GCC.runner(&program.unwrap_or_else(|error| panic!("{error}")))).unwrap(), "4 2 4");
}

#[kernel]
fn scatter(out: &mut Field<u32>) {
    out[0] = random();
}

#[kernel]
fn roll(_: &Field<u32>) -> u32 {
    random()
}

const DICE: &str = r#"
#include <stdio.h>
#include "dice.h"

int main(void)
{
    int run, round;
    for (run = 0; run < 2; run++) {
        static const dice_Context zero;
        dice_Context context = zero;
        uint32_t a, b, rolled;
        dice_Field_u32 first = {NULL, {1}, 0}, second;
        first.data = &a;
        dice_init_out(&second, &b);
        for (round = 0; round < 2; round++) {
            if (dice_scatter(&context, &first) || dice_scatter(&context, &second) || dice_roll(&context, &rolled)) return 1;
            printf("%lu\n%lu\n%lu\n", (unsigned long)a, (unsigned long)b, (unsigned long)rolled);
        }
    }
    return 0;
}
"#;

#[test]
fn each_launch_draws_its_own_numbers_and_a_new_context_repeats_them() {
    let (mut out, folder) = (Field::zeros(&Device::new(Backend::Native).unwrap(), 1).unwrap(), empty_folder("dice"));
    Export::of(|| (scatter(&mut out), roll(&out))).unwrap().write_c(&folder, "dice").unwrap();
    let [header, source] = ["dice.h", "dice.c"].map(|name| std::fs::read(folder.join(name)).unwrap());
    let program = Toolchain::GCC.build(&[("dice.h", &header), ("dice.c", &source), ("main.c", DICE.as_bytes())]);
    let printed = run(&mut Toolchain::GCC.runner(&program.unwrap_or_else(|error| panic!("{error}")))).unwrap();
    let numbers = Vec::from_iter(printed.lines().map(|line| line.parse::<u32>().unwrap()));
    assert_eq!((numbers[0], &numbers[..6]), (out[0], &numbers[6..]));
    assert_eq!(std::collections::BTreeSet::from_iter(&numbers).len(), 6, "{numbers:?}");
}

#[test]
fn a_long_message_is_whole() {
    #[kernel]
    fn ramble(values: &Field<u32>) {
        println!("{:0700b} {:600}|", values[0], values[0]);
    }
    const MAIN: &str = r#"
#include "words.h"

int main(void)
{
    static words_Context context;
    uint32_t five = 5;
    words_Field_u32 values = {0, {1}, 0};
    values.data = &five;
    return words_ramble(&context, &values);
}
"#;
    let (device, folder) = (Device::new(Backend::Native).unwrap(), empty_folder("words"));
    let values = Field::zeros(&device, 1).unwrap();
    Export::of(|| device.capture_output(|| ramble(&values))).unwrap().write_c(&folder, "words").unwrap();
    let [header, source] = ["words.h", "words.c"].map(|name| std::fs::read(folder.join(name)).unwrap());
    let program = Toolchain::GCC.build(&[("words.h", &header), ("words.c", &source), ("main.c", MAIN.as_bytes())]);
    let printed = run(&mut Toolchain::GCC.runner(&program.unwrap_or_else(|error| panic!("{error}")))).unwrap();
    assert_eq!(printed.trim_end(), format!("{:0700b} {:600}|", 5, 5));
}

#[kernel]
fn too_precise<T: Element>(values: &mut Field<T>) {
    values[0] = values[1];
}

#[test]
fn bad_input_gets_a_clear_error() {
    let (device, folder) = (Device::new(Backend::Native).unwrap(), empty_folder("bad"));
    refused(Export::of(|| ()), "no kernel was launched");
    refused(
        Export::of(|| too_precise(&mut Field::<f64>::zeros(&device, 2).unwrap())),
        "`too_precise` cannot be compiled",
    );
    let export = Export::of(|| too_precise(&mut Field::<f32>::zeros(&device, 2).unwrap())).unwrap();
    for name in ["", "2d", "my fluid", "../up", "int", "eddy", "é"] {
        refused(export.write_c(&folder, name), "cannot name an export");
    }
    assert!(!folder.exists());
    refused(export.write_c(std::env::current_exe().unwrap(), "fine"), "cannot write");
}
