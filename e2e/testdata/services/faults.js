// Runs with the fault that argv[2] names. argv[3] is a temporary directory.
const fs = require("node:fs");
const [mode, directory] = process.argv.slice(2);

if (mode === "fifo") {
  require("node:child_process").execFileSync("mkfifo", [`${directory}/fifo`]);
  for (let i = 0; i < 20; i++) fs.open(`${directory}/fifo`, () => {});
}
fs.writeSync(1, "{}\n");
if (mode === "loop") {
  setInterval(() => {
    for (const end = Date.now() + 1000; Date.now() < end; );
  }, 10);
}
