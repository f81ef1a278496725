// Returns what is wrong with the notebook that JupyterLab or nbconvert shows, as a list of sentences.
() => {
  const problems = [];
  const excerpt = (node) => node.textContent.trim().replace(/\s+/g, " ").slice(0, 80);
  const each = (selector, describe) =>
    document.querySelectorAll(selector).forEach((node) => problems.push(describe(node)));

  for (const box of document.querySelectorAll(".jp-Notebook details")) {
    if (box.open && /solution/i.test(box.firstElementChild.textContent)) problems.push(`open solution: ${excerpt(box)}`);
    box.open = true;
  }
  each("mjx-merror", (node) => `TeX error: ${node.dataset.mjxError}`);
  each('mjx-mtext[style*="red"]', (node) => `undefined macro: ${excerpt(node.closest("mjx-container"))}`);
  each(".jp-RenderedMarkdown mark", (node) => `missing value: ${excerpt(node.parentElement)}`);
  each('[data-mime-type="application/vnd.jupyter.stderr"]', (node) => `standard error: ${excerpt(node)}`);

  for (const part of document.querySelectorAll(".jp-RenderedMarkdown")) {
    const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode;
      if (node.parentElement.closest("style, mjx-container")) continue;
      const markup = node.parentElement.closest("pre, code")
        ? /^:(label|class):|<\/?(div|details)\b/m
        : /\$|\\[a-zA-Z]{2,}|\{[\w:-]+\}|[`⟦]|\*\*|\]\(|<\/?[a-z]+|&#|celltag/;
      if (markup.test(node.data)) problems.push(`raw markup: ${excerpt(node)}`);
    }
  }

  for (const formula of document.querySelectorAll(".jp-RenderedMarkdown mjx-container")) {
    const edge = formula.closest(".jp-RenderedMarkdown").getBoundingClientRect().right;
    const signs = [...formula.querySelectorAll("mjx-c")];
    if (signs.some((sign) => sign.getBoundingClientRect().right > edge + 1)) {
      problems.push(`clipped formula: ${excerpt(formula)}`);
    }
  }
  return [...new Set(problems)];
}
