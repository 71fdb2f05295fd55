"use strict";

// Makes `old` look like `fresh` by changing only what differs, so that what a person has opened, typed,
// selected or focused stays as it is. Elements are matched by id, and otherwise in order.
function morph(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) return morphText(old, fresh.data);
  if (old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const kind = (node) => node.nodeName + (node.getAttribute?.("id") ?? "");
  const spare = new Map();
  for (const child of old.childNodes) {
    if (!spare.has(kind(child))) spare.set(kind(child), []);
    spare.get(kind(child)).push(child);
  }
  const pairs = [...fresh.childNodes].map((child) => [spare.get(kind(child))?.shift(), child]);
  for (const child of [...spare.values()].flat()) child.remove();

  // Moving an element drops its selection and focus, so the others move around it.
  const held = (node) => node.contains(document.activeElement) || node.contains(getSelection().anchorNode);
  let next = old.firstChild;
  for (const [kept, child] of pairs) {
    if (!kept) {
      old.insertBefore(child, next);
    } else if (kept === next || (kept.nodeType === Node.ELEMENT_NODE && held(kept))) {
      next = kept.nextSibling;
    } else {
      old.insertBefore(kept, next);
    }
    if (kept) morph(kept, child);
  }
}

// Replacing only the middle that differs keeps a selection around it.
function morphText(node, text) {
  const was = node.data;
  if (was === text) return;
  const shorter = Math.min(was.length, text.length);
  let start = 0;
  let end = 0;
  while (start < shorter && was[start] === text[start]) start++;
  while (start + end < shorter && was.at(-1 - end) === text.at(-1 - end)) end++;
  node.replaceData(start, was.length - start - end, text.slice(start, text.length - end));
}
