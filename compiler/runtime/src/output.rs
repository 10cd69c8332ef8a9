//! What kernels print.

use std::collections::VecDeque;

use eddy_compiler::log;

use crate::gpu::Gpu;
use crate::kernel::Compiled;
use crate::storage::Words;

/// A device's printed lines, which go out in the order of their launches.
#[derive(Default)]
pub(crate) struct Output {
    /// The logs that may still be on their way from the GPU.
    waiting: VecDeque<(&'static Compiled, Words)>,
    /// Where lines go instead of standard output, in tests.
    pub captured: Option<Vec<String>>,
}

impl Output {
    pub fn push(&mut self, kernel: &'static Compiled, log: Words) {
        self.waiting.push_back((kernel, log));
    }

    /// Prints the logs that have arrived, or with `wait` all of them.
    pub fn drain(&mut self, gpu: Option<&Gpu>, wait: bool) {
        while let Some((kernel, log)) = self.waiting.front_mut()
            && let Some(words) = log.take(gpu, wait).map(Result::unwrap_or_default)
        {
            let (kernel, (count, records)) = (*kernel, words.split_first().unwrap_or((&0, &[])));
            self.waiting.pop_front();
            let message = |record: &[u32]| Some(kernel.program.sites.get(record[0] as usize)?.message(&record[1..]));
            self.print(
                kernel,
                records.chunks(log::RECORD_WORDS).take(*count as usize).filter_map(message),
                *count as usize,
            );
        }
    }

    /// Prints the first lines of the `count` that a launch had.
    pub fn print(&mut self, kernel: &Compiled, lines: impl IntoIterator<Item = String>, count: usize) {
        let dropped = count.checked_sub(log::LINES).filter(|&dropped| dropped > 0);
        for line in lines
            .into_iter()
            .chain(dropped.map(|dropped| format!("[kernel `{}` printed {dropped} more lines]", kernel.name)))
        {
            match &mut self.captured {
                Some(captured) => captured.push(line),
                None => println!("{line}"),
            }
        }
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __kernel_println {
    () => { $crate::__kernel_println!("") };
    ($($format:tt)+) => { $crate::__private::print_line(::core::format_args!($($format)+)) };
}
