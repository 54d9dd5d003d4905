// Signs in with client credentials, and prints what came of it. Argument: the URL.
import { Client, ClientCredentialsProvider, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const authProvider = new ClientCredentialsProvider({ clientId: "shopper", clientSecret: "not-a-real-secret" });
const client = new Client({ name: "shopper", version: "1.0" });
try {
  await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2]), { authProvider }));
  await client.listTools();
  await client.close();
  console.log("signed in");
} catch (error) {
  console.log(error.message);
}
