// Tapline's blame hook: notes which line writes what to stdout, and changes nothing.
"use strict";

const fs = require("fs");
const { syncBuiltinESMExports } = require("module");
const { fileURLToPath } = require("url");

const LINES = 200;
const LINE_LENGTH = 1000;
const FRAMES = 40;

const notes = process.env.TAPLINE_BLAME;
const { openSync, writeSync, closeSync } = fs;
// One write can pass through several of the watched functions.
let insideWrite = false;

/** @typedef {{ file: string, line: number, function: string, own: boolean }} Frame */

/**
 * @param {string} file
 * @returns {string | undefined} the folder of the installed package that holds the file
 */
function packageOf(file) {
  const found = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(file);
  return found ? found[0] : undefined;
}

/** @returns {Frame[]} the calling frames, innermost first, without Node's own */
function origin() {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = FRAMES;
  // Read as text, the stack has been through any source maps.
  const stack = String(new Error().stack);
  Error.stackTraceLimit = limit;
  // Under npx the server is itself an installed package: the one that was started.
  const started = process.argv[1] || "";
  const server = fs.existsSync(started) ? packageOf(fs.realpathSync(started)) : undefined;
  return stack.split("\n").flatMap((text) => {
    const found = /^\s*at (?:async )?(?:(.*?) \((.*):(\d+):\d+\)|(.*):(\d+):\d+)$/.exec(text);
    const place = found && (found[2] || found[4]);
    if (!found || !place || place.startsWith("node:") || place === __filename) return [];
    const file = place.startsWith("file:") ? fileURLToPath(place) : place;
    const own = [undefined, server].includes(packageOf(file));
    return [{ file, line: Number(found[3] || found[5]), function: found[1] || "", own }];
  });
}

/**
 * @param {unknown} data
 * @returns {void}
 */
function note(data) {
  const bytes = data instanceof Uint8Array ? Buffer.from(data.buffer, data.byteOffset, data.length) : String(data);
  const ends = `${bytes.slice(0, 80)}${bytes.slice(-80)}`;
  if (!notes || !ends || (ends.startsWith("{") && ends.includes('"jsonrpc"'))) return;
  const lines = bytes.toString().split("\n", LINES);
  // The trip through a Buffer replaces half characters, as the write itself will.
  const written = Buffer.from(lines.map((line) => line.slice(0, LINE_LENGTH)).join("\n")).toString();
  const descriptor = openSync(notes, fs.constants.O_WRONLY | fs.constants.O_APPEND);
  try {
    writeSync(descriptor, `${JSON.stringify({ event: "write", written, origin: origin() })}\n`);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(values: unknown[]) => unknown} dataOf what a call writes to stdout, if anything
 * @returns {void}
 */
function watch(owner, name, dataOf) {
  owner[name] = new Proxy(owner[name], {
    apply(write, self, values) {
      const data = dataOf(values);
      if (insideWrite || data === undefined) return Reflect.apply(write, self, values);
      insideWrite = true;
      try {
        note(data);
      } catch {
        // No failure of the hook's may reach the server.
      }
      try {
        return Reflect.apply(write, self, values);
      } finally {
        insideWrite = false;
      }
    },
  });
}

/**
 * Touching process.stdout makes it non-blocking, so it is watched only once the server asks for it.
 * @returns {void}
 */
function watchStdout() {
  const property = Object.getOwnPropertyDescriptor(process, "stdout");
  const get = property && property.get;
  if (!get) return;
  let watched = false;
  Object.defineProperty(process, "stdout", {
    ...property,
    get() {
      const stream = get.call(process);
      if (!watched) watch(stream, "write", (values) => values[0]);
      watched = true;
      return stream;
    },
  });
}

try {
  watchStdout();
  for (const name of ["writeSync", "write", "writeFileSync", "appendFileSync"]) {
    watch(fs, name, (values) => (values[0] === 1 ? values[1] : undefined));
  }
  syncBuiltinESMExports();
} catch {
  // An unfamiliar runtime goes without blame.
}
