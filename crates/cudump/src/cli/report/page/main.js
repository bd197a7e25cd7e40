
async function main() {
  const report = await unpack("index");
  const { kernels, inputs } = report;
  kernels.forEach((kernel, number) => (kernel.number = number));
  const remedy = `To bring it in, narrow the report with -k or --arch, or raise --max-instructions from ${grouped(report.max_instructions)}.`;
  const leftOut = kernels.filter((kernel) => kernel.detail === null).length;
  const counted = (holds) => grouped(kernels.filter(holds).length);
  const estimates = kernels.some((one) => one.spills_estimated) ? " Compilers before CUDA 12.6 do not tag spills." : "";

  byId("inputs").textContent = inputs.join(", ");
  byId("totals").textContent = `${bytes(report.sizes[1])}, ${count(kernels.length, "kernel")} over all targets: ` +
    `${counted(spilled)} with spills, ${counted((one) => one.tensor_cores.length)} on tensor cores.`;
  byId("errors").append(...[...report.errors, ...report.notes].map((error) => element("li", {}, error)));
  byId("left-out").hidden = leftOut === 0;
  byId("left-out").textContent = `This page has the figures, but not the code, of ${count(leftOut, "kernel")}, in grey. ${remedy}`;
  byId("footer").textContent = `Made by cudump ${report.version}. ~ marks an estimate.${estimates}`;
  showGpus(report.gpus);
  showTreemap(report.sizes, showKernels(kernels));

  let overview = { top: 0, focus: null };
  async function route() {
    const { hash } = location;
    const kernel = kernels[hash.match(/^#kernel=(\d+)$/)?.[1]];
    const detail = kernel && kernel.detail !== null && (await unpack(`detail-${kernel.detail}`));
    if (hash !== location.hash) return;
    if (kernel && !byId("overview").hidden) overview = { top: scrollY, focus: document.activeElement };
    [byId("overview").hidden, byId("kernel").hidden] = [Boolean(kernel), !kernel];
    if (!kernel) {
      document.title = `${inputs.join(", ")} – cudump report`;
      scrollTo(0, overview.top);
      return overview.focus?.focus({ preventScroll: true });
    }
    showFigures(kernel, kernels);
    [byId("code").hidden, byId("no-code").hidden] = [!detail, Boolean(detail)];
    byId("no-code").textContent = `This page does not have the code of this kernel. ${remedy}`;
    if (detail) showCode(kernel, detail, report.with_source);
    byId(detail ? "sass" : "name").focus();
  }
  addEventListener("hashchange", route);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && byId("overview").hidden) location.hash = "";
    if (event.key === "/" && !byId("overview").hidden && event.target !== byId("search")) {
      event.preventDefault();
      byId("search").focus();
    }
  });
  await route();
}

main();
