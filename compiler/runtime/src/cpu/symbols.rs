//! Defines the `LLVM*` symbols that inkwell links against. Each jumps to the loaded library's.
#![allow(unsafe_code, reason = "it defines foreign symbols")]

use std::sync::atomic::{AtomicPtr, Ordering::Release};

/// A symbol's name, and where its forwarder jumps.
type Slot = (&'static str, &'static AtomicPtr<()>);

/// Points each forwarder at what `find` gives. If one that Eddy calls is missing, nothing changes.
pub fn bind(find: impl Fn(&str) -> Option<*mut ()>) -> Result<(), &'static str> {
    let slots = || CALLED.iter().chain(NATIVE_TARGET);
    let addresses = slots().map(|&(name, _)| find(name).ok_or(name)).collect::<Result<Vec<_>, _>>()?;
    slots().zip(addresses).for_each(|((_, slot), address)| slot.store(address, Release));
    NAMED
        .iter()
        .chain(OTHER_TARGET)
        .filter_map(|(name, slot)| Some((slot, find(name)?)))
        .for_each(|(slot, address)| slot.store(address, Release));
    Ok(())
}

extern "C" fn unbound() {
    unreachable!(
        "LLVM was called before it was loaded, or through a symbol that it lacks and `called.in` does not list"
    );
}

/// A jump through `$slot`, which leaves every argument and the return address as they are.
macro_rules! jump {
    ($slot:path) => {
        cfg_select! {
            target_arch = "x86_64" => { core::arch::naked_asm!("jmp qword ptr [rip + {}]", sym $slot) }
            target_vendor = "apple" => {
                core::arch::naked_asm!("adrp x16, {0}@PAGE", "ldr x16, [x16, {0}@PAGEOFF]", "br x16", sym $slot)
            }
            _ => { core::arch::naked_asm!("adrp x16, {0}", "ldr x16, [x16, :lo12:{0}]", "br x16", sym $slot) }
        }
    };
}

/// Defines a forwarder for each name, and gives their slots.
macro_rules! forwarders {
    ($($name:ident)*) => {
        &[$({
            static SLOT: AtomicPtr<()> = AtomicPtr::new(unbound as *mut ());

            // SAFETY: the program links no LLVM, so the name is free. The body only jumps to the
            // function of that name, whose signature is the one that callers declare.
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name() {
                jump!(SLOT)
            }

            (stringify!($name), &SLOT)
        }),*]
    };
}

/// What a debug build links to once unused code is removed: with both lists empty, the linker names them.
static CALLED: &[Slot] = include!("called.in");

/// The rest of what inkwell names. Some linkers, MSVC's among them, want these although nothing
/// calls them, and a library may lack them.
static NAMED: &[Slot] = include!("named.in");

/// What generating arm64 code on another processor takes. Only tests do that.
static OTHER_TARGET: &[Slot] = cfg_select! {
    target_arch = "aarch64" => { &[] }
    _ => {
        forwarders!(
            LLVMInitializeAArch64TargetInfo LLVMInitializeAArch64Target LLVMInitializeAArch64TargetMC
            LLVMInitializeAArch64AsmPrinter
        )
    }
};

/// LLVM's headers define the `LLVM_InitializeNative*` functions inline, so no library has them.
/// They must not go through inkwell, which holds its lock on targets while it calls them.
macro_rules! native_target {
    ($($name:ident => $($part:ident)*;)*) => {
        static NATIVE_TARGET: &[Slot] = forwarders!($($($part)*)*);

        $(
            // SAFETY: as for the forwarders. The signature is the one that llvm-sys declares.
            #[unsafe(no_mangle)]
            extern "C" fn $name() -> i32 {
                // SAFETY: it takes no arguments, and registering a target twice is harmless.
                $(unsafe { inkwell::llvm_sys::target::$part() };)*
                0
            }
        )*
    };
}

#[cfg(target_arch = "x86_64")]
native_target! {
    LLVM_InitializeNativeTarget => LLVMInitializeX86TargetInfo LLVMInitializeX86Target LLVMInitializeX86TargetMC;
    LLVM_InitializeNativeAsmPrinter => LLVMInitializeX86AsmPrinter;
    LLVM_InitializeNativeAsmParser => ;
    LLVM_InitializeNativeDisassembler => ;
}

#[cfg(target_arch = "aarch64")]
native_target! {
    LLVM_InitializeNativeTarget => LLVMInitializeAArch64TargetInfo LLVMInitializeAArch64Target LLVMInitializeAArch64TargetMC;
    LLVM_InitializeNativeAsmPrinter => LLVMInitializeAArch64AsmPrinter;
    LLVM_InitializeNativeAsmParser => ;
    LLVM_InitializeNativeDisassembler => ;
}
