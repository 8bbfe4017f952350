// A connector for GitHub issues, with no SDK: the protocol is JSON on NATS.
import { connect } from "@nats-io/transport-node";

/** @typedef {{number: number, title: string, body: string}} Issue */
/** @typedef {{owner: string, repo: string, title: string, body?: string}} CreateArgs */
/** @typedef {{id: string, tool: string, args: CreateArgs}} Work */

const text = { type: "string" };
const manifest = {
  name: "github",
  credentials: ["GITHUB_TOKEN"],
  tools: [{
    name: "github.my_issues", description: "Lists the open issues that are assigned to the owner.",
    class: "read", requests: ["GET https://api.github.com/issues"], schema: { type: "object" },
  }, {
    name: "github.create_issue", description: "Opens an issue.",
    class: "write", requests: ["POST https://api.github.com/repos/*/*/issues"],
    schema: { type: "object", properties: { owner: text, repo: text, title: text, body: text }, required: ["owner", "repo", "title"] },
  }],
};

const nats = await connect({ servers: process.env.NATS_URL, reconnect: false });
/** The owner may take an hour to answer. @type {(subject: string, message: object) => Promise<{allowed?: boolean}>} */
const ask = async (subject, message) => (await nats.request(subject, JSON.stringify(message), { timeout: 2 * 3600_000 })).json();
/** @type {(issue: Issue) => Issue} */
const brief = ({ number, title, body }) => ({ number, title, body });

/** @param {Work} work */
async function serve({ id, tool, args }) {
  const header = { Authorization: `Bearer ${process.env.GITHUB_TOKEN}`, "Content-Type": "application/json", "User-Agent": "gatehouse" };
  const create = tool === "github.create_issue";
  const url = `https://api.github.com/${create ? `repos/${encodeURIComponent(args.owner)}/${encodeURIComponent(args.repo)}/` : ""}issues`;
  const method = create ? "POST" : "GET";
  const body = create ? JSON.stringify({ title: args.title, body: args.body }) : undefined;

  // A write proposes the very request that it will send.
  const request = body && { method, url, header, body: Buffer.from(body).toString("base64") };
  if (!(await ask("gatehouse.propose", { call: id, request })).allowed) return { status: "denied" };

  const response = await fetch(url, { method, headers: header, body });
  if (!response.ok) return { status: create && response.status >= 500 ? "unknown" : "error", message: await response.text() };
  const answer = /** @type {Issue | Issue[]} */ (await response.json());
  return { status: "ok", result: Array.isArray(answer) ? answer.map(brief) : brief(answer) };
}

nats.subscribe("gatehouse.work", {
  callback: (_, msg) => {
    serve(msg.json()).catch((error) => ({ status: "unknown", message: String(error) })).then((outcome) => msg.respond(JSON.stringify(outcome)));
  },
});
await ask("gatehouse.ready", manifest);
