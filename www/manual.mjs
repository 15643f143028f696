/** The project's Markdown pages as fragments of HTML, which `views/manual` shows inside the page. */
import { cp, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { Marked } from "marked";

const ROOT = join(import.meta.dirname, "..");

/** As GitHub names a heading, so that the same links work in both places. */
const slug = (text) =>
  text
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, "")
    .replaceAll(" ", "-");

function render(page, markdown, pages, images) {
  const resolved = (path) => (path ? posix.join(posix.dirname(page), path) : page);
  const renderer = {
    heading({ tokens, depth, text }) {
      return `<h${depth} id="at-${slug(text)}">${this.parser.parseInline(tokens)}</h${depth}>\n`;
    },
    link({ href, tokens }) {
      const [text, [path, heading]] = [this.parser.parseInline(tokens), href.split("#")];
      if (/^https?:/.test(href))
        return `<a href="${encodeURI(href)}" target="_blank" rel="noopener">${text}</a>`;
      if (path.endsWith(".NOTICE.txt"))
        return `<a href="data/${posix.basename(path)}" target="_blank">${text}</a>`;
      if (!pages.includes(resolved(path))) return text;
      return `<a href="#manual/${resolved(path).replace(/\.md$/, "")}${heading ? `?${heading}` : ""}">${text}</a>`;
    },
    image(token) {
      images.push(resolved(token.href));
      token.href = `manual/${resolved(token.href)}`;
      return false;
    },
  };
  // Whatever may scroll sideways must be reachable by keyboard.
  return new Marked({ renderer })
    .parse(markdown)
    .replace(/<(table|pre)>/g, '<$1 tabindex="0">')
    .replace(/<th( [^>]*)?><\/th>/g, "<td></td>");
}

export async function writeManual(site) {
  const docs = (await readdir(join(ROOT, "docs"), { recursive: true })).filter((name) =>
    name.endsWith(".md"),
  );
  const pages = ["README.md", "CHANGELOG.md", "NOTICE.md", ...docs.map((name) => `docs/${name}`)];
  const [folder, images] = [join(site, "manual"), []];
  await rm(folder, { recursive: true, force: true });
  for (const page of pages) {
    const path = join(folder, page.replace(/\.md$/, ".html"));
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, render(page, await readFile(join(ROOT, page), "utf8"), pages, images));
  }
  for (const image of images) await cp(join(ROOT, image), join(folder, image));
}
