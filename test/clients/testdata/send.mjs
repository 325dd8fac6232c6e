// Sends the JSON list of requests on standard input with fetch, and prints the list of replies.
import { readFileSync } from "node:fs";

const replies = [];
for (const { method, url, headers, body, endless } of JSON.parse(readFileSync(0, "utf8"))) {
  try {
    const reply = await fetch(url, { method, headers, body: body || undefined });
    const header = Object.fromEntries([...reply.headers].map(([name, value]) => [name, [value]]));
    const text = endless && reply.ok ? await reply.body.cancel() : await reply.text();
    replies.push({ status: reply.status, header, body: text });
  } catch (error) {
    replies.push({ body: `${error}: ${error.cause}` });
  }
}
console.log(JSON.stringify(replies));
