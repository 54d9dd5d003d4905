// A TypeScript SDK 2 server of both eras. Each argument is a way to pollute stdout.
import fs, { writeSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import dotenv from "dotenv";
import { z } from "zod";

const faults = process.argv.slice(2);
if (faults.includes("dotenv")) dotenv.config();
if (faults.includes("log")) console.log("by console.log", 1);
if (faults.includes("stream")) process.stdout.write("by the stream\n");
if (faults.includes("fs")) fs.writeSync(1, "by fs\n");
if (faults.includes("named")) writeSync(1, Buffer.from("by a named import\n"));

serveStdio(() => {
  const server = new McpServer({ name: "parrot", version: "1.0" });
  server.registerTool("echo", { inputSchema: z.object({ message: z.string() }) }, ({ message }) => {
    if (faults.includes("glue")) process.stdout.write("squawk");
    return { content: [{ type: "text", text: message }] };
  });
  return server;
});
