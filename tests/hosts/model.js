// A model on loopback that makes the tool calls of a script, in the APIs of Anthropic, OpenAI and Google.

import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";

export const LAST_WORDS = "That is all.";

// A tool's result may be a text, or parts that hold one.
function textOf(content) {
  return typeof content === "string" ? content : content.map((part) => part.text ?? "").join("\n");
}

// For each API: the route of a turn, its agent's shell tool, the tool results in a request, and the events that make a
// call or say the last words.
const anthropic = {
  route: /\/v1\/messages(\?|$)/,
  shell: "Bash",
  results: ({ messages }) =>
    messages
      .flatMap(({ content }) => content)
      .filter((part) => part.type === "tool_result")
      .map((part) => [part.tool_use_id, textOf(part.content ?? "")]),
  events({ model }, id, call) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [block, delta] = call
      ? [
          { type: "tool_use", id, name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: LAST_WORDS },
        ];
    return [
      {
        type: "message_start",
        message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
      },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

const openai = {
  route: /\/v1\/responses$/,
  shell: "exec_command",
  results: ({ input }) =>
    input.filter((item) => item.type?.endsWith("_call_output")).map((item) => [item.call_id, textOf(item.output)]),
  events(_, id, call) {
    let item = { type: "message", role: "assistant", content: [{ type: "output_text", text: LAST_WORDS }] };
    if (typeof call?.input === "string") {
      item = { type: "custom_tool_call", call_id: id, ...call };
    } else if (call) {
      const { input, ...tool } = call;
      item = { type: "function_call", call_id: id, ...tool, arguments: JSON.stringify(input) };
    }
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
    ];
  },
};

const google = {
  route: /:streamGenerateContent/,
  shell: "run_shell_command",
  results: ({ contents }) =>
    contents
      .flatMap(({ parts }) => parts)
      .flatMap((part) => part.functionResponse ?? [])
      .map(({ id, response }) => [id, response.output ?? response.error]),
  events(_, id, call) {
    const part = call ? { functionCall: { id, name: call.name, args: call.input } } : { text: LAST_WORDS };
    const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }], usageMetadata }];
  },
};

export class Model {
  // What the agent gave back for each call, in order.
  results = [];
  // The bodies of the agent's requests.
  requests = [];
  #fail;
  // It is rejected with what a function of the script throws.
  failure = new Promise((_, reject) => (this.#fail = reject));
  #script;
  #pending;
  #server = http.createServer((request, response) => {
    this.#answer(request, response).catch((error) => {
      this.#fail(error);
      response.writeHead(400).end();
    });
  });

  // A step of the script is a call, `{ name, input }`, or a function that is awaited between two calls.
  static async start(script) {
    const model = new Model();
    model.#script = [...script];
    await once(model.#server.listen(0, "127.0.0.1"), "listening");
    return model;
  }

  get url() {
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  get isDone() {
    return this.#script.length === 0 && !this.#pending;
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  async #answer(request, response) {
    const api = [anthropic, openai, google].find(({ route }) => route.test(request.url));
    if (!api) return void response.writeHead(404).end();
    const body = await json(request);
    this.requests.push(body);
    // A request that offers no shell is for something on the side, such as the session's title.
    const isTurn = JSON.stringify(body.tools ?? []).includes(`"name":"${api.shell}"`);
    const { id, call } = (isTurn && (await this.#next(api.results(body)))) || {};
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of api.events(body, id ?? `end_${this.requests.length}`, call)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  }

  async #next(results) {
    if (this.#pending) {
      // Gemini CLI puts the tool's name before the id.
      const result = results.find(([id]) => id.endsWith(this.#pending.id));
      if (!result) return this.#pending;
      this.results.push(result[1]);
      this.#pending = undefined;
    }
    const step = this.#script.shift();
    if (typeof step !== "function") return (this.#pending = step && { id: `call_${this.results.length}`, call: step });
    await step(this.results.at(-1));
    return this.#next([]);
  }
}
