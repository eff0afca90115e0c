// Puts libuv in known states, and reports its own view after each command. argv[2] is a FIFO.
const dns = require('node:dns');
const fs = require('node:fs');
const readline = require('node:readline');

const [major, minor, patch] = process.versions.node.split('.').map(Number);
let pending = 0;

function printReport() {
  const loopCount = performance.nodeTiming.uvMetricsInfo?.loopCount ?? -1;
  fs.writeSync(1, JSON.stringify({ major, minor, patch, pending, loop_count: loopCount }) + '\n');
}

function submitRequests(count, submit) {
  for (let index = 0; index < count; index++) {
    pending++;
    submit(() => pending--);
  }
}

const commands = {
  // Opening a FIFO without a writer blocks a worker.
  open: () => submitRequests(1, (done) => fs.open(process.argv[2], 'r', done)),
  stat: () => submitRequests(30, (done) => fs.stat('/', done)),
  // Lookups go to the queue of slow I/O. They never start, because every worker is blocked.
  lookup: () => submitRequests(7, (done) => dns.lookup('localhost', done)),
  collect: () => { for (let index = 0; index < 500; index++) gc({ type: 'minor' }); },
  // Never waits in the poll, but completes an iteration every 5 ms.
  spin: () => { suspendThread(5); setImmediate(commands.spin); },
  block: () => { printReport(); suspendThread(Infinity); },
};

function suspendThread(milliseconds) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

readline.createInterface({ input: process.stdin })
  .on('line', (command) => { commands[command]?.(); printReport(); })
  .on('close', () => process.kill(process.pid, 'SIGKILL'));
