// Returns what is wrong with the open page, as a list of sentences.
async () => {
  const problems = [];
  const article = document.querySelector("article") ?? document.body;
  const each = (selector, describe) =>
    article.querySelectorAll(selector).forEach((node) => problems.push(describe(node)));
  const excerpt = (node) => node.textContent.trim().replace(/\s+/g, " ").slice(0, 80);

  await window.MathJax?.startup?.promise;
  each("mjx-merror", (node) => `TeX error: ${node.dataset.mjxError}`);
  each('mjx-mtext[style*="red"]', (node) => `undefined macro in: ${excerpt(node.closest("mjx-container"))}`);
  each(".math:not(:has(mjx-container))", (node) => `unrendered TeX: ${excerpt(node)}`);
  each(".output.traceback, .output.stderr", (node) => `stored error: ${excerpt(node)}`);

  for (const image of article.querySelectorAll("img")) {
    await image.decode().catch(() => problems.push(`broken image: ${image.src.slice(0, 80)}`));
    // Sphinx falls back on the file's name.
    if (!image.alt || /\.(png|jpe?g|svg)$/.test(image.alt)) problems.push(`no alt text: ${image.alt}`);
  }

  const texts = [];
  const walker = document.createTreeWalker(article, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.data.trim() && !node.parentElement.closest("script, style, svg, .math")) texts.push(node);
  }
  for (const node of texts.filter((node) => !node.parentElement.closest("pre, code"))) {
    if (/\$\S[^$]*\$|\$\$|\\[a-zA-Z]{2,}|\{(glue|cite|prf|py):[\w:]*\}|\{(doc|eq|ref|numref|term|math)\}|```|:::|:(math|func|class|label):/.test(node.data)) {
      problems.push(`raw markup: ${excerpt(node)}`);
    }
  }

  // Contrast as WCAG defines it, against the colours stacked behind the text.
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) {
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => (v / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const still = document.head.appendChild(document.createElement("style"));
  still.textContent = "* { transition: none !important; }";
  const elements = new Set(texts.map((node) => node.parentElement));
  for (const theme of ["dark", "light"]) {
    document.documentElement.dataset.theme = theme;
    for (const element of elements) {
      if (element.closest(".headerlink, pre span") || !element.checkVisibility()) continue;
      const behind = [];
      for (let at = element; at; at = at.parentElement) behind.unshift(getComputedStyle(at).backgroundColor);
      const ground = luminance(["white", ...behind]);
      const ratio = luminance([getComputedStyle(element).color]) / ground;
      if (Math.max(ratio, 1 / ratio) < 3) problems.push(`illegible in ${theme}: ${excerpt(element)}`);
    }
  }

  for (const control of article.querySelectorAll(".blockid-chooser [data-texts]")) {
    const figure = control.closest(".blockid-chooser");
    const shown = () => figure.querySelector("img:not([hidden])");
    const [before, count] = [shown(), JSON.parse(control.dataset.texts).length];
    control.value = (Number(control.value) + 1) % count;
    control.dispatchEvent(new Event("input", { bubbles: true }));
    if (!shown() || (count > 1 && shown() === before)) problems.push(`dead control: ${excerpt(control.parentElement)}`);
  }
  return [...new Set(problems)];
}
