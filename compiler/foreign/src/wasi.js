// Runs the WASI program that the first argument names.
const wasi = new (require("node:wasi").WASI)({ version: "preview1", returnOnExit: false });
const compiled = new WebAssembly.Module(require("node:fs").readFileSync(process.argv[1]));
wasi.start(new WebAssembly.Instance(compiled, { wasi_snapshot_preview1: wasi.wasiImport }));
