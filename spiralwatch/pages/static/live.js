
// Every page works without this script. It adds local times, updates in place, and buttons that do not reload.
const POLL_MS = 3000;
const PATIENCE_MS = 8000;
const TOAST_MS = 5000;
const main = document.getElementById("main");
const isLive = "live" in document.body.dataset;
let answeredAt = Date.now();
let title = document.title;
let etag = "";
let latestRequest = 0;
let pollTimer, toastTimer;

const FIELDS = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short" };
const thisYear = new Intl.DateTimeFormat(undefined, FIELDS);
const otherYear = new Intl.DateTimeFormat(undefined, { ...FIELDS, year: "numeric" });
const localTime = (date) => (date.getFullYear() === new Date().getFullYear() ? thisYear : otherYear).format(date);

function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = localTime(new Date(time.dateTime));
  }
}

function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), TOAST_MS);
}

function showStale(cause) {
  const text = cause ? `${cause} This page is from ${localTime(new Date(answeredAt))}, and may be wrong by now.` : "";
  const banner = document.getElementById("stale");
  if (banner.textContent !== text) banner.textContent = text; // or a screen reader would say it again
  document.body.classList.toggle("stale", Boolean(cause));
  document.title = cause ? `Out of date · ${title}` : title;
}

const parse = async (answer) => new DOMParser().parseFromString(await answer.text(), "text/html");

async function problemIn(answer) {
  const said = (await parse(answer)).getElementById("problem");
  return said ? said.textContent : `The service answered with status ${answer.status}.`;
}

// A list that somebody is reading stays on its entries, which new ones would otherwise push off the page.
function pinnedUrl() {
  const url = new URL(location.href);
  for (const list of main.querySelectorAll("[data-pin]")) {
    const { top, bottom } = list.getBoundingClientRect();
    const selected = !getSelection().isCollapsed && getSelection().containsNode(list, true);
    if ((top < 0 && bottom > 0) || selected || list.querySelector("[open], :focus")) {
      url.searchParams.set(list.dataset.pin, list.dataset.before);
    }
  }
  return url;
}

// Not every browser keeps its place when something above it grows.
function keepingPlace(change) {
  const places = [...main.querySelectorAll("[id]")]
    .map((element) => [element, element.getBoundingClientRect()])
    .filter(([, box]) => scrollY > 0 && box.height > 0 && box.bottom > 0 && box.top < innerHeight)
    .sort(([, a], [, b]) => Math.abs(a.top) - Math.abs(b.top));
  change();
  const [element, box] = places.find(([element]) => element.isConnected) ?? [];
  const moved = element ? element.getBoundingClientRect().top - box.top : 0;
  if (Math.abs(moved) >= 1) scrollBy(0, moved);
}

async function refresh() {
  clearTimeout(pollTimer);
  if (document.hidden) return;
  const request = ++latestRequest;
  const url = pinnedUrl();
  let cause = "";
  try {
    const options = { headers: { "If-None-Match": etag }, redirect: "manual", signal: AbortSignal.timeout(PATIENCE_MS) };
    const answer = await fetch(url, options);
    if (answer.type === "opaqueredirect") {
      cause = "You are signed out: reload to sign in.";
    } else if (answer.ok) {
      const page = await parse(answer);
      if (request !== latestRequest) return;
      if (url.search !== pinnedUrl().search) return refresh();
      localise(page);
      keepingPlace(() => morph(main, page.getElementById("main")));
      [title, etag] = [page.title, answer.headers.get("ETag") ?? ""];
    } else if (answer.status !== 304) {
      cause = await problemIn(answer);
    }
  } catch {
    cause = "The service is not answering.";
  }
  if (request !== latestRequest) return;
  if (!cause) answeredAt = Date.now();
  showStale(cause);
  pollTimer = setTimeout(refresh, POLL_MS);
}

async function act(event) {
  const form = event.target;
  if (!form.getAttribute("action").startsWith("/actions/")) return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy")) return;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  form.setAttribute("aria-busy", "true");
  try {
    const answer = await fetch(form.action, { method: "POST", body, redirect: "manual", signal: AbortSignal.timeout(4 * PATIENCE_MS) });
    const done = answer.type === "opaqueredirect";
    toast(done ? "Saved." : await problemIn(answer));
    if (done) form.closest(".menu")?.removeAttribute("open");
  } catch {
    toast("The service did not answer, so this may not be saved.");
  }
  form.removeAttribute("aria-busy");
  refresh();
}

async function copy(event) {
  const source = document.getElementById(event.target.dataset?.copy ?? "");
  if (!source) return;
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent);
    toast("Copied.");
  } catch {
    toast("The text is selected: copy it from there."); // a page on plain HTTP has no clipboard
  }
}

// A link to a part that is folded away unfolds it.
function unfold() {
  const target = document.getElementById(location.hash.slice(1));
  target?.querySelector(":scope > details")?.setAttribute("open", "");
}

function wake() {
  if (!document.hidden && Date.now() - answeredAt > POLL_MS + PATIENCE_MS) showStale("Updating…");
  refresh();
}

document.documentElement.classList.add("js");
localise(document);
unfold();
addEventListener("hashchange", unfold);
document.addEventListener("click", copy);
if (isLive) {
  document.addEventListener("submit", act);
  document.addEventListener("visibilitychange", wake);
  pollTimer = setTimeout(refresh, POLL_MS);
}
