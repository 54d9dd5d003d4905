#!/usr/bin/env node
// Starts the native Tapline from the package for this platform, and ends as that ends.
"use strict";

const { spawn } = require("node:child_process");
const { isatty } = require("node:tty");

/** The exit status of a command that could not do its job. */
const FAILED = 2;

/**
 * @param {string} reason
 * @returns {never}
 */
function fail(reason) {
  console.error(`tapline: ${reason}`);
  process.exit(FAILED);
}

/** @returns {string} */
function findBinary() {
  const name = `tapline-${process.platform}-${process.arch}`;
  const file = process.platform === "win32" ? "tapline.exe" : "tapline";
  try {
    return require.resolve(`${name}/bin/${file}`);
  } catch {
    return fail(`the package ${name} is not installed. Install it beside this one, and do not omit optional packages.`);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });

/** @type {NodeJS.Signals[]} */
const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
for (const signal of signals) {
  // A console gives Ctrl+C to the child too, and a second one would mean "stop at once".
  const reachesChild = process.platform === "win32" || (signal === "SIGINT" && [0, 1, 2].some(isatty));
  process.on(signal, () => reachesChild || child.kill(signal));
}

child.on("error", (error) => fail(`cannot start the native program: ${error.message}`));
child.on("exit", (code, signal) => {
  if (signal === null) {
    process.exit(code);
  }
  process.exitCode = FAILED;
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
