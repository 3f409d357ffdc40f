// OpenCode's adapter. It turns events into the JSON that Claude Code and Codex send; `arstate hook` decides.
// Nothing goes into the system prompt, so prompt caching holds.
import { execFile } from "node:child_process"
import type { Plugin, PluginModule } from "@opencode-ai/plugin"

type Answer = { reason?: string; hookSpecificOutput?: { additionalContext: string } }

// Where scripts/install.sh and the skill put arstate, which may be newer than this process's PATH.
const { PATH, HOME } = process.env
const options = { timeout: 60_000, env: { ...process.env, PATH: `${PATH}:${HOME}/.local/bin:${HOME}/.arstate/bin` } }

// Shared with a second copy of this plugin (the user's and a project's), so that a stop is counted once.
const lastStop = ((globalThis as { autoresearchStops?: Map<string, string> }).autoresearchStops ??= new Map())

const server: Plugin = async ({ client, directory }) => {
  const met = new Set<string>()
  const compacting = new Set<string>()

  const ask = (session_id: string, event: Record<string, string>) =>
    new Promise<string>((resolve) => {
      const child = execFile("arstate", ["hook"], options, (_error, stdout) => resolve(stdout))
      child.stdin?.on("error", () => {}).end(JSON.stringify({ session_id, cwd: directory, ...event }))
    })
      .then((stdout): Answer => JSON.parse(stdout))
      .catch((): Answer => ({}))

  const brief = async (id: string, source: string) =>
    (await ask(id, { hook_event_name: "SessionStart", source })).hookSpecificOutput?.additionalContext

  // A sub-agent works for the conversation that started it.
  const conversation = async (id: string): Promise<string> => {
    const parent = (await client.session.get({ path: { id } })).data?.parentID
    return parent ? conversation(parent) : id
  }

  const lastMessage = async (id: string) =>
    (await client.session.messages({ path: { id }, query: { limit: 1 } })).data?.at(-1)?.info

  return {
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.AUTORESEARCH_CONVERSATION = await conversation(sessionID)
    },

    // OpenCode has no event for a resume: it is the first message that this process sees of a conversation.
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (met.has(sessionID)) return
      met.add(sessionID)
      const text = await brief(sessionID, "resume")
      const id = `${parts.at(-1)?.id ?? "prt_" + message.id}a` // parts are ordered by id
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    // The next text after this is the summary. The brief goes at its end, where no model can reword it.
    "experimental.session.compacting": async ({ sessionID }) => {
      compacting.add(sessionID)
    },
    "experimental.text.complete": async ({ sessionID }, output) => {
      const text = compacting.delete(sessionID) && (await brief(sessionID, "compact"))
      if (text) output.text += `\n\n${text}`
    },

    event: async ({ event }) => {
      if (event.type !== "session.idle") return
      const id = event.properties.sessionID
      const last = await lastMessage(id)
      // After Esc or an API error there is no `finish`, and not always an `error` yet. Idle may come twice.
      if (last?.role !== "assistant" || last.finish !== "stop" || last.error || last.summary) return
      if (lastStop.get(id) === last.id) return
      lastStop.set(id, last.id)
      const text = (await ask(id, { hook_event_name: "Stop" })).reason
      if (!text || (await lastMessage(id))?.id !== last.id) return
      const same = { agent: last.mode, model: { providerID: last.providerID, modelID: last.modelID } }
      await client.session.promptAsync({ path: { id }, body: { ...same, parts: [{ type: "text", text }] } })
    },
  }
}

export default { id: "autoresearch", server } satisfies PluginModule
