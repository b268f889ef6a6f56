// The server renders the conversation. This sends messages, shows the running turn as plain text,
// and fetches the page again whenever the store has more.
const $ = (selector, root = document) => root.querySelector(selector);
const name = $(".conversation").dataset.name;
const page = `./chat?c=${name}`, api = `./chat/api/threads/${name}`;
const live = $("#live"), extra = $("#extra"), scroller = $("#scroller"), input = $("textarea");

let running = null; // {turn, steps, notes, draft}
let events, waiting, fetches = 0;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

// change keeps the end in view, unless the reader has scrolled away from it.
function change(apply) {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  apply();
  $("#stop").hidden = !running && !("busy" in $("#log").dataset);
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

function drawRunning() {
  if (!running || $(`[data-request="${CSS.escape(running.turn)}"]`)) return live.replaceChildren();
  const { steps = [], notes = [], draft } = running;
  const action = (a) => element("p", `action ${a.status}`, element("code", "", a.tool), element("span", "", a.arguments));
  const step = (s) => element("div", "step", element("p", "thought plain", s.thought ?? ""), ...(s.actions ?? []).map(action));
  live.replaceChildren(...steps.map(step), ...notes.map((note) => element("p", "step soft", note)));
  live.append(element("p", "draft plain", draft));
}

async function refresh() {
  const mine = ++fetches, before = running;
  const response = await fetch(page);
  if (response.status === 401) return location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok || mine !== fetches) return;
  change(() => {
    for (const id of ["#log", "#earlier"]) {
      if ($(id, fresh).outerHTML !== $(id).outerHTML) $(id).replaceWith($(id, fresh));
    }
    const over = before === running && !("busy" in $("#log").dataset);
    if (over || running?.ended) running = null;
    for (const notice of [...extra.children]) {
      if ($(`#log [data-turn="${CSS.escape(notice.dataset.turn)}"]`)) notice.remove();
    }
    drawRunning();
  });
}

// tell shows what the transcript may not keep: the reply to a command, a limit or a failure.
function tell({ text, turn = "", message = "", literal, buttons = [] }) {
  if (message && $(`[data-message="${CSS.escape(message)}"]`)) return;
  const parts = literal ? [text] : text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? element("code", "", part) : part));
  const notice = element("div", "notice", element("p", "plain", ...parts));
  Object.assign(notice.dataset, { turn, message });
  for (const { label, action, value } of buttons) {
    notice.appendChild(Object.assign(element("button", "", label), { value })).dataset.action = action;
  }
  change(() => extra.append(notice));
}

function replied(reply) {
  if (running && running.turn === reply.turn) running.ended = true;
  if (reply.kind === "notice") tell(reply);
  if (reply.text) $("#status").textContent = reply.text;
}

function progress(turn, apply) {
  if (running?.turn !== turn || running.ended) running = { turn, draft: "" };
  apply(running);
  change(drawRunning);
}

// A browser gives a host only six connections, so a hidden tab gives up its stream.
function listen() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource(`${api}/events`);
  const on = (kind, handle) => events.addEventListener(kind, (e) => handle(JSON.parse(e.data)));
  events.onopen = refresh;
  events.onerror = () => events.readyState === EventSource.CLOSED && setTimeout(() => refresh().finally(listen), 3000);
  on("steps", ({ turn, steps, notes }) => (progress(turn, (r) => Object.assign(r, { steps, notes })), refresh()));
  on("draft", ({ turn, text, reset }) => progress(turn, (r) => (r.draft = (reset ? "" : r.draft) + text)));
  on("reply", (reply) => (replied(reply), refresh()));
  on("closed", ({ message, text }) => {
    $(`[data-message="${CSS.escape(message)}"]`)?.replaceChildren(element("p", "plain", text));
    refresh();
  });
}

// post tells whether the bot took it. A response comes only when the turn ends, and for the sake
// of those six connections only the latest is waited for.
async function post(route, body) {
  const earlier = waiting, mine = (waiting = new AbortController());
  setTimeout(() => earlier?.abort(), 2000);
  try {
    const response = await fetch(`${api}/${route}`, { method: "POST", body: JSON.stringify(body), signal: mine.signal });
    if (response.status === 401) location.reload();
    const reply = await response.json();
    if (reply.error) tell({ text: reply.error });
    else if (reply.message) replied(reply);
    refresh();
    return response.ok;
  } catch {
    if (!mine.signal.aborted) tell({ text: "The bot cannot be reached. Is it still running?" });
    return mine.signal.aborted;
  }
}

async function say(text) {
  if (!text.trim()) return;
  history.replaceState(null, "", page);
  $(".skip").href = `${page}#main`;
  fetches++; // a page that is on its way does not have this message
  $("#log .empty")?.remove();
  extra.replaceChildren();
  $("#log").append(element("p", "said plain", text));
  scroller.scrollTop = scroller.scrollHeight;
  input.value = "";
  input.focus();
  if (!(await post("messages", { text }))) input.value ||= text;
  if (!$("#model").hidden) checkModel();
}

async function checkModel() {
  const response = await fetch("./chat/model");
  const cause = response.ok ? await response.text() : "";
  $("#model .cause").textContent = cause;
  change(() => ($("#model").hidden = !cause));
}

$("#composer").onsubmit = (e) => (e.preventDefault(), say(input.value));
$("#stop").onclick = () => (input.focus(), post("stop", {}));
input.onkeydown = (e) => {
  if (e.key === "Enter" && !e.shiftKey && !e.isComposing) (e.preventDefault(), say(input.value));
};
scroller.onclick = ({ target }) => {
  if ("say" in target.dataset) say(target.textContent);
  if (target.dataset.action) {
    for (const button of target.parentNode.querySelectorAll("button")) button.disabled = true;
    input.focus();
    post("press", { action: target.dataset.action, value: target.value });
  }
};
document.onvisibilitychange = listen;

change(() => (scroller.scrollTop = scroller.scrollHeight));
listen();
checkModel();
localStorage.home = document.baseURI; // for login.js, since each login leads here
