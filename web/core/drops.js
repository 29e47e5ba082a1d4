// Files that are dropped on the page. A drop that nobody took would make the browser leave the page for that file.
import { notifyError } from "./notices.js";
import { currentPath } from "./router.js";

const takers = new Map();

/** `take(files)` gets what is dropped while `page` shows. `refuse(error)` hears of a folder, and of its failure. */
export function acceptDrops(page, { invitation, take, refuse = notifyError }) {
  takers.set(page, { invitation, take, refuse });
}

function invite(text) {
  if (text) document.body.dataset.dropping = text;
  else delete document.body.dataset.dropping;
}

const hasFiles = (event) => event.dataTransfer?.types.includes("Files");

addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  invite(takers.get(currentPath())?.invitation);
});
addEventListener("dragleave", () => invite(null));
addEventListener("drop", async (event) => {
  invite(null);
  if (!hasFiles(event) || event.defaultPrevented) return;
  event.preventDefault();
  const taker = takers.get(currentPath());
  if (!taker) return notifyError(new Error("this page takes no dropped files; use its buttons"));
  const { items, files } = event.dataTransfer;
  const folder = [...items].map((item) => item.webkitGetAsEntry?.()).find((entry) => entry?.isDirectory);
  try {
    if (folder) throw new Error(`“${folder.name}” is a folder; open it, and drop a file from it`);
    if (files.length) await taker.take([...files]);
  } catch (error) {
    taker.refuse(error);
  }
});
