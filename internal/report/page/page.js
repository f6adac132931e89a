const types = { svg: "image/svg+xml", csv: "text/csv", tex: "application/x-tex" };

/** @param {SVGSVGElement} chart @returns {string} the chart as a file of its own, on white */
function standAlone(chart) {
  const copy = chart.cloneNode(true);
  copy.querySelector("rect").setAttribute("fill", "#fff");
  return new XMLSerializer().serializeToString(copy);
}

/** @param {HTMLElement} section @param {"svg" | "csv" | "tex"} kind @returns {void} */
function save(section, kind) {
  const text = kind === "svg" ? standAlone(section.querySelector("svg")) : section.dataset[kind];
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: types[kind] + ";charset=utf-8" }));
  link.download = section.querySelector("h2").textContent.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "") + "." + kind;
  link.click();
}

for (const button of document.querySelectorAll("[data-save]")) {
  button.addEventListener("click", () => save(button.closest("section"), button.dataset.save));
}
