// Written by `donegate hook install opencode`, which will write it anew. Remove this line to keep changes of your own.
// It tells donegate of each prompt and each stop, and sends the agent back to work when donegate refuses a stop.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";

const SECONDS = __SECONDS__;
const SCRIPT = __SCRIPT__;
const PROJECT = fileURLToPath(new URL("../..", import.meta.url));
const IS_HEADLESS = process.argv.slice(2).includes("run");

// OpenCode may start the plugin twice in one process, and the two must not both answer a stop.
const sessions = new Map(); // those whose prompts we saw, but none of a sub-agent
const stops = new Set();
let isLeaving = false;

function ask(event) {
  return new Promise((resolve) => {
    const child = execFile("/bin/sh", ["-c", SCRIPT], { cwd: PROJECT, timeout: SECONDS * 1000 }, (error, stdout) => {
      try {
        resolve(JSON.parse(stdout));
      } catch {
        resolve({ systemMessage: `donegate did not check this work: ${error?.killed ? "time ran out" : "no answer"}` });
      }
    });
    child.stdin.on("error", () => {}); // without donegate, nothing reads the event
    child.stdin.end(JSON.stringify({ cwd: PROJECT, ...event }));
  });
}

function textOf(parts) {
  return parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

export const Donegate = async ({ client }) => {
  let isDisposed = false;

  // One call at a time for a session, so that a prompt does not overtake the check of the last stop.
  function call(session, event) {
    session.calls = session.calls.then(() => ask({ session_id: session.id, ...event }));
    return session.calls;
  }

  async function show(message) {
    if (IS_HEADLESS) console.error(message);
    else await client.tui.showToast({ body: { message, variant: "info", duration: 20000 } }).catch(() => {});
  }

  async function isWaiting(id) {
    const [children, states] = await Promise.all([client.session.children({ path: { id } }), client.session.status()]);
    return children.data.some((child) => (states.data[child.id]?.type ?? "idle") !== "idle");
  }

  async function onStop(session) {
    const { id, prompts } = session;
    const last = (await client.session.messages({ path: { id }, query: { limit: 1 } })).data.at(-1);
    const { id: replyId, finish, error, summary, agent, providerID, modelID, variant } = last.info;
    // It also falls idle after an interruption, an error, a denied permission or a summary, and may say so twice.
    if (!finish || finish === "tool-calls" || error || summary || replyId === session.lastReply) return;
    session.lastReply = replyId;
    if (IS_HEADLESS && session.wasRefused) await show(textOf(last.parts)); // `run` prints only up to the first stop
    const answer = await call(session, {
      hook_event_name: "Stop",
      last_assistant_message: textOf(last.parts),
      permission_mode: agent === "plan" ? "plan" : "default",
      is_waiting: await isWaiting(id),
    });
    if (answer.systemMessage) await show(answer.systemMessage);
    // Nobody is sent back to work once the user has written again, or has quit.
    if (answer.decision !== "block" || session.prompts !== prompts || isDisposed) return;
    session.wasRefused = true;
    if (IS_HEADLESS) await show(answer.reason);
    const parts = [{ type: "text", text: answer.reason }];
    await client.session.prompt({ path: { id }, body: { agent, model: { providerID, modelID }, variant, parts } });
  }

  return {
    "chat.message": async ({ sessionID: id }, { parts }) => {
      if (!sessions.has(id)) {
        if ((await client.session.get({ path: { id } })).data?.parentID) return;
        sessions.set(id, { id, prompts: 0, calls: Promise.resolve() });
      }
      const session = sessions.get(id);
      session.prompts += 1;
      const is_news = parts.every((part) => part.synthetic || part.ignored);
      const answer = await call(session, { hook_event_name: "UserPromptSubmit", prompt: textOf(parts), is_news });
      if (answer.systemMessage) await show(answer.systemMessage);
    },

    event: async ({ event }) => {
      if (event.type === "permission.asked" && isLeaving) {
        // `run` no longer listens, so the question would stay open for ever.
        const path = { id: event.properties.sessionID, permissionID: event.properties.id };
        await client.postSessionIdPermissionsPermissionId({ path, body: { response: "reject" } });
      }
      const session = event.type === "session.idle" && sessions.get(event.properties.sessionID);
      if (!session) return;
      const stop = onStop(session).catch((error) => show(`donegate did not check this work: ${error}`));
      stops.add(stop);
      await stop;
      stops.delete(stop);
    },

    // `opencode run` leaves at the first stop, but it waits for this.
    dispose: async () => {
      isLeaving = IS_HEADLESS;
      while (isLeaving && stops.size) await Promise.all(stops);
      isDisposed = true;
    },
  };
};
