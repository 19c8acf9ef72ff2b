// Runs GRAMMARS, the rules from site/grammar.py, over code as it is shown.

const LONGEST_HIGHLIGHTED = 300_000;
const grammars = new Map();

function grammarOf(language) {
  if (!grammars.has(language)) {
    const flags = language === "sql" ? "iy" : "y";
    const states = Object.entries(GRAMMARS[language]).map(([state, rules]) => [
      state,
      rules.map(([pattern, style, next]) => [new RegExp(pattern, flags), style, next]),
    ]);
    grammars.set(language, Object.fromEntries(states));
  }
  return grammars.get(language);
}

function highlight(code, language) {
  if (code.length > LONGEST_HIGHLIGHTED) return code;
  const grammar = grammarOf(language);
  const stack = ["root"];
  const runs = [];
  for (let at = 0; at < code.length;) {
    let [text, style] = [code[at], ""];
    for (const [pattern, itsStyle, next] of grammar[stack.at(-1)]) {
      pattern.lastIndex = at;
      const match = pattern.exec(code)?.[0];
      if (!match) continue;
      [text, style] = [match, itsStyle];
      if (next === "#pop") stack.pop();
      else if (next) stack.push(next);
      break;
    }
    if (runs.at(-1)?.style === style) runs.at(-1).text += text;
    else runs.push({ text, style });
    at += text.length;
  }
  return runs.map(({ text, style }) => (style ? h(`span.code-${style}`, text) : text));
}

function codeBlock(text, language) {
  const code = text.replace(/^(\s*\n)+/, "").trimEnd();
  const numbers = code
    .split("\n")
    .map((_, line) => line + 1)
    .join("\n");
  return h(
    "div.code",
    { tabindex: 0, role: "group", "aria-label": "Code" },
    h("pre.line-numbers", { "aria-hidden": "true" }, numbers),
    h("pre", h("code", highlight(code, language))),
  );
}
