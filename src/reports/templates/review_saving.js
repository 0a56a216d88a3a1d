// The corrected documents, in the forms that `nearkin convert` writes.

// `others` is the text of fields that the page only passes on.
const withFields = (others, own) => JSON.stringify(own).replace("{", () => (others ? `{${others}, ` : "{"));

function asJsonLines(alignments) {
  return alignments.map(({ otherFields, languages: [source, target], sides, links }) => {
    const listed = links.map(({ sides: rows, others, ...about }) => (
      withFields(others, { [source]: rows[0], [target]: rows[1], ...about })
    ));
    return `${withFields(otherFields, { [source]: sides[0], [target]: sides[1] }).slice(0, -1)}, "links": [${listed}]}\n`;
  }).join("");
}

const UNSPACED = "[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\u30fc\\u3001-\\u303f\\uff01-\\uff0f\\uff1a-\\uff20]";
const ENDS_UNSPACED = new RegExp(`${UNSPACED}[”’…]*$`, "u"), BEGINS_UNSPACED = new RegExp(`^[“‘]*${UNSPACED}`, "u");

function joinTexts(texts) {
  return texts.filter(Boolean).reduce((joined, text) => {
    const isUnspaced = !joined || ENDS_UNSPACED.test(joined.slice(-8)) || BEGINS_UNSPACED.test(text);
    return joined + (isUnspaced ? "" : " ") + text;
  }, "");
}

function asTmx(alignments) {
  const xml = document.implementation.createDocument(null, "tmx");
  const add = (parent, name, attributes = {}, text = "") => {
    const child = parent.appendChild(xml.createElement(name));
    Object.entries(attributes).forEach(([key, value]) => child.setAttribute(key, value));
    child.textContent = text.toWellFormed().replace(/[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, " ");
    return child;
  };
  const tagsOf = (alignment) => alignment.languages.map((code) => code.replaceAll("_", "-"));
  const sources = new Set(alignments.map((alignment) => tagsOf(alignment)[0]));
  xml.documentElement.setAttribute("version", "1.4");
  add(xml.documentElement, "header", {
    creationtool: "nearkin", creationtoolversion: VERSION, "o-tmf": "nearkin", adminlang: "en", segtype: "sentence",
    srclang: sources.size === 1 ? [...sources][0] : "*all*", datatype: "plaintext",
  });
  const body = add(xml.documentElement, "body");
  for (const alignment of alignments) {
    for (const link of alignment.links.filter(({ sides }) => sides.every((side) => side.length))) {
      const unit = add(body, "tu", { srclang: tagsOf(alignment)[0] });
      add(unit, "prop", { type: "x-document" }, alignment.id);
      if (link.score !== undefined) add(unit, "prop", { type: "x-score" }, link.score.toFixed(3));
      if (link.confirmed) add(unit, "prop", { type: "x-confirmed" }, "true");
      for (const [name, value] of Object.entries(JSON.parse(`{${link.others ?? ""}}`))) {
        add(unit, "prop", { type: `x-${name}` }, typeof value === "string" ? value : JSON.stringify(value));
      }
      for (const side of SIDES) {
        const text = joinTexts(link.sides[side].map((index) => alignment.sides[side][index]));
        add(add(unit, "tuv", { "xml:lang": tagsOf(alignment)[side] }), "seg", {}, text);
      }
      body.append("\n");
    }
  }
  return `<?xml version="1.0" encoding="UTF-8"?>\n${new XMLSerializer().serializeToString(xml)}\n`;
}

function download(name, text) {
  const address = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60000);
}
