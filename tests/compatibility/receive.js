// Prints its URL, and then a line for each upload that it gets.
import { createHash } from "node:crypto";
import http from "node:http";
import { buffer } from "node:stream/consumers";

const server = http.createServer(async (request, response) => {
  const { "content-type": type, "x-scope-orgid": tenant } = request.headers;
  const body = await buffer(request);
  console.log(request.url, type, tenant, createHash("sha256").update(body).digest("hex"));
  response.end();
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
