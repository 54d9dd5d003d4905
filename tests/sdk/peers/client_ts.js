// A TypeScript SDK client. Arguments: `1` or `2` for the SDK, then a URL or a command. Prints all that it learns as JSON.
const [major, ...target] = process.argv.slice(2);
const load = async (...names) => Object.assign({}, ...(await Promise.all(names.map((name) => import(`@modelcontextprotocol/${name}`)))));
const sdk = await (major === "1"
  ? load("sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js", "sdk/types.js")
  : load("client", "client/stdio"));

async function visit(item) {
  const options = { capabilities: { sampling: {}, elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } };
  const client = new sdk.Client({ name: "shopper", version: "1.0" }, options);
  const slogan = { role: "assistant", content: { type: "text", text: "Boil on" }, model: "m" };
  client.setRequestHandler(major === "1" ? sdk.CreateMessageRequestSchema : "sampling/createMessage", () => slogan);
  client.setRequestHandler(major === "1" ? sdk.ElicitRequestSchema : "elicitation/create", () => ({ action: "accept", content: { agreed: true } }));
  const isUrl = target[0].startsWith("http");
  await client.connect(isUrl ? new sdk.StreamableHTTPClientTransport(new URL(target[0])) : new sdk.StdioClientTransport({ command: target[0], args: target.slice(1) }));
  const call = (name, args, options) => client.callTool({ name, arguments: args }, ...(major === "1" ? [undefined, options] : [options]));

  const seen = { progress: [], progress_times: [], tools: (await client.listTools()).tools.map((tool) => tool.name) };
  if (seen.tools.includes("echo")) {
    seen.echo = await call("echo", { message: "é\u2028" });
  } else {
    const onprogress = ({ progress }) => {
      seen.progress.push(progress);
      seen.progress_times.push(performance.now() / 1000);
    };
    seen.price = await call("price", { item });
    seen.count = await call("count", {}, { onprogress });
    seen.buy = await call("buy", {});
    seen.slogan = await call("slogan", {});
    const leaving = new AbortController();
    await call("linger", {}, { signal: leaving.signal, onprogress: () => leaving.abort("the user left") }).catch(() => {});
    seen.stock = await client.readResource({ uri: "shop://stock" });
  }
  await client.close();
  return seen;
}

const crowd = Array.from({ length: Number(process.env.CROWD ?? 0) }, (_, index) => visit(`item-${index}`));
console.log(JSON.stringify(await (crowd.length ? Promise.all(crowd) : visit("kettle"))));
