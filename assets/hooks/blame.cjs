// Tapline's blame hook: notes which line writes what to stdout, and changes nothing.
"use strict";

const fs = require("fs");
const { syncBuiltinESMExports } = require("module");
const { isAbsolute } = require("path");
const { fileURLToPath } = require("url");

const LINES = 200;
const LINE_LENGTH = 1000;
const FRAMES = 40;
const SOURCE_LENGTH = 200;
const LARGEST_SOURCE_FILE = 16 << 20;
// With its id, a piece must fit in one write that no other process can cut into.
const PIECE = process.platform === "linux" ? 4000 : 440;
// How many milliseconds to wait for a shim that has stopped reading.
const PATIENCE = 1000;
const STARTED = Date.now();

const inbox = process.env.TAPLINE_BLAME;
const { openSync, writeSync, closeSync, readFileSync, statSync } = fs;
/** @type {Map<string, string>} the source lines that have been looked up, by file and number */
const sources = new Map();
// The last note found no room, so the next one does not wait for any.
let isShimStuck = false;
// One write can pass through several of the watched functions.
let insideWrite = false;

/** @typedef {{ file: string, line: number, function: string, own: boolean, source?: string }} Frame */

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
 * @param {Frame} frame
 * @returns {string} its line, or nothing if the file may differ from the code that runs
 */
function readSource({ file, line }) {
  if (!isAbsolute(file)) return "";
  const status = statSync(file);
  if (!status.isFile() || Math.floor(status.mtimeMs) > STARTED || status.size > LARGEST_SOURCE_FILE) return "";
  const lines = readFileSync(file, "utf8").split(/\r\n|[\n\r\u2028\u2029]/, line);
  const text = (lines[line - 1] || "").trim();
  if (text.length <= SOURCE_LENGTH) return text;
  // Cut between words: half a secret would not be recognised and masked.
  const end = text.lastIndexOf(" ", SOURCE_LENGTH);
  return end > 0 ? `${text.slice(0, end)} \u2026` : "";
}

/**
 * Adds its line's text to the frame that findings point at.
 * @param {Frame[]} frames
 * @returns {void}
 */
function addSource(frames) {
  const frame = frames.find(({ own }) => own) || frames[0];
  if (!frame) return;
  const place = `${frame.file}:${frame.line}`;
  if (!sources.has(place)) {
    try {
      sources.set(place, readSource(frame));
    } catch {
      // A source map may name a file that was never shipped.
      sources.set(place, "");
    }
  }
  frame.source = sources.get(place) || undefined;
}

/**
 * @param {number} descriptor
 * @param {Buffer} piece
 * @returns {void}
 */
function writePiece(descriptor, piece) {
  for (let waited = 0; ; waited++) {
    try {
      writeSync(descriptor, piece);
      isShimStuck = false;
      return;
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") throw error;
      if (waited === PATIENCE) isShimStuck = true;
      if (isShimStuck) throw error;
      // The only way to sleep without returning to the event loop.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

/**
 * Sends a note in the pieces that the shim expects. Fails at once if the shim is gone.
 * @param {string} path
 * @param {Buffer} message
 * @returns {void}
 */
function send(path, message) {
  const id = `${process.pid}-${process.hrtime().join("-")}`;
  const { O_WRONLY, O_APPEND, O_NONBLOCK = 0 } = fs.constants;
  const descriptor = openSync(path, O_WRONLY | O_APPEND | O_NONBLOCK);
  try {
    for (let start = 0; start < message.length; start += PIECE) {
      const end = start + PIECE;
      const head = Buffer.from(`${id} ${end < message.length ? "+" : "."}`);
      writePiece(descriptor, Buffer.concat([head, message.subarray(start, end), Buffer.from("\n")]));
    }
  } finally {
    closeSync(descriptor);
  }
}

/**
 * @param {unknown} data
 * @returns {void}
 */
function note(data) {
  const bytes = data instanceof Uint8Array ? Buffer.from(data.buffer, data.byteOffset, data.length) : String(data);
  const ends = `${bytes.slice(0, 80)}${bytes.slice(-80)}`;
  if (!inbox || !ends || (ends.startsWith("{") && ends.includes('"jsonrpc"'))) return;
  const lines = bytes.toString().split("\n", LINES);
  // The trip through a Buffer replaces half characters, as the write itself will.
  const written = Buffer.from(lines.map((line) => line.slice(0, LINE_LENGTH)).join("\n")).toString();
  const frames = origin();
  addSource(frames);
  send(inbox, Buffer.from(JSON.stringify({ event: "write", written, origin: frames })));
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
